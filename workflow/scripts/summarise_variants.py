from library import running

from robid.study.cells import PanelInfo
from robid.study.design import variants_of
from robid.study.shard import read_tasks
from robid.study.variants import summarise_variants

with running(snakemake):
    info = PanelInfo.read(snakemake.input.panel)
    methods, variants = snakemake.params.methods, variants_of(**snakemake.params.variants)
    tasks = read_tasks(snakemake.input, methods)
    summarise_variants(tasks, methods, variants, info.simulated, snakemake.output)
