rule fit_methods:
    """Fit the built-in methods, or one of the user's, on every draw. A current fit is kept."""
    input:
        **CELLS,
        orders=for_each_shard(rules.choose_predictors.output.orders),
    output:
        index=f"{WORK}/fits/{{shard}}/{{group}}.json",
        record=f"{MADE_FROM}/fit.{{shard}}.{{group}}.json",
    log:
        f"{LOGS}/fit.{{shard}}.{{group}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=by_cells(PLAN, 2000, 1000),
        runtime=by_cells(PLAN, 120, 600),
    params:
        job=JOBS.call(
            "study_stages:fit", JOBS.experiments, context=JOBS.method_files, parts=JOBS.methods
        ),
    shell:
        RUN_JOB
