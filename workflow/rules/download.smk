# These rules declare a small receipt as their output, never the file itself. Snakemake deletes
# outputs before a rerun, and a verified file must survive every change and every --forceall.


rule download_file:
    """Fetch and verify a file, unless it is already in resources/."""
    output:
        receipt="resources/receipts/downloaded/{key}.json",
    log:
        "logs/download/{key}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=500,
        runtime=by_file(PLAN, 10, per_gb=20),
    params:
        job=JOBS.call("screen_stages:supply", context=JOBS.whereabouts),
    shell:
        RUN_JOB


rule verify_file:
    """Hash a file that the user supplied, and check it if its hash is known."""
    input:
        file=made_by_parent,
    output:
        receipt="resources/receipts/verified/{key}.json",
    log:
        "logs/verify/{key}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=500,
        runtime=by_file(PLAN, 10, per_gb=1),
    params:
        job=JOBS.call("screen_stages:supply", context=JOBS.whereabouts),
    shell:
        RUN_JOB


rule simulate_screen:
    """Simulate raw counts."""
    output:
        receipt="resources/receipts/simulated/{key}.json",
    log:
        "logs/simulate/{key}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        job=JOBS.call("screen_stages:simulate", context=JOBS.whereabouts),
    shell:
        RUN_JOB


rule download:
    """Only fetch and verify the files, for example on a node that has a network."""
    input:
        [file.receipt for file in PLAN.files.values()],
