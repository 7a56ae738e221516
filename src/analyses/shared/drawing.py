"""Make an empty figure, and add legends, notes, labels and log axes to it.

Matplotlib is imported only once something is drawn, because most jobs draw nothing.
"""

import io
import math
from collections.abc import Iterable, Sequence
from functools import partial
from textwrap import fill
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from ...shifts.linalg import Array

if TYPE_CHECKING:
    import matplotlib.axes
    import matplotlib.figure

Axes: TypeAlias = "matplotlib.axes.Axes"
Figure: TypeAlias = "matplotlib.figure.Figure"

FIGURE_WIDTH = 7.2  # inches: two journal columns
# The leading digits at which a log axis has ticks, if its upper end is over so many times its
# lower end. A wider axis gets fewer ticks in each decade.
LOG_TICKS = {300: (1,), 10: (1, 2, 5), 3: (1, 1.5, 2, 3, 5, 7), 0: (1, 1.2, 1.5, 2, 3, 4, 5, 6, 8)}
MAX_LEGEND_LINE = 60  # characters
USUAL_LABEL = 20  # characters, for which the figures have room beside their panels
BEHIND_LABEL = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.3}
LINE_TO_POINT = {"arrowstyle": "-", "color": "0.6", "linewidth": 0.5}
# With adjustText's own, weaker forces, the labels of crowded points still cover each other.
LABEL_FORCES = {"expand": (1.15, 1.4), "force_text": (0.3, 0.6), "force_static": (0.3, 0.6)}

PlotStyles = dict[str, dict[str, Any]]  # Matplotlib's keywords, by a method's or series' name


def make_figure(
    rows: int, columns: int, height: float, mark: str, width: float = FIGURE_WIDTH, **shared: Any
) -> tuple[Figure, Any]:
    """Return a new figure and its 2-D array of axes, with `mark` printed at the top left.

    `height` and `width` are in inches. `shared` goes to `Figure.subplots`, as in `sharey=True`.
    """
    from matplotlib.figure import Figure
    from matplotlib.layout_engine import TightLayoutEngine

    # The tight layout measures every text once, where the constrained one does so twice.
    figure = Figure((width, height), layout=TightLayoutEngine(pad=0.5, h_pad=0.7, w_pad=0.7))
    # With this a notebook shows the figure, even if pyplot has never drawn there.
    figure._repr_png_ = partial(_render_png, figure)  # type: ignore[attr-defined]
    if mark:
        add_mark(figure, mark)
    return figure, figure.subplots(rows, columns, squeeze=False, **shared)


def room_for_labels(labels: Iterable[str]) -> float:
    """Return the inches to add to a figure's width, so that long labels do not squeeze it."""
    return 0.065 * max(max(map(len, labels), default=0) - USUAL_LABEL, 0)


def add_mark(figure: Figure, text: str) -> None:
    """Print a small note at the figure's top left, in place of any earlier one.

    It is for what a reader must know even without the caption, such as "Simulated data."
    """
    figure.suptitle(text, x=0.01, y=0.995, ha="left", color="0.3", fontsize="small", wrap=True)


def _render_png(figure: Figure) -> bytes:
    """Return the figure as the PNG that a notebook displays."""
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=110)
    return image.getvalue()


def add_legend(figure: Figure, styles: PlotStyles, columns: int = 0) -> None:
    """Add one legend below all panels, with an entry for each of the `styles`.

    It has as many columns as fit the figure's width, or at most `columns`. The figure grows by the
    legend's height beyond two lines, so that the panels keep their room.
    """
    from matplotlib import rcParams
    from matplotlib.font_manager import FontProperties
    from matplotlib.lines import Line2D

    labels = [fill(style["label"], MAX_LEGEND_LINE) for style in styles.values()]
    handles = [Line2D([], [], **style) for style in styles.values()]
    size = FontProperties(size=rcParams["legend.fontsize"]).get_size()
    # In units of the font's size, a letter is up to 0.65 wide, and a handle with its gaps 4.
    widest = max((len(line) for label in labels for line in label.splitlines()), default=0)
    fitting = max(int(72 * figure.get_figwidth() / (size * (0.65 * widest + 4))), 1)
    rows = math.ceil(len(labels) / min(columns or fitting, fitting)) or 1
    columns = math.ceil(len(labels) / rows) or 1
    figure.legend(handles, labels, loc="lower center", ncols=columns, columnspacing=1)
    lines = rows + sum(sorted(label.count("\n") for label in labels)[-rows:])
    line_height = 1.5 * size / 72  # in inches
    figure.set_figheight(figure.get_figheight() + max(lines - 2, 0) * line_height)
    above = (0, (lines + 0.5) * line_height / figure.get_figheight(), 1, 1)
    figure.get_layout_engine().set(rect=above)  # type: ignore[union-attr, call-arg]


def annotate_empty(axes: Axes, text: str) -> None:
    """Write a grey text in the middle of axes that have nothing to show, to say why."""
    axes.text(0.5, 0.5, text, transform=axes.transAxes, ha="center", va="center", color="0.4")


def label_points(axes: Axes, points: Array, texts: Sequence[str], size: str = "small") -> None:
    """Write each text near its point (n, 2) and clear of the others, with a line to the point."""
    from adjustText import adjust_text

    if not texts:
        return
    labels = [
        axes.text(x, y, text, size=size, in_layout=False, bbox=BEHIND_LABEL)
        for (x, y), text in zip(points, texts, strict=True)
    ]
    # adjustText draws the whole figure, so the other panels are hidden meanwhile. By default it
    # stops after a time, which would make the figure differ from run to run.
    others = [other for other in axes.figure.axes if other is not axes]
    for other in others:
        other.set_visible(False)
    adjust_text(labels, ax=axes, iter_lim=100, arrowprops=LINE_TO_POINT, **LABEL_FORCES)
    for other in others:
        other.set_visible(True)


def set_log_axis(axes: Axes, which: str, values: pd.Series) -> None:
    """Make the axis `which` ("x" or "y") logarithmic, with limits that just hold `values`.

    Ticks are labelled with ordinary numbers, such as 0.5 and 20. Values that are not positive are
    ignored, and without any others the axis is left as it is.
    """
    from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

    values = values[values > 0]
    if values.empty:
        return
    low, high = values.min() / 1.15, values.max() * 1.15
    axes.set(**{f"{which}scale": "log", f"{which}lim": (low, high)})
    axis = axes.xaxis if which == "x" else axes.yaxis
    steps = next(steps for ratio, steps in LOG_TICKS.items() if high > ratio * low)
    axis.set_major_locator(LogLocator(subs=steps) if high > 2 * low else MaxNLocator(5))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())
    axis.set_minor_locator(LogLocator(subs=(1,)))


def use_log_if_wide(axes: Axes, which: str, values: pd.Series, ratio: float = 12) -> None:
    """Make the axis logarithmic if the largest value is more than `ratio` times the smallest.

    This keeps one method with a large error from flattening the others.
    """
    if values.max() > ratio * values.min():
        set_log_axis(axes, which, values)
