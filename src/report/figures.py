"""Draw the figures that the analyses define."""

from functools import partial
from typing import TYPE_CHECKING

from ..analyses import each
from ..analyses.shared.drawing import Plot
from ..analyses.shared.result_tables import Findings
from ..analyses.shared.words import SELECTION_TITLES
from ..parallel import in_processes
from ..settings.config import Figures
from .style import figure_files, styled

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plots_of(findings: Findings) -> dict[str, Plot]:
    """Those that its tables allow. Results from an earlier release lack some."""
    plots = (item for own in each("FIGURES") for item in own.items())
    return {name: plot for name, plot in plots if plot.table in findings.tables}


def caption(findings: Findings, name: str) -> str:
    plot = plots_of(findings)[name]
    text = plot.caption(findings) if callable(plot.caption) else plot.caption
    chosen = plot.follows_selection and findings.selection != "fixed"
    return f"{text} With {SELECTION_TITLES[findings.selection]}." if chosen else text


def one_figure(findings: Findings, name: str, font_size: float) -> "Figure":
    with styled(font_size):
        figure = plots_of(findings)[name].draw(findings)
        figure.draw_without_rendering()  # Matplotlib makes ticks late, in the style of that time
    return figure


def all_figures(findings: Findings, style: Figures, cores: int = 1) -> dict[str, bytes]:
    """The content of every figure's files, by name."""
    import matplotlib.figure  # noqa: F401  (once, rather than in each process)

    parts = in_processes(partial(_files, findings, style), list(plots_of(findings)), cores)
    return {name: content for part in parts for name, content in part.items()}


def _files(findings: Findings, style: Figures, name: str) -> dict[str, bytes]:
    return figure_files(partial(plots_of(findings)[name].draw, findings), name, style)
