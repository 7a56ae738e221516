from library import running

from robid.files import write_json
from robid.study.cells import Cells
from robid.study.design import in_shard
from robid.study.lasso import order_predictors

with running(snakemake):
    cells = Cells.read(snakemake.input.panel, snakemake.input.cells)
    targets = in_shard(cells.info.targets, snakemake.wildcards.shard)
    write_json(snakemake.output.orders, order_predictors(cells, targets))
