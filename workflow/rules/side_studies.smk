rule rank_side_studies:
    """Split, fit and rank under each side study's design."""

    # Drawing the cells takes most of the time here, so one job does all that needs them. Only a
    # user's methods are fitted in jobs of their own, by `fit_methods`.
    input:
        unless_current("rank_side_studies"),
        cells=rules.gather_panel.output.cells,
        screen=rules.preprocess_screen.output.screen,
        tasks=rules.list_tasks.output.tasks,
        fits=expand(FITS, shard=SIDE, group=list(PLAN.group_methods(SIDE)), allow_missing=True),
    output:
        tables=[f"{WORK}/{SIDE}/{name}" for name in SIDE_TABLES],
        record=f"{MADE_FROM}/rank_side_studies.{SIDE}.json",
    log:
        f"{LOGS}/rank_side_studies.{SIDE}.log",
    conda:
        ENVIRONMENT
    threads: limit_threads_by_memory(PLAN, 3)
    resources:
        mem_mb=scale_with_input(PLAN, 2000, 1000),
        runtime=scale_with_input(PLAN, 120, 600),
    params:
        settings=settings(
            *DRAW_KEYS,
            *SCORING_KEYS,
            side_studies=SIDE_STUDIES,
            focus=FOCUS if PLAN.config.planted else None,  # planted.tsv has the ratios to it
            methods=methods_to_dicts(PLAN.get_methods(SIDE)),
            methods_code=fingerprint_methods(PLAN.get_methods(SIDE)),
            analyses_code=fingerprint_analyses("measure_side", "tabulate_side"),
        ),
    shell:
        run()


rule copy_side_tables:
    """Copy the side studies' tables from work/ to the panel's folder."""

    # The main tables are inputs, so that a run of `answer` which changes them removes these copies.
    input:
        unless_current("copy_side_tables"),
        tables=rules.rank_side_studies.output.tables,
        main=[rules.summarise.output.about, f"{STUDY}/rankings.tsv"],
    output:
        tables=[f"{STUDY}/{name}" for name in SIDE_TABLES],
        record=f"{MADE_FROM}/copy_side_tables.json",
    log:
        f"{LOGS}/copy_side_tables.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        settings=settings(),
    shell:
        run()
