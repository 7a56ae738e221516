from library import running

from robid.report.page import write_report
from robid.report.results import Results
from robid.study.instances import instances

with running(snakemake):
    methods = instances(snakemake.params.methods)
    settings = snakemake.params.settings
    results = Results(
        snakemake.wildcards.dataset,
        snakemake.wildcards.panel,
        snakemake.input,
        methods,
        settings["selection"],
        settings["overlap_threshold"],
    )
    write_report(results, settings, snakemake.output.page, snakemake.output.headline)
