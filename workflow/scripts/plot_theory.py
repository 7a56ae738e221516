from library import running

from robid.report.style import Style
from robid.report.theory import draw_theory

with running(snakemake):
    draw_theory(snakemake.input, Style(**snakemake.params.style), snakemake.output)
