rule split_shifts:
    """Call each test shift identifiable or not, by its overlap with the training span."""
    input:
        unless_current("split_shifts"),
        cells=rules.gather_panel.output.cells,
        screen=rules.preprocess_screen.output.screen,
        tasks=rules.list_tasks.output.tasks,
    output:
        shifts=SHIFTS,
        record=f"{MADE_FROM}/split_shifts.{{shard}}.json",
    log:
        f"{LOGS}/split_shifts.{{shard}}.log",
    priority: 1  # the tables need it, so it goes before the side studies
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scale_with_input(PLAN, 1000, 1000),
        runtime=scale_with_input(PLAN, 10, 20),
    params:
        settings=settings(*DRAW_KEYS, "overlap_threshold", "shift_alpha"),
    shell:
        run()
