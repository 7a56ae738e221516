rule plot_results:
    """Draw the panel's figures."""
    input:
        **results_of(rules.summarise_ranks),
        **results_of(rules.summarise_variants),
        panel=rules.gather_panel.output.panel,
        paths=rules.select_settings.output.paths,
        overlaps=rules.collect_shifts.output.overlaps,
        draws=rules.collect_shifts.output.draws,
    output:
        figures=figure_files(f"{STUDY}/figures", FIGURES),
        record=f"{STUDY}/made_from/plot.json",
    log:
        f"{LOGS}/plot.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scaled(1000, 10000),
        runtime=scaled(10, 20),
    params:
        job=stage(
            "plot",
            methods=PLAN.definitions(),
            style=SETTINGS["figures"],
            overlap_threshold=SETTINGS["overlap_threshold"],
            selection=SETTINGS["selection"],
        ),
    shell:
        RUN_JOB


rule write_report:
    """Put verdicts, figures, tables and provenance on one page."""
    input:
        **results_of(rules.summarise_ranks),
        **results_of(rules.summarise_variants),
        panel=rules.gather_panel.output.panel,
        figures=rules.plot_results.output.figures,
        steps=rules.preprocess_screen.output.steps,
        known=rules.preprocess_screen.output.known,
        inputs=rules.preprocess_screen.output.inputs,
        tasks=rules.collect_tasks.output.tasks,
        skipped=rules.collect_tasks.output.skipped,
        selected=rules.select_settings.output.selected,
        draws=rules.collect_shifts.output.draws,
    output:
        page=f"{STUDY}/report.html",
        headline=f"{STUDY}/headline.txt",
        record=f"{STUDY}/made_from/report.json",
    log:
        f"{LOGS}/report.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scaled(1000, 10000),
        runtime=scaled(10, 20),
    params:
        job=stage(
            "report",
            context=screen_notices,
            screen=lambda wildcards: PLAN.caveat_on_screen(wildcards.dataset),
            template=file_digest(PACKAGE / "report/page.html.j2"),
            settings=lambda wildcards: PLAN.provenance(wildcards.dataset, wildcards.panel),
            methods=PLAN.definitions(),
        ),
    shell:
        RUN_JOB


rule compare_studies:
    """Set the rankings of several datasets or panels side by side."""
    input:
        rankings=for_each_study(rules.summarise_ranks.output.rankings),
    output:
        figures=figure_files("results/comparison", ["rankings"]),
        table="results/comparison/rankings.tsv",
        record="results/comparison/made_from/comparison.json",
    log:
        "logs/comparison.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scaled(1000, 1000),
        runtime=scaled(10, 20),
    params:
        job=stage(
            "run_compare",
            studies=PLAN.studies,
            methods=PLAN.definitions(),
            style=SETTINGS["figures"],
        ),
    shell:
        RUN_JOB
