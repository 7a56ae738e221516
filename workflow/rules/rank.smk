rule rank_methods:
    """Rank the methods within each test shift, at their selected settings."""
    input:
        panel=rules.gather_panel.output.panel,
        training=rules.compute_moments.output.training,
        tests=rules.compute_moments.output.tests,
        split=rules.split_shifts.output.split,
        fits=fits_of(PLAN.methods),
        choices=rules.select_settings.output.choices,
    output:
        errors=f"{SHARD}/errors.parquet",
        curves=f"{SHARD}/curves.parquet",
        by_overlap=f"{SHARD}/by_overlap.parquet",
        statuses=f"{SHARD}/statuses.parquet",
        coefficients=f"{SHARD}/coefficients.parquet",
        record=f"{STUDY}/made_from/{{shard}}_rank.json",
    log:
        f"{LOGS}/{{shard}}/rank.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scaled(1000, 1000),
        runtime=scaled(10, 20),
    params:
        job=stage(
            "rank",
            methods=PLAN.definitions(),
        ),
    shell:
        RUN_JOB


rule summarise_ranks:
    """Average over targets, and test the claims."""
    input:
        panel=rules.gather_panel.output.panel,
        draws=rules.collect_shifts.output.draws,
        errors=for_each_shard(rules.rank_methods.output.errors),
        curves=for_each_shard(rules.rank_methods.output.curves),
        by_overlap=for_each_shard(rules.rank_methods.output.by_overlap),
        statuses=for_each_shard(rules.rank_methods.output.statuses),
        coefficients=for_each_shard(rules.rank_methods.output.coefficients),
    output:
        rankings=report(
            f"{STUDY}/rankings.tsv", category="{dataset}, {panel}", labels={"table": "rankings"}
        ),
        claims=report(
            f"{STUDY}/claims.tsv", category="{dataset}, {panel}", labels={"table": "claims"}
        ),
        informed=f"{STUDY}/rankings_informed.tsv",
        rankings_by_selection=f"{STUDY}/rankings_by_selection.tsv",
        claims_by_selection=f"{STUDY}/claims_by_selection.tsv",
        curves=f"{STUDY}/curves.tsv",
        by_overlap=f"{STUDY}/error_by_overlap.tsv",
        targets=f"{STUDY}/targets.tsv",
        statuses=f"{STUDY}/statuses.tsv",
        failures=f"{STUDY}/failures.tsv",
        coefficients=f"{STUDY}/coefficients.parquet",
        record=f"{STUDY}/made_from/summarise.json",
    log:
        f"{LOGS}/summarise.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scaled(1000, 30000),
        runtime=scaled(10, 20),
    params:
        job=stage(
            "run_summarise",
            methods=PLAN.definitions(),
            selection=SETTINGS["selection"],
            unseen_shares=SETTINGS["unseen_shares"],
        ),
    shell:
        RUN_JOB


rule summarise_variants:
    """Write the coverage and sensitivity studies."""
    input:
        panel=rules.gather_panel.output.panel,
        training=in_variants(rules.compute_moments.output.training),
        tests=in_variants(rules.compute_moments.output.tests),
        split=in_variants(rules.split_shifts.output.split),
        fits=[in_variants(fits) for fits in fits_of(PLAN.plain_methods)],
    output:
        coverage=f"{STUDY}/coverage.tsv",
        sensitivity=f"{STUDY}/sensitivity.tsv",
        record=f"{STUDY}/made_from/variants_summarise.json",
    log:
        f"{LOGS}/variants/summarise.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scaled(1000, 1000),
        runtime=scaled(10, 20),
    params:
        job=stage(
            "run_summarise_variants",
            methods=PLAN.plain_methods,
            variants=PLAN.variants,
        ),
    shell:
        RUN_JOB
