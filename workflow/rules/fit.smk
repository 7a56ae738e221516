rule fit_method:
    """Fit one built-in method on every draw, at every setting of its grid."""
    input:
        unpack(fit_inputs),
    output:
        fits=f"{SHARD}/fits/{{method}}.npys",
    log:
        f"{LOGS}/{{shard}}/fit_{{method}}.log",
    wildcard_constraints:
        method=any_of(name for name, entry in PLAN.methods.items() if not entry.file),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scaled(1500, 3000),
        runtime=scaled(10, 20),
    params:
        method=method_definition,
        sample=method_sample,
        code=lambda wildcards: PLAN.methods[wildcards.method].code,
    script:
        "../scripts/fit.py"


rule fit_user_method:
    """Fit a method from a user's file, on moments or on cells."""
    input:
        panel=rules.gather_panel.output.panel,
        cells=rules.gather_panel.output.cells,
        training=rules.compute_moments.output.training,
        tests=rules.compute_moments.output.tests,
        file=lambda wildcards: PLAN.methods[wildcards.method].file,
    output:
        fits=f"{SHARD}/fits/{{method}}.npys",
    log:
        f"{LOGS}/{{shard}}/fit_{{method}}.log",
    wildcard_constraints:
        method=any_of(name for name, entry in PLAN.methods.items() if entry.file),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scaled(2000, 1000),
        runtime=scaled(120, 600),
    params:
        method=method_definition,
        code=lambda wildcards: PLAN.methods[wildcards.method].code,
    script:
        "../scripts/fit_user_method.py"
