"""Draw the figures that the analyses define, in one style, and turn them into files."""

import io
from collections.abc import Callable
from functools import partial
from typing import Any

from ..analyses import PAGE_FIGURES, collect_definitions, list_figures_not_run
from ..analyses.shared.drawing import Figure, add_mark
from ..analyses.shared.result_tables import ResultTables
from ..analyses.shared.section import Plot
from ..analyses.shared.words import SELECTION_TITLES
from ..parallel import map_in_processes
from ..settings.config import Figures

SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    "png": {"pil_kwargs": {"compress_level": 3}},  # twice as fast as the usual 6
    "pdf": {"metadata": {"CreationDate": None}},
}


def find_plots(results: ResultTables) -> dict[str, Plot]:
    """Return the plots that can be drawn from these results, by name.

    A plot is left out if its table is absent, or if the study did not run that part.
    """
    plots = (item for figures in collect_definitions("FIGURES") for item in figures.items())
    not_run = list_figures_not_run(results.about.settings, results.about.methods)
    return {name: p for name, p in plots if p.table in results.tables and name not in not_run}


def write_caption(results: ResultTables, name: str) -> str:
    """Return the figure's caption. In a tuned study, it also says which settings are shown."""
    plot = find_plots(results)[name]
    text = plot.caption(results) if callable(plot.caption) else plot.caption
    return results.about.worded(f"{text} {_describe_rule(results, plot)}".rstrip())


def _describe_rule(results: ResultTables, plot: Plot) -> str:
    """Return a sentence on which settings the plot shows, or "" if the study tunes nothing.

    It is also "" for a plot that holds for any settings.
    """
    if results.selection == "fixed" or plot.settings == "any":
        return ""
    rule = results.selection if plot.settings == "selected" else "fixed"
    return f"With {SELECTION_TITLES[rule]}."


def draw_figure(results: ResultTables, name: str, font_size: float) -> Figure:
    """Draw the figure of that name in robid's style, and return it for the user to show or save."""
    with use_style(font_size):
        figure = _draw_with_notes(results, name)
        figure.draw_without_rendering()  # Matplotlib makes ticks late, in the style of that time
    return figure


def _draw_with_notes(results: ResultTables, name: str) -> Figure:
    """Draw a figure, note on it which settings it shows, and put it in the dataset's own terms."""
    plot = find_plots(results)[name]
    figure = plot.draw(results)
    if rule := _describe_rule(results, plot):
        add_mark(figure, f"{rule}  {figure.get_suptitle()}".rstrip())
    if results.about.terms:
        _reword(figure, results.about.worded)
    return figure


def _reword(figure: Figure, worded: Callable[[str], str]) -> None:
    """Replace every text in the figure by `worded(text)`, including the labels of its ticks."""
    from matplotlib.text import Text
    from matplotlib.ticker import FuncFormatter

    def tick(formatter: FuncFormatter, value: float, place: int) -> str:
        """Return the label that `formatter` gives a tick, reworded."""
        return worded(formatter(value, place))

    for text in figure.findobj(Text):
        text.set_text(worded(text.get_text()))
    # Each drawing asks anew for the labels of ticks. Shared axes have one formatter.
    axes = (axis for panel in figure.axes for axis in (panel.xaxis, panel.yaxis))
    for formatter, axis in {axis.get_major_formatter(): axis for axis in axes}.items():
        if isinstance(formatter, FuncFormatter):
            axis.set_major_formatter(partial(tick, formatter))


def render_figures(results: ResultTables, style: Figures, cores: int = 1) -> dict[str, bytes]:
    """Draw the page's figures, or all if the style asks, and return their files by file name.

    The figures are drawn on up to `cores` processes.
    """
    import matplotlib.backends.backend_pdf  # noqa: F401  (once, rather than in each process)

    names = [name for name in find_plots(results) if style.all or name in PAGE_FIGURES]
    parts = map_in_processes(partial(_render_by_name, results, style), names, cores)
    return {name: content for part in parts for name, content in part.items()}


def _render_by_name(results: ResultTables, style: Figures, name: str) -> dict[str, bytes]:
    """Draw the figure of that name, and return the content of its files by file name."""
    return render_figure(partial(_draw_with_notes, results, name), name, style)


def render_figure(draw: Callable[[], Figure], name: str, style: Figures) -> dict[str, bytes]:
    """Call `draw`, and return the figure as `<name>.png` and, if the style asks, `<name>.pdf`.

    The result maps each file name to its content, which is the same from run to run.
    """
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    files = {}
    with use_style(style.font_size):
        figure = draw()
        figure.set_dpi(style.dpi)
        FigureCanvasAgg(figure)  # the layout and the PNG then measure each text once
        for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
            if not axis.get_label_text():  # or each drawing would measure all ticks to place it
                axis.set_label_coords(0, 0)
        figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
        figure.set_layout_engine(None)
        for ending in ("png", "pdf") if style.pdf else ("png",):
            content = io.BytesIO()
            figure.savefig(content, format=ending, dpi=style.dpi, **SAVE_OPTIONS[ending])
            files[f"{name}.{ending}"] = content.getvalue()
    return files


def use_style(size: float) -> Any:
    """Return a context in which Matplotlib draws in robid's style, with this font size.

    The style builds on Matplotlib's defaults, so a user's own settings do not change a figure.
    """
    import matplotlib.style

    large = ("font.size", "axes.titlesize", "axes.labelsize", "figure.labelsize")
    small = ("xtick.labelsize", "ytick.labelsize", "legend.fontsize")
    ours = {
        **dict.fromkeys(large, size),
        **dict.fromkeys(small, size - 1),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "axes.titley": 1,  # which spares the search for a free place, each time it is drawn
        "lines.linewidth": 1.2,
        "lines.markersize": 4,
        "legend.frameon": False,
        "pdf.fonttype": 42,
        "text.hinting": "no_hinting",  # quicker, and the letters are as wide as in the PDF
        "text.parse_math": False,  # a gene or a file may have $ in its name
    }
    return matplotlib.style.context(["default", ours])
