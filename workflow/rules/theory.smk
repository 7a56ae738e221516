rule simulate_theory:
    """Run the poster's simulations."""
    output:
        **{name: f"results/theory/{name}.tsv" for name in THEORY_FIGURES},
        record="results/theory/made_from/simulate.json",
    log:
        "logs/theory/simulate.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
        runtime=30,
    params:
        job=stage(
            "simulate_theory",
            world=SETTINGS["theory"] | {"seed": SETTINGS["seed"]},
        ),
    shell:
        RUN_JOB


rule plot_theory:
    """Draw the simulations."""
    input:
        **results_of(rules.simulate_theory),
    output:
        figures=figure_files("results/theory/figures", THEORY_FIGURES),
        record="results/theory/made_from/plot.json",
    log:
        "logs/theory/plot.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scaled(1000, 1000),
        runtime=scaled(10, 20),
    params:
        job=stage(
            "plot_theory",
            style=SETTINGS["figures"],
        ),
    shell:
        RUN_JOB


rule theory:
    """The poster's simulations, in results/theory."""
    input:
        rules.plot_theory.output.figures,
