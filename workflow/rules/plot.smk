rule plot_results:
    """Draw the panel's figures."""
    input:
        **rules.summarise_ranks.output,
        **rules.summarise_variants.output,
        panel=rules.gather_panel.output.panel,
        paths=rules.select_settings.output.paths,
        overlaps=rules.collect_shifts.output.overlaps,
        draws=rules.collect_shifts.output.draws,
    output:
        figure_files(f"{STUDY}/figures", FIGURES),
    log:
        f"{LOGS}/plot.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scaled(1000, 10000),
        runtime=scaled(10, 20),
    params:
        methods=PLAN.definitions(),
        style=SETTINGS["figures"],
        overlap_threshold=SETTINGS["overlap_threshold"],
        selection=SETTINGS["selection"],
        code=fingerprint("plot.py"),
    script:
        "../scripts/plot.py"


rule write_report:
    """Put verdicts, figures, tables and provenance on one page."""
    input:
        **rules.summarise_ranks.output,
        **rules.summarise_variants.output,
        panel=rules.gather_panel.output.panel,
        figures=rules.plot_results.output,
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
    log:
        f"{LOGS}/report.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scaled(1000, 10000),
        runtime=scaled(10, 20),
    params:
        settings=lambda wildcards: PLAN.provenance(wildcards.dataset, wildcards.panel),
        methods=PLAN.definitions(),
        code=fingerprint("report.py", "report/page.html.j2"),
    script:
        "../scripts/report.py"


rule compare_studies:
    """Set the rankings of several datasets or panels side by side."""
    input:
        rankings=for_each_study(rules.summarise_ranks.output.rankings),
    output:
        figure_files("results/comparison", ["rankings"]),
        table="results/comparison/rankings.tsv",
    log:
        "logs/comparison.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scaled(1000, 1000),
        runtime=scaled(10, 20),
    params:
        studies=PLAN.studies,
        methods=PLAN.definitions(),
        style=SETTINGS["figures"],
        code=fingerprint("compare.py"),
    script:
        "../scripts/compare.py"
