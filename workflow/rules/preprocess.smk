rule preprocess_screen:
    """Filter and normalise the cells."""
    input:
        unpack(receipts),
    output:
        screen="results/{dataset}/screen.h5ad",
        tables=[f"results/{{dataset}}/{name}.tsv" for name in SCREEN_TABLES],
        record="results/{dataset}/made_from/preprocess.json",
    log:
        "logs/{dataset}/preprocess.log",
    wildcard_constraints:
        dataset=any_of(PLAN.datasets.keys() - PLAN.stored.keys()),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=by_source(PLAN, 1500, streamed=10, whole=12000),
        runtime=by_source(PLAN, 10, streamed=2, whole=10),
    params:
        job=JOBS.call(
            "screen_stages:preprocess", lambda wildcards: PLAN.datasets[wildcards.dataset].recipe
        ),
    shell:
        RUN_JOB


# Where the source is gone, the screen and its tables are no rule's outputs, so that Snakemake
# cannot delete them. Only a table that is lacking gets a rule.
for dataset, stored in PLAN.stored.items():
    for table in stored.lacking:

        rule:
            name:
                f"restore_{dataset}_{table}"
            input:
                screen=f"results/{dataset}/screen.h5ad",
            output:
                tables=[f"results/{dataset}/{table}.tsv"],
                record=f"results/{dataset}/made_from/{table}.json",
            log:
                f"logs/{dataset}/restore_{table}.log",
            conda:
                ENVIRONMENT
            threads: 1
            resources:
                mem_mb=1500,
                runtime=10,
            params:
                job=JOBS.call(
                    "screen_stages:restore_table",
                    expected=PLAN.datasets[dataset].recipe["expected"],
                ),
            shell:
                RUN_JOB
