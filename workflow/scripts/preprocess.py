from library import running

from robid.files import read_json
from robid.screens.options import ReadOptions
from robid.screens.preprocess import preprocess_dataset

with running(snakemake):
    files = {role: read_json(receipt) for role, receipt in snakemake.input.items()}
    options = ReadOptions(**snakemake.params.options)
    preprocess_dataset(files, options, snakemake.params.settings, snakemake.output)
