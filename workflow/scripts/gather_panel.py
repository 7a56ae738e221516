from pathlib import Path

from library import running

from robid.screens.options import ReadOptions
from robid.study.gather import gather_panel

with running(snakemake):
    gather_panel(
        snakemake.wildcards.panel,
        snakemake.params.definition,
        Path(snakemake.input.screen),
        Path(snakemake.config["whereabouts"]["sources"][snakemake.wildcards.dataset]),
        ReadOptions(**snakemake.params.options),
        snakemake.output,
    )
