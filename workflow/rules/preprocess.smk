rule preprocess_screen:
    """Filter and normalise the cells."""
    input:
        unless_current("preprocess_screen"),
        receipts_of_known_files,
        receipts=receipts_of_own_files,
    output:
        screen="results/{dataset}/screen.h5ad",
        record="results/{dataset}/made_from/preprocess.json",
    log:
        "logs/robid/{dataset}/preprocess.log",
    # A stored screen is no rule's output, so that Snakemake cannot delete it.
    wildcard_constraints:
        dataset=any_of(PLAN.datasets.keys() - PLAN.stored.keys()),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=by_source(PLAN, 1500, streamed=10, whole=12000),
        runtime=by_source(PLAN, 10, streamed=2, whole=10),
    params:
        settings=settings(
            files=of_dataset("files"),
            preprocessing=of_dataset("preprocessing"),
            sheet=of_dataset("sheet"),
            context={"receipts": receipts},
        ),
    shell:
        run()


rule tabulate_screen:
    """Write the tables that describe the screen. They need only the screen, and not its source."""
    input:
        unless_current("tabulate_screen"),
        screen=rules.preprocess_screen.output.screen,
    output:
        tables=[f"results/{{dataset}}/{name}.tsv" for name in SCREEN_TABLES],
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
