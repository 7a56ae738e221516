from library import running

from robid.report.comparison import draw_comparison
from robid.report.style import Style
from robid.study.comparison import compare
from robid.study.instances import instances

with running(snakemake):
    methods = instances(snakemake.params.methods)
    compare(snakemake.params.studies, snakemake.input.rankings, snakemake.output.table)
    draw_comparison(
        snakemake.output.table, methods, Style(**snakemake.params.style), snakemake.output
    )
