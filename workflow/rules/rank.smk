rule score_fits:
    """Split the test shifts by overlap, and average each setting's error in each regime."""
    input:
        **CELLS,
        orders=for_each_shard(rules.choose_predictors.output.orders),
        fits=for_each_group(rules.fit_methods.output.index),
    output:
        scores=f"{WORK}/scores/{{shard}}.h5",
        record=f"{MADE_FROM}/score.{{shard}}.json",
    log:
        f"{LOGS}/score.{{shard}}.log",
    wildcard_constraints:
        shard=r"\d+of\d+",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=by_cells(PLAN, 1000, 1000),
        runtime=by_cells(PLAN, 10, 20),
    params:
        job=JOBS.call("study_stages:score", JOBS.trials),
    shell:
        RUN_JOB


rule rank_methods:
    """Select each method's setting, and let every analysis measure every target."""
    input:
        **CELLS,
        orders=for_each_shard(rules.choose_predictors.output.orders),
        fits=for_each_group(rules.fit_methods.output.index),
        scores=if_sharded(for_each_shard(rules.score_fits.output.scores)),
    output:
        rows=f"{WORK}/rows/{{shard}}.zip",
        record=f"{MADE_FROM}/rank.{{shard}}.json",
    log:
        f"{LOGS}/rank.{{shard}}.log",
    wildcard_constraints:
        shard=r"\d+of\d+",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=by_cells(PLAN, 1500, 1000),
        runtime=by_cells(PLAN, 10, 20),
    params:
        job=JOBS.call("study_stages:rank", JOBS.trials, analyses=analyses_code("measure")),
    shell:
        RUN_JOB


rule rank_side_studies:
    """The same at the fixed settings, under the designs of the side studies."""
    input:
        **CELLS,
        orders=for_each_shard(rules.choose_predictors.output.orders),
        fits=for_each_group(rules.fit_methods.output.index),
    output:
        rows=f"{WORK}/rows/{{shard}}.zip",
        record=f"{MADE_FROM}/rank.{{shard}}.json",
    log:
        f"{LOGS}/rank.{{shard}}.log",
    wildcard_constraints:
        shard=SIDE,
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=by_cells(PLAN, 1500, 1000),
        runtime=by_cells(PLAN, 10, 20),
    params:
        job=JOBS.call("study_stages:rank_side", JOBS.trials, analyses=analyses_code("measure_side")),
    shell:
        RUN_JOB


rule summarise:
    """Turn the measurements of all targets into the result tables."""
    input:
        **CELLS,
        orders=for_each_shard(rules.choose_predictors.output.orders),
        rows=for_each_shard(f"{WORK}/rows/{{shard}}.zip", *[SIDE] * PLAN.has_side_studies),
    output:
        tables=[table_file(name) for name in table_files()],
        about=f"{STUDY}/study.yaml",
        record=f"{MADE_FROM}/summarise.json",
    log:
        f"{LOGS}/summarise.log",
    conda:
        ENVIRONMENT
    threads: 4
    resources:
        mem_mb=by_cells(PLAN, 1500, 5000),
        runtime=by_cells(PLAN, 10, 20),
    params:
        job=JOBS.call("study_stages:summarise", JOBS.study, analyses=analyses_code("tabulate")),
    shell:
        RUN_JOB
