rule compute_moments:
    """Draw the training cells, and reduce them and every test shift to moments."""
    input:
        panel=rules.gather_panel.output.panel,
        cells=rules.gather_panel.output.cells,
        orders=rules.collect_tasks.output.orders,
    output:
        training=f"{SHARD}/training.npys",
        tests=f"{SHARD}/tests.npys",
        record=f"{STUDY}/made_from/{{shard}}_moments.json",
    log:
        f"{LOGS}/{{shard}}/moments.log",
    wildcard_constraints:
        shard=r"\d+of\d+",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scaled(1000, 1000),
        runtime=scaled(10, 20),
    params:
        job=stage(
            "moments",
            design=PLAN.design,
            strengths=SETTINGS["strengths"],
        ),
    shell:
        RUN_JOB


rule compute_variant_moments:
    """The same for the designs of the coverage and sensitivity studies."""
    input:
        panel=rules.gather_panel.output.panel,
        cells=rules.gather_panel.output.cells,
        orders=rules.collect_tasks.output.orders,
    output:
        training=in_variants(rules.compute_moments.output.training),
        tests=in_variants(rules.compute_moments.output.tests),
        record=f"{STUDY}/made_from/variants_moments.json",
    log:
        f"{LOGS}/variants/moments.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scaled(1000, 1000),
        runtime=scaled(10, 20),
    params:
        job=stage(
            "variant_moments",
            variants=PLAN.variants,
            sample=PLAN.sample,
        ),
    shell:
        RUN_JOB
