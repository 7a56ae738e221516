SIMULATIONS = ("strength", "interval", "abstention", "sample_size")


rule simulate_theory:
    """Run the poster's simulations."""
    output:
        tables=expand("results/theory/{name}.tsv", name=SIMULATIONS),
        record="results/theory/made_from/simulate.json",
    log:
        "logs/theory/simulate.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=30,
    params:
        job=JOBS.call(
            "report_stages:simulate_theory",
            world=PLAN.config.theory.plain() | {"seed": PLAN.config.seed},
        ),
    shell:
        RUN_JOB


rule plot_theory:
    """Draw the simulations."""
    input:
        tables=rules.simulate_theory.output.tables,
    output:
        figures=figure_files("results/theory/figures", SIMULATIONS, "theory"),
        record="results/theory/made_from/plot.json",
    log:
        "logs/theory/plot.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        job=JOBS.call("report_stages:plot_theory", style=STYLE.plain()),
    shell:
        RUN_JOB


rule theory:
    """The poster's simulations, in results/theory."""
    input:
        rules.plot_theory.output.figures,
