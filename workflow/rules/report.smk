rule write_report:
    """Draw the figures, and put them on one page with the verdicts and the provenance."""
    input:
        tables=rules.summarise.output.tables,
        about=rules.summarise.output.about,
        screen_tables=rules.preprocess_screen.output.tables,
    output:
        figures=figure_files(f"{STUDY}/figures", figure_names(), "{dataset}, {panel}"),
        page=f"{STUDY}/report.html",
        headline=f"{STUDY}/headline.txt",
        record=f"{MADE_FROM}/report.json",
    log:
        f"{LOGS}/report.log",
    conda:
        ENVIRONMENT
    threads: 8
    resources:
        mem_mb=by_input(3000, 10000),
        runtime=by_input(10, 20),
    params:
        job=JOBS.call(
            "report_stages:report",
            JOBS.caveat,
            context=JOBS.notices,
            style=STYLE.plain(),
            analyses=analyses_code("FIGURES", "section"),
            template=template_code(),
            methods=PLAN.method_code,
        ),
    shell:
        RUN_JOB


rule compare_studies:
    """Set the rankings of several datasets or panels side by side."""
    input:
        about=for_each_study(f"{STUDY}/study.yaml", PLAN.compared),
        rankings=for_each_study(f"{STUDY}/rankings.tsv", PLAN.compared),
    output:
        figures=figure_files("results/comparison", ["rankings"], "comparison"),
        table="results/comparison/rankings.tsv",
        record="results/comparison/made_from/comparison.json",
    log:
        "logs/comparison.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1500,
        runtime=10,
    params:
        job=JOBS.call(
            "report_stages:compare_studies",
            style=STYLE.plain(),
            studies=PLAN.compared,
            methods=PLAN.method_code,
        ),
    shell:
        RUN_JOB
