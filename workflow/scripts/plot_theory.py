"""Draw a figure for each table of the theory's simulations, and write the terminal's headline."""

from functools import partial
from pathlib import Path

from robid.files.writing import write_text
from robid.report.figures import render_figure
from robid.report.theory_figures import FIGURES
from robid.report.theory_words import write_theory_headline
from robid.settings.config import Figures
from robid.tables import read_tsv
from robid.wiring.job import Job


def main(job: Job) -> None:
    style = Figures(**job.settings["figures"])
    tables = {Path(file).stem: read_tsv(file) for file in job.input["tables"]}
    extra_methods = read_tsv(job.input["methods"])
    images: dict[str, bytes] = {}
    for name, table in tables.items():
        draw = partial(FIGURES[name], table)
        if name == "strength":
            draw = partial(draw, extra_methods)
        images |= render_figure(draw, f"figures/{name}", style)
    job.write(job.output["figures"], images)
    headline = write_theory_headline(tables["strength"], extra_methods)
    paths = f"Main figure: {job.folder}/figures/strength.png\nAll tables and figures: {job.folder}"
    write_text(job.output["headline"], f"{headline}\n{paths}\n")
