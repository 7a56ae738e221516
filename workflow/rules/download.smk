# These rules declare a small receipt as their output, never the file itself. Snakemake deletes
# outputs before a rerun, and a verified file must survive every change and every --forceall.


rule download_file:
    """Fetch and verify a file, unless it is already in resources/."""
    input:
        unless_current("download_file"),
    output:
        receipt="resources/receipts/downloaded/{key}.json",
    log:
        "logs/robid/download.{key}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=500,
    params:
        settings=settings("download", context=FILE_CONTEXT),
    shell:
        run()


rule verify_file:
    """Hash a file that the user supplied, and check it if its hash is known."""
    input:
        unless_current("verify_file"),
        made_by_parent,
    output:
        receipt="resources/receipts/verified/{key}.json",
    log:
        "logs/robid/verify.{key}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=500,
        runtime=by_source(PLAN, 10, streamed=1, whole=1),
    params:
        settings=settings(context=FILE_CONTEXT),
    shell:
        run()


rule simulate_screen:
    """Simulate raw counts. The key changes with the simulation's settings, code and libraries."""
    input:
        unless_current("simulate_screen"),
    output:
        receipt="resources/receipts/simulated/{key}.json",
    log:
        "logs/robid/simulate.{key}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        settings=settings(context=FILE_CONTEXT),
    shell:
        run()


rule download:
    """Only fetch and verify the files, for example on a node that has a network."""
    input:
        [file.receipt for file in PLAN.files.values()],
