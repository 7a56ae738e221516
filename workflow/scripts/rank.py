from library import running

from robid.study.cells import PanelInfo
from robid.study.instances import instances
from robid.study.rank import rank_shard
from robid.study.records import read_records
from robid.study.selection import Choice
from robid.study.shard import read_tasks

with running(snakemake):
    info = PanelInfo.read(snakemake.input.panel)
    methods = instances(snakemake.params.methods)
    tasks = read_tasks(snakemake.input, [method.name for method in methods])
    rank_shard(
        info, tasks, methods, read_records(snakemake.input.choices, Choice), snakemake.output
    )
