rule gather_panel:
    """Find the panel's genes and sort their cells. Genes outside the screen need the source."""
    input:
        unless_current("gather_panel"),
        screen=rules.preprocess_screen.output.screen,
    output:
        cells=f"{WORK}/cells.npz",
        record=f"{MADE_FROM}/gather_panel.json",
    log:
        f"{LOGS}/gather_panel.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_with_source(PLAN, 1500, streamed=10, whole=12000),
        runtime=scale_with_source(PLAN, 10, streamed=2, whole=10),
    params:
        settings=settings(
            name=lambda wildcards: get_panel(wildcards).name,
            definition=lambda wildcards: get_panel(wildcards).deciding_keys,
            options=get_read_options,
            context={
                "source": get_source_path,
                "is_downloaded": is_source_downloaded,
                "input_records": get_input_records,
                "gene_file": lambda wildcards: get_panel(wildcards).path,
            },
        ),
    shell:
        run()


# The values of most genes stay in the screen, and cells.npz says where. So the rules that read
# cells take both files.
rule choose_predictors:
    """Order each target's candidates by a cross-validated Lasso on the controls."""
    input:
        unless_current("choose_predictors"),
        cells=rules.gather_panel.output.cells,
        screen=rules.preprocess_screen.output.screen,
    output:
        orders=ORDERS,
        record=f"{MADE_FROM}/choose_predictors.{{shard}}.json",
    log:
        f"{LOGS}/choose_predictors.{{shard}}.log",
    conda:
        ENVIRONMENT
    threads: threads_if_single_shard(4)
    resources:
        mem_mb=scale_with_input(PLAN, 1000, 1000),
        runtime=scale_with_input(PLAN, 10, 100),
    params:
        settings=settings("adjust"),
    shell:
        run()


rule list_tasks:
    """List the targets that can run, and settle `training_cells: auto` for all shards."""
    input:
        unless_current("list_tasks"),
        cells=rules.gather_panel.output.cells,
        screen=rules.preprocess_screen.output.screen,
        orders=for_each_shard(ORDERS),
    output:
        tasks=f"{WORK}/tasks.json",
        record=f"{MADE_FROM}/list_tasks.json",
    log:
        f"{LOGS}/list_tasks.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_with_input(PLAN, 1000, 1000),
        runtime=scale_with_input(PLAN, 10, 20),
    params:
        settings=settings(*DRAW_KEYS),
    shell:
        run()
