from library import running

from robid.study.cells import PanelInfo
from robid.study.instances import instances
from robid.study.summary import summarise

with running(snakemake):
    info = PanelInfo.read(snakemake.input.panel)
    methods = instances(snakemake.params.methods)
    selection, shares = snakemake.params.selection, snakemake.params.unseen_shares
    summarise(info, snakemake.input, methods, selection, shares, snakemake.output)
