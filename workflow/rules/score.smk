rule score_fits:
    """Average each setting's error by target, kind and regime."""
    input:
        training=rules.compute_moments.output.training,
        tests=rules.compute_moments.output.tests,
        split=rules.split_shifts.output.split,
        fits=fits_of(PLAN.plain_methods),
    output:
        scores=f"{SHARD}/scores.npys",
        record=f"{STUDY}/made_from/{{shard}}_score.json",
    log:
        f"{LOGS}/{{shard}}/score.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scaled(1000, 1000),
        runtime=scaled(10, 20),
    params:
        job=stage(
            "score_shifts",
            methods=PLAN.plain_methods,
        ),
    shell:
        RUN_JOB


rule select_settings:
    """Pick each method's setting by the rules fixed, cross_target and oracle."""
    input:
        panel=rules.gather_panel.output.panel,
        scores=for_each_shard(rules.score_fits.output.scores),
    output:
        choices=f"{WORK}/choices.npys",
        selected=f"{STUDY}/selected.tsv",
        paths=f"{STUDY}/paths.tsv",
        record=f"{STUDY}/made_from/select.json",
    log:
        f"{LOGS}/select.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scaled(1000, 20000),
        runtime=scaled(10, 20),
    params:
        job=stage(
            "select_settings",
            methods=PLAN.definitions(PLAN.plain_methods),
        ),
    shell:
        RUN_JOB
