"""The stages that show results: the report, the comparison and the theory's simulations."""

from collections.abc import Mapping
from pathlib import Path

from ..analyses.names import MARKER
from ..files import write_bytes, write_text
from ..report.style import figure_files
from ..settings.config import Figures
from ..tables import read_tsv, write_tsv
from .job import Job


def report(job: Job) -> None:
    from ..report.figures import all_figures
    from ..report.headline import headline
    from ..report.page import render_page
    from ..results import Results

    results, page = Results.read(job.folder), job.output["page"]
    images = all_figures(results, Figures(**job.settings["style"]), job.context["threads"])
    _write_figures(job, images)
    write_text(page, render_page(results, images, job.context["notices"]))
    write_text(job.output["headline"], f"{headline(results)}\nReport: {page}\n")


def compare_studies(job: Job) -> None:
    from ..report.comparison import compare, draw_comparison
    from ..results import Results

    folders = [Path(about).parent for about in job.input["about"]]
    # This very run may have changed the screen under an earlier run of another tag.
    studies = [Results.read(folder) for folder in folders if not (folder / MARKER).exists()]
    style = Figures(**job.settings["style"])
    write_tsv(job.output["table"], compare(studies))
    _write_figures(job, figure_files(lambda: draw_comparison(studies), "rankings", style))


def simulate_theory(job: Job) -> None:
    from ..study.simulations import SIMULATIONS, World

    world = World(**job.settings["world"])
    for path in map(Path, job.output["tables"]):
        write_tsv(path, SIMULATIONS[path.stem](world), simulated=True)


def plot_theory(job: Job) -> None:
    from functools import partial

    from ..report.theory import FIGURES

    style = Figures(**job.settings["style"])
    images: dict[str, bytes] = {}
    for path in map(Path, job.input["tables"]):
        images |= figure_files(partial(FIGURES[path.stem], read_tsv(path)), path.stem, style)
    _write_figures(job, images)


def _write_figures(job: Job, images: Mapping[str, bytes]) -> None:
    for path in map(Path, job.output["figures"]):
        write_bytes(path, images[path.name])
