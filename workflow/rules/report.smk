COMPARISON_FIGURES = ["ratios", "worst_ratios", "rankings"]


rule write_report:
    """Draw the figures, and put them on one page with the verdicts and the provenance."""
    input:
        unless_current("write_report"),
        tables=rules.summarise.output.tables,
        side_tables=rules.copy_side_tables.output.tables,
        about=rules.summarise.output.about,
        screen_tables=rules.tabulate_screen.output.tables,
    output:
        figures=get_figure_files(f"{STUDY}/figures", FIGURE_NAMES, "{dataset}, {panel}"),
        page=f"{STUDY}/report.html",
        headline=f"{STUDY}/headline.txt",
        record=f"{MADE_FROM}/write_report.json",
    log:
        f"{LOGS}/write_report.log",
    conda:
        ENVIRONMENT
    threads: 8
    resources:
        mem_mb=scale_with_input(PLAN, 3000, 10000),
        runtime=scale_with_input(PLAN, 10, 20),
    params:
        settings=settings(
            "figures",
            screen_may_differ=has_screen_from_other_code,
            analyses_code=fingerprint_analyses("FIGURES", "section"),
            template_code=TEMPLATE_HASH,
            context={"notice": get_stored_screen_notice},
        ),
    shell:
        run()


rule compare_studies:
    """Compare the methods over datasets, panels and `compare_tags`, each under its `selection`."""
    input:
        unless_current("compare_studies"),
        require_other_tags,
        about=for_each_study(f"{STUDY}/study.yaml", PLAN.compared),
        tables=[file for name in COMPARED_FILES for file in for_each_study(name, PLAN.compared)],
        screen_tables=expand(SCREEN_FILES, dataset=list(PLAN.datasets)),
    output:
        figures=get_figure_files("results/comparison", COMPARISON_FIGURES, "comparison"),
        table="results/comparison/rankings.tsv",
        ratios="results/comparison/ratios.tsv",
        latex="results/comparison/table.tex",
        errors="results/comparison/errors.tex",
        page="results/comparison/report.html",
        headline="results/comparison/headline.txt",
        record="results/comparison/made_from/comparison.json",
    log:
        "logs/robid/compare_studies.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1500,
        runtime=10,
    params:
        settings=settings(
            "figures",
            focus=FOCUS,
            method_labels={method.name: method.title for method in PLAN.methods if method.title},
            studies=PLAN.compared,
            template_code=TEMPLATE_HASH,
        ),
    shell:
        run()
