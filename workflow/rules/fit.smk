rule fit_methods:
    """Fit the built-in methods, or one of the user's, at every setting and on every draw."""
    input:
        unless_current("fit_methods"),
        cells=rules.gather_panel.output.cells,
        screen=rules.preprocess_screen.output.screen,
        tasks=rules.list_tasks.output.tasks,
    output:
        fits=FITS,
        record=f"{MADE_FROM}/fit_methods.{{shard}}.{{group}}.json",
    log:
        f"{LOGS}/fit_methods.{{shard}}.{{group}}.log",
    wildcard_constraints:
        shard=f"{MAIN_SHARD}|{SIDE}",
    priority: 2  # it is the longest job on the way to the answer
    conda:
        ENVIRONMENT
    threads: threads_if_single_shard(limit_threads_by_memory(PLAN, 4, room=60))
    resources:
        mem_mb=scale_with_input(PLAN, 2000, 1000),
        runtime=scale_with_input(PLAN, 120, 600),
    params:
        settings=settings(
            *DRAW_KEYS,
            side_studies=lambda wildcards: SIDE_STUDIES if wildcards.shard == SIDE else None,
            cross_validate=needs_cross_validation,
            methods=lambda wildcards: methods_to_dicts(get_group_methods(wildcards)),
            files=lambda wildcards: locate_method_files(get_group_methods(wildcards)),
            methods_code=get_group_fingerprint,
        ),
    shell:
        run()
