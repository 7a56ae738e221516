from pathlib import Path

from library import running

from robid.screens.checksums import Expected, verify, write_receipt
from robid.screens.simulate import simulate_screen

with running(snakemake):
    definition = snakemake.config["whereabouts"]["files"][snakemake.wildcards.key]
    path = Path(definition["path"])
    simulate_screen(path, **definition["simulate"])
    write_receipt(snakemake.output.receipt, path, verify(path, Expected()))
