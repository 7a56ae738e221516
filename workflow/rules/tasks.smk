rule gather_panel:
    """Find the panel's genes and store their cells. Only genes outside the screen need the source."""
    input:
        screen=rules.preprocess_screen.output.screen,
        inputs=rules.preprocess_screen.output.inputs,
    output:
        panel=f"{WORK}/panel.json",
        cells=f"{WORK}/cells.npy",
        record=f"{STUDY}/made_from/gather_panel.json",
    log:
        f"{LOGS}/gather_panel.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scaled_to_source(1500, memory_per_gb),
        runtime=scaled_to_source(10, minutes_per_gb),
    params:
        job=stage(
            "gather",
            context=panel_context,
            definition=lambda wildcards: PLAN.panel(wildcards.dataset, wildcards.panel).definition,
            options=lambda wildcards: PLAN.datasets[wildcards.dataset].options,
        ),
    shell:
        RUN_JOB


rule choose_predictors:
    """Order each target's candidates by a cross-validated Lasso on the controls."""
    input:
        panel=rules.gather_panel.output.panel,
        cells=rules.gather_panel.output.cells,
    output:
        orders=f"{SHARD}/orders.json",
        record=f"{STUDY}/made_from/{{shard}}_choose_predictors.json",
    log:
        f"{LOGS}/{{shard}}/choose_predictors.log",
    wildcard_constraints:
        shard=r"\d+of\d+",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scaled(1000, 1000),
        runtime=scaled(10, 100),
    params:
        job=stage(
            "choose_predictors",
        ),
    shell:
        RUN_JOB


rule collect_tasks:
    """List the tasks that can run, and why the others cannot."""
    input:
        panel=rules.gather_panel.output.panel,
        shards=for_each_shard(rules.choose_predictors.output.orders),
    output:
        orders=f"{WORK}/orders.json",
        tasks=f"{STUDY}/tasks.tsv",
        skipped=f"{STUDY}/skipped.tsv",
        record=f"{STUDY}/made_from/collect_tasks.json",
    log:
        f"{LOGS}/collect_tasks.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scaled(1000, 1000),
        runtime=scaled(10, 20),
    params:
        job=stage(
            "list_tasks",
            design=settings_named("predictors", "training_cells"),
        ),
    shell:
        RUN_JOB
