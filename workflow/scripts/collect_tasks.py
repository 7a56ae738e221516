from library import running

from robid.study.cells import PanelInfo
from robid.study.design import Design
from robid.study.tasks import collect_tasks

with running(snakemake):
    info = PanelInfo.read(snakemake.input.panel)
    design = Design(**snakemake.params.design)
    collect_tasks(snakemake.wildcards.panel, info, snakemake.input.shards, design, snakemake.output)
