from pathlib import Path

from library import running

from robid.study.cells import Cells
from robid.study.instances import Instance
from robid.study.records import write_records
from robid.study.shard import read_experiments
from robid.study.user_methods import fit_user_method

with running(snakemake):
    cells = Cells.read(snakemake.input.panel, snakemake.input.cells)
    method, file = Instance(**snakemake.params.method), Path(snakemake.input.file)
    fits = fit_user_method(method, file, cells, read_experiments(snakemake.input))
    write_records(snakemake.output.fits, fits)
