rule split_shifts:
    """Give each test shift its overlap and its regime."""
    input:
        training=rules.compute_moments.output.training,
        tests=rules.compute_moments.output.tests,
    output:
        split=f"{SHARD}/split.npys",
        record=f"{STUDY}/made_from/{{shard}}_split.json",
    log:
        f"{LOGS}/{{shard}}/split.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scaled(1000, 1000),
        runtime=scaled(10, 20),
    params:
        job=stage(
            "split_shifts",
            limits=settings_named("overlap_threshold", "shift_alpha"),
        ),
    shell:
        RUN_JOB


rule collect_shifts:
    """Write the tables of all draws and test shifts."""
    input:
        panel=rules.gather_panel.output.panel,
        training=for_each_shard(rules.compute_moments.output.training),
        tests=for_each_shard(rules.compute_moments.output.tests),
        split=for_each_shard(rules.split_shifts.output.split),
    output:
        shifts=f"{STUDY}/shifts.parquet",
        draws=f"{STUDY}/draws.tsv",
        overlaps=f"{STUDY}/overlaps.tsv",
        record=f"{STUDY}/made_from/collect_shifts.json",
    log:
        f"{LOGS}/collect_shifts.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scaled(1000, 1000),
        runtime=scaled(10, 20),
    params:
        job=stage(
            "collect_shifts",
        ),
    shell:
        RUN_JOB
