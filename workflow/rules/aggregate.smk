rule summarise:
    """Select each method's setting and rank the methods, in the main tables and in words."""
    input:
        unless_current("summarise"),
        cells=rules.gather_panel.output.cells,
        screen=rules.preprocess_screen.output.screen,
        tasks=rules.list_tasks.output.tasks,
        shifts=for_each_shard(SHIFTS),
        fits=for_each_shard(FITS),
        screen_tables=rules.tabulate_screen.output.tables,
    output:
        tables=get_table_files(),
        about=f"{STUDY}/study.yaml",
        answer=f"{STUDY}/answer.txt",
        record=f"{MADE_FROM}/summarise.json",
    log:
        f"{LOGS}/summarise.log",
    conda:
        ENVIRONMENT
    threads: threads_for_tables(PLAN)
    resources:
        mem_mb=scale_with_input(PLAN, 1500, 5000),
        runtime=scale_with_input(PLAN, 10, 100),
    params:
        settings=settings(
            *STUDY_KEYS,
            methods=methods_to_dicts(PLAN.methods),
            source=lambda wildcards: PLAN.describe_provenance(wildcards.dataset, wildcards.panel),
            analyses_code=fingerprint_analyses(*TABLE_PARTS),
        ),
    shell:
        run()


rule answer:
    """Make the main tables and the terminal's summary, without side studies or figures."""
    input:
        for_each_study(f"{STUDY}/answer.txt"),
