from library import running

from robid.files import read_json
from robid.study.cells import Cells
from robid.study.design import Design
from robid.study.moments import shard_experiments, write_moments

with running(snakemake):
    cells = Cells.read(snakemake.input.panel, snakemake.input.cells)
    orders = read_json(snakemake.input.orders)
    design, strengths = Design(**snakemake.params.design), snakemake.params.strengths
    experiments = shard_experiments(cells, orders, snakemake.wildcards.shard, design, strengths)
    write_moments(experiments, snakemake.output.training, snakemake.output.tests)
