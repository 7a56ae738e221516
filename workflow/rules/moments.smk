rule compute_moments:
    """Draw the training cells, and reduce them and every test shift to moments."""
    input:
        panel=rules.gather_panel.output.panel,
        cells=rules.gather_panel.output.cells,
        orders=rules.collect_tasks.output.orders,
    output:
        training=f"{SHARD}/training.npys",
        tests=f"{SHARD}/tests.npys",
    log:
        f"{LOGS}/{{shard}}/moments.log",
    wildcard_constraints:
        shard=r"\d+of\d+",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scaled(1000, 1000),
        runtime=scaled(10, 20),
    params:
        design=PLAN.design,
        strengths=SETTINGS["strengths"],
        code=fingerprint("moments.py"),
    script:
        "../scripts/moments.py"


rule compute_variant_moments:
    """The same for the designs of the coverage and sensitivity studies."""
    input:
        panel=rules.gather_panel.output.panel,
        cells=rules.gather_panel.output.cells,
        orders=rules.collect_tasks.output.orders,
    output:
        training=in_variants(rules.compute_moments.output.training),
        tests=in_variants(rules.compute_moments.output.tests),
    log:
        f"{LOGS}/variants/moments.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scaled(1000, 1000),
        runtime=scaled(10, 20),
    params:
        variants=PLAN.variants,
        sample=PLAN.sample,
        code=fingerprint("variant_moments.py"),
    script:
        "../scripts/variant_moments.py"
