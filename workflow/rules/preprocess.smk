rule preprocess_screen:
    """Filter and normalise the cells."""
    input:
        unless_current("preprocess_screen"),
        get_pinned_records,
        input_records=get_unpinned_records,
    output:
        screen="results/{dataset}/screen.h5ad",
        record="results/{dataset}/made_from/preprocess.json",
    log:
        "logs/robid/{dataset}/preprocess.log",
    # A stored screen is no rule's output, so that Snakemake cannot delete it.
    wildcard_constraints:
        dataset=match_any_of(PLAN.datasets.keys() - PLAN.stored_screens.keys()),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_with_source(PLAN, 1500, streamed=10, whole=12000),
        runtime=scale_with_source(PLAN, 10, streamed=2, whole=10),
    params:
        settings=settings(
            files=get_screen_setting("files"),
            preprocessing=get_screen_setting("preprocessing"),
            sheet=get_screen_setting("sheet"),
            context={"input_records": get_input_records},
        ),
    shell:
        run()


rule tabulate_screen:
    """Write the tables that describe the screen. They do not need its source."""
    input:
        unless_current("tabulate_screen"),
        screen=rules.preprocess_screen.output.screen,
    output:
        tables=SCREEN_FILES,
        record="results/{dataset}/made_from/tabulate_screen.json",
    log:
        "logs/robid/{dataset}/tabulate_screen.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1500,
        runtime=10,
    params:
        settings=settings(expected=get_expected_figures),
    shell:
        run()
