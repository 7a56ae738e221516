from library import running

from robid.study.cells import PanelInfo
from robid.study.shard import read_all_shards
from robid.study.shift_tables import write_shift_tables

with running(snakemake):
    info = PanelInfo.read(snakemake.input.panel)
    write_shift_tables(info, read_all_shards(snakemake.input), snakemake.output)
