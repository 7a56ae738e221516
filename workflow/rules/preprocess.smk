rule preprocess_screen:
    """Filter and normalise the cells."""
    input:
        unless_current("preprocess_screen"),
        receipts_of_known_files,
        receipts=receipts_of_own_files,
    output:
        screen="results/{dataset}/screen.h5ad",
        tables=[f"results/{{dataset}}/{name}.tsv" for name in SCREEN_TABLES],
        record="results/{dataset}/made_from/preprocess.json",
    log:
        "logs/robid/{dataset}/preprocess.log",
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
            expected=of_dataset("expected"),
            context={"receipts": receipts},
        ),
    shell:
        run()


# Where the source is gone, the screen and its tables are no rule's outputs, so that Snakemake
# cannot delete them. Only a table that is lacking gets a rule.
for dataset, stored in PLAN.stored.items():
    for table in stored.lacking:

        rule:
            name:
                f"restore_{dataset}_{table}"
            input:
                unless_current(f"restore_{dataset}_{table}"),
                screen=f"results/{dataset}/screen.h5ad",
            output:
                table=f"results/{dataset}/{table}.tsv",
                record=f"results/{dataset}/made_from/{table}.json",
            log:
                f"logs/robid/{dataset}/restore_{table}.log",
            conda:
                ENVIRONMENT
            resources:
                mem_mb=1500,
                runtime=10,
            params:
                settings=settings(expected=PLAN.datasets[dataset].recipe["expected"]),
            shell:
                run("scripts/restore_table.py")
