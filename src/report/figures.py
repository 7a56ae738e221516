"""Draw all of a panel's figures."""

from collections.abc import Sequence
from functools import partial

from ..files import PathLike
from . import error_figures, rank_figures
from .results import SELECTION_TITLES, Results
from .style import Style


def draw_all(results: Results, style: Style, outputs: Sequence[PathLike]) -> None:
    chosen, fixed = (f", {SELECTION_TITLES[rule]}" for rule in (results.selection, "fixed"))
    settings_shown = {
        rank_figures.ranks: chosen,
        rank_figures.ranks_informed: fixed,
        rank_figures.sensitivity: fixed,
        error_figures.curves: chosen,
        error_figures.targets: chosen,
        error_figures.error_by_overlap: chosen,
        error_figures.overlaps: "",
        error_figures.paths: "",
        error_figures.coverage: fixed,
    }
    for draw, settings in settings_shown.items():
        heading = f"{results.title}{settings}."
        if draw not in (rank_figures.sensitivity, error_figures.coverage):  # they have own draws
            heading += f" {results.no_span}."
        style.save(partial(draw, results, heading), draw.__name__, outputs)
