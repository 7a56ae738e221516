from pathlib import Path

from library import running

from robid.screens.options import ReadOptions
from robid.study.gather import SourceFile, gather_panel
from robid.tables import read_tsv

with running(snakemake):
    path, receipt = map(
        Path, snakemake.config["whereabouts"]["sources"][snakemake.wildcards.dataset]
    )
    sha256 = None if receipt.exists() else read_tsv(snakemake.input.inputs)["sha256"][0]
    source = SourceFile(path, ReadOptions(**snakemake.params.options), sha256)
    name, definition = snakemake.wildcards.panel, snakemake.params.definition
    gather_panel(name, definition, Path(snakemake.input.screen), source, snakemake.output)
