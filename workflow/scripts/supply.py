from library import running

from robid.screens.download import Patience
from robid.screens.supply import supply

with running(snakemake):
    where = snakemake.config["whereabouts"]
    definition = where["files"][snakemake.wildcards.key]
    supply(definition, Patience(**where["download"]), snakemake.output.receipt)
