# The output of these rules is a small record with the file's hash, never the file itself. Snakemake
# deletes outputs before a rerun, and a data file must survive every change and every --forceall.


rule download_file:
    """Fetch and verify a file, unless it is already in resources/."""
    input:
        unless_current("download_file"),
    output:
        input_record="resources/receipts/downloaded/{key}.json",
    log:
        "logs/robid/download.{key}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=500,
    params:
        settings=settings("download", context=INPUT_FILE_CONTEXT),
    shell:
        run()


rule verify_file:
    """Hash a file that the user supplied, and check it if its hash is known."""
    input:
        unless_current("verify_file"),
        get_file_from_parent,
    output:
        input_record="resources/receipts/verified/{key}.json",
    log:
        "logs/robid/verify.{key}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=500,
        runtime=scale_with_source(PLAN, 10, streamed=1, whole=1),
    params:
        settings=settings(context=INPUT_FILE_CONTEXT),
    shell:
        run()


rule simulate_screen:
    """Simulate raw counts. The key changes with the simulation's settings, code and libraries."""
    input:
        unless_current("simulate_screen"),
    output:
        input_record="resources/receipts/simulated/{key}.json",
    log:
        "logs/robid/simulate.{key}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        settings=settings(context=INPUT_FILE_CONTEXT),
    shell:
        run()


rule download:
    """Only fetch and verify the files, for example on a node that has a network."""
    input:
        [file.record for file in PLAN.files.values()],
