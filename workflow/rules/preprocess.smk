rule preprocess_screen:
    """Filter and normalise the cells."""
    input:
        unpack(receipts),
    output:
        screen="results/{dataset}/screen.h5ad",
        steps="results/{dataset}/preprocessing.tsv",
        known="results/{dataset}/known_figures.tsv",
        inputs="results/{dataset}/inputs.tsv",
    log:
        "logs/{dataset}/preprocess.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scaled_to_source(1500, memory_per_gb),
        runtime=scaled_to_source(10, minutes_per_gb),
    params:
        options=lambda wildcards: PLAN.datasets[wildcards.dataset].options,
        settings=lambda wildcards: PLAN.datasets[wildcards.dataset].preprocessing,
        code=fingerprint("preprocess.py"),
    script:
        "../scripts/preprocess.py"
