SIMULATIONS = ("strength", "interval", "abstention", "sample_size")


rule simulate_theory:
    """Run the poster's simulations, with the config's linear methods beyond the defaults."""
    input:
        unless_current("simulate_theory"),
    output:
        tables=expand("results/theory/{name}.tsv", name=SIMULATIONS),
        methods="results/theory/methods.tsv",
        record="results/theory/made_from/simulate.json",
    log:
        "logs/robid/simulate_theory.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=30,
    params:
        settings=settings(
            "theory",
            "seed",
            methods=methods_to_dicts(EXTRA_METHODS),
            files=locate_method_files(EXTRA_METHODS),
            methods_code=hash_library() if EXTRA_METHODS else None,
        ),
    shell:
        run()


rule plot_theory:
    """Draw the simulations, and put their result in words."""
    input:
        unless_current("plot_theory"),
        tables=rules.simulate_theory.output.tables,
        methods=rules.simulate_theory.output.methods,
    output:
        figures=get_figure_files("results/theory/figures", SIMULATIONS, "theory"),
        headline="results/theory/headline.txt",
        record="results/theory/made_from/plot.json",
    log:
        "logs/robid/plot_theory.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        settings=settings("figures"),
    shell:
        run()


rule theory:
    """Make the poster's simulations and their figures, in results/theory."""
    input:
        rules.plot_theory.output.figures,
        rules.plot_theory.output.headline,
