"""Draw a figure for each table of the theory's simulations."""

from functools import partial
from pathlib import Path

from robid.report.figures import render_figure
from robid.report.theory_figures import FIGURES
from robid.settings.config import Figures
from robid.tables import read_tsv
from robid.wiring.job import Job


def main(job: Job) -> None:
    style = Figures(**job.settings["figures"])
    images: dict[str, bytes] = {}
    for path in map(Path, job.input["tables"]):
        draw = partial(FIGURES[path.stem], read_tsv(path))
        if path.stem == "strength":
            draw = partial(draw, read_tsv(job.input["methods"]))
        images |= render_figure(draw, f"figures/{path.stem}", style)
    job.write(job.output["figures"], images)
