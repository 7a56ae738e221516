from library import running

from robid.report.figures import draw_all
from robid.report.results import Results
from robid.report.style import Style
from robid.study.instances import instances

with running(snakemake):
    methods = instances(snakemake.params.methods)
    results = Results(
        snakemake.wildcards.dataset,
        snakemake.wildcards.panel,
        snakemake.input,
        methods,
        snakemake.params.selection,
        snakemake.params.overlap_threshold,
    )
    draw_all(results, Style(**snakemake.params.style), snakemake.output)
