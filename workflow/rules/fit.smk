rule fit_method:
    """Fit one built-in method on every draw, at every setting of its grid."""
    input:
        unpack(fit_inputs),
    output:
        fits=f"{SHARD}/fits/{{method}}.npys",
        record=f"{STUDY}/made_from/{{shard}}_fit_{{method}}.json",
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
        job=stage(
            "fit",
            definition=method_definition,
            sample=method_sample,
            method_code=lambda wildcards: PLAN.methods[wildcards.method].code,
        ),
    shell:
        RUN_JOB


rule fit_user_method:
    """Fit a method from a user's file, on moments or on cells."""
    input:
        panel=rules.gather_panel.output.panel,
        cells=rules.gather_panel.output.cells,
        training=rules.compute_moments.output.training,
        tests=rules.compute_moments.output.tests,
    output:
        fits=f"{SHARD}/fits/{{method}}.npys",
        record=f"{STUDY}/made_from/{{shard}}_fit_{{method}}.json",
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
        job=stage(
            "fit_users_file",
            context=lambda wildcards: {"file": str(PLAN.methods[wildcards.method].file)},
            definition=method_definition,
            method_code=lambda wildcards: PLAN.methods[wildcards.method].code,
        ),
    shell:
        RUN_JOB
