rule score_fits:
    """Average each setting's error in each kind and regime of shift, for the other shards."""
    input:
        unless_current("score_fits"),
        cells=rules.gather_panel.output.cells,
        screen=rules.preprocess_screen.output.screen,
        orders=for_each_shard(ORDERS),
        shifts=rules.split_shifts.output.shifts,
        fits=for_each_group(FITS),
    output:
        scores=SCORES,
        record=f"{MADE_FROM}/score_fits.{{shard}}.json",
    log:
        f"{LOGS}/score_fits.{{shard}}.log",
    wildcard_constraints:
        shard=MAIN_SHARD,
    conda:
        ENVIRONMENT
    resources:
        mem_mb=by_cells(PLAN, 1000, 1000),
        runtime=by_cells(PLAN, 10, 20),
    params:
        settings=settings(*DRAW_KEYS, methods=shard_methods),
    shell:
        run("scripts/score_fits.py")


rule rank_methods:
    """Select each method's setting by all targets' scores, and let every analysis measure."""
    input:
        unless_current("rank_methods"),
        cells=rules.gather_panel.output.cells,
        screen=rules.preprocess_screen.output.screen,
        orders=for_each_shard(ORDERS),
        shifts=rules.split_shifts.output.shifts,
        fits=for_each_group(FITS),
        scores=if_several_shards(SCORES),
    output:
        rows=ROWS,
        record=f"{MADE_FROM}/rank_methods.{{shard}}.json",
    log:
        f"{LOGS}/rank_methods.{{shard}}.log",
    wildcard_constraints:
        shard=MAIN_SHARD,
    conda:
        ENVIRONMENT
    resources:
        mem_mb=by_cells(PLAN, 1500, 1000),
        runtime=by_cells(PLAN, 10, 20),
    params:
        settings=settings(
            *DRAW_KEYS,
            *SCORING_KEYS,
            methods=shard_methods,
            analyses_code=analyses_code("measure"),
        ),
    shell:
        run("scripts/rank_methods.py")


rule summarise:
    """Turn the measurements of all targets into the main tables, and the answer in words."""
    input:
        unless_current("summarise"),
        cells=rules.gather_panel.output.cells,
        screen=rules.preprocess_screen.output.screen,
        orders=for_each_shard(ORDERS),
        rows=for_each_shard(ROWS),
        screen_tables=rules.preprocess_screen.output.tables,
    output:
        tables=[table_file(name) for name in table_files(["TABLES"])],
        about=f"{STUDY}/study.yaml",
        answer=f"{STUDY}/answer.txt",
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
        settings=settings(
            *STUDY_KEYS,
            methods=all_methods,
            source=lambda wildcards: PLAN.source(wildcards.dataset, wildcards.panel),
            analyses_code=analyses_code("tabulate"),
        ),
    shell:
        run("scripts/summarise.py")


rule answer:
    """The main tables and the terminal's summary, without side studies or figures."""
    input:
        for_each_study(f"{STUDY}/answer.txt"),
