rule gather_panel:
    """Find the panel's genes and sort their cells. Only genes outside the screen need the source."""
    input:
        screen=rules.preprocess_screen.output.screen,
        inputs="results/{dataset}/inputs.tsv",
    output:
        cells=f"{WORK}/cells.h5",
        record=f"{MADE_FROM}/gather_panel.json",
    log:
        f"{LOGS}/gather_panel.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=by_source(PLAN, 1500, streamed=10, whole=12000),
        runtime=by_source(PLAN, 10, streamed=2, whole=10),
    params:
        job=JOBS.call("screen_stages:gather_panel", JOBS.panel, context=JOBS.panel_files),
    shell:
        RUN_JOB


# The cells of most genes stay in the screen, and cells.h5 says where.
CELLS = {"cells": rules.gather_panel.output.cells, "screen": rules.preprocess_screen.output.screen}


rule choose_predictors:
    """Order each target's candidates by a cross-validated Lasso on the controls."""
    input:
        **CELLS,
    output:
        orders=f"{WORK}/predictors/{{shard}}.json",
        record=f"{MADE_FROM}/predictors.{{shard}}.json",
    log:
        f"{LOGS}/predictors.{{shard}}.log",
    wildcard_constraints:
        shard=r"\d+of\d+",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=by_cells(PLAN, 1000, 1000),
        runtime=by_cells(PLAN, 10, 100),
    params:
        job=JOBS.call(
            "study_stages:choose_predictors",
            lambda wildcards: {"shard": wildcards.shard},
            adjust=PLAN.config.adjust,
        ),
    shell:
        RUN_JOB
