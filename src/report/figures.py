"""Draw the figures that the analyses define."""

from typing import TYPE_CHECKING

from ..analyses import each
from ..analyses.drawing import Plot
from ..analyses.findings import Findings
from ..settings.config import Figures
from .style import draw, figure_files

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plots_of(findings: Findings) -> dict[str, Plot]:
    """Those that its tables allow. Results from an earlier release lack some."""
    plots = (item for own in each("FIGURES") for item in own.items())
    return {name: plot for name, plot in plots if plot.table in findings.tables}


def one_figure(findings: Findings, name: str, font_size: float) -> "Figure":
    return draw(lambda: plots_of(findings)[name].draw(findings), font_size)


def all_figures(findings: Findings, style: Figures) -> dict[str, bytes]:
    """The content of every figure's files, by name."""
    files: dict[str, bytes] = {}
    for name in plots_of(findings):
        files |= figure_files(one_figure(findings, name, style.font_size), name, style)
    return files
