rule simulate_theory:
    """Run the poster's simulations."""
    output:
        **{name: f"results/theory/{name}.tsv" for name in THEORY_FIGURES},
    log:
        "logs/theory/simulate.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
        runtime=30,
    params:
        world=SETTINGS["theory"] | {"seed": SETTINGS["seed"]},
        code=fingerprint("simulate_theory.py"),
    script:
        "../scripts/simulate_theory.py"


rule plot_theory:
    """Draw the simulations."""
    input:
        **rules.simulate_theory.output,
    output:
        figure_files("results/theory/figures", THEORY_FIGURES),
    log:
        "logs/theory/plot.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scaled(1000, 1000),
        runtime=scaled(10, 20),
    params:
        style=SETTINGS["figures"],
        code=fingerprint("plot_theory.py"),
    script:
        "../scripts/plot_theory.py"


rule theory:
    """The poster's simulations, in results/theory."""
    input:
        rules.plot_theory.output,
