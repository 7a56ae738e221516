from library import running

from robid.files import read_json
from robid.study.cells import Cells
from robid.study.design import sample_of, variants_of
from robid.study.moments import variant_experiments, write_moments

with running(snakemake):
    cells = Cells.read(snakemake.input.panel, snakemake.input.cells)
    orders = read_json(snakemake.input.orders)
    sample = sample_of(orders, **snakemake.params.sample)
    experiments = variant_experiments(
        cells, orders, variants_of(**snakemake.params.variants), sample
    )
    write_moments(experiments, snakemake.output.training, snakemake.output.tests)
