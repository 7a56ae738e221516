"""What the figures share. Matplotlib is imported only once something is drawn."""

import io
import math
from collections.abc import Sequence, Sized
from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from ...methods.registry import ConfiguredMethod
from ...shifts.linalg import Array
from ...study.split import MAIN_REGIMES
from .measurements import rows_where
from .result_tables import ResultTables
from .words import KIND_TITLES, group_title

if TYPE_CHECKING:
    import matplotlib.axes
    import matplotlib.figure

Axes: TypeAlias = "matplotlib.axes.Axes"
Figure: TypeAlias = "matplotlib.figure.Figure"

FIGURE_WIDTH = 7.2  # inches: two journal columns
RELATIVE_LABEL = "Error / control mean's"
# Built-in methods have the Okabe-Ito colours, and others Tol's. Marker and dash repeat the colour.
SPARE_STYLES = (
    ("#999933", "<", "-"),
    ("#AA4499", ">", "--"),
    ("#44AA99", "H", "-."),
    ("#777777", "d", "-"),
    ("#661100", "8", "--"),
)
# The leading digits of a log axis's ticks, by the ratio of its ends that they need.
LOG_TICKS = {300: (1,), 10: (1, 2, 5), 3: (1, 1.5, 2, 3, 5, 7), 0: (1, 1.2, 1.5, 2, 3, 4, 5, 6, 8)}
POINT_LABEL: dict[str, Any] = {
    "ha": "center",
    "va": "center",
    "in_layout": False,
    "bbox": {"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 0.5},
    "arrowprops": {"arrowstyle": "-", "color": "0.6", "linewidth": 0.5, "shrinkA": 0},
}

Looks = dict[str, dict[str, Any]]
# By each panel's title, the values that its rows have. Panels fill two columns, row by row.
Panels = dict[str, dict[str, str]]


def list_panels(regimes: Sequence[str]) -> Panels:
    """Return a row of panels for each of the regimes, with a column for each kind of shift."""
    return {group_title(k, r): {"kind": k, "regime": r} for r in regimes for k in KIND_TITLES}


MAIN_PANELS = list_panels(MAIN_REGIMES)


def assign_styles(methods: Sequence[ConfiguredMethod]) -> Looks:
    """Matplotlib's keywords for each method, by its name."""
    spare = cycle(SPARE_STYLES)
    styles = {}
    for method in methods:
        built_in = method.description.look if method.name == method.method else None
        colour, marker, dash = built_in or next(spare)
        styles[method.name] = {"color": colour, "marker": marker, "ls": dash, "label": method.label}
        if method.name == "drig":  # it often lies right on top of anchor regression
            styles[method.name]["markerfacecolor"] = "none"
    return styles


def canvas(
    rows: int, columns: int, height: float, mark: str, width: float = FIGURE_WIDTH, **shared: Any
) -> tuple[Figure, Any]:
    """A figure and its 2-D array of axes, under a small `mark` if there is one."""
    from matplotlib.figure import Figure
    from matplotlib.layout_engine import TightLayoutEngine

    # The tight layout measures every text once, where the constrained one does so twice.
    figure = Figure((width, height), layout=TightLayoutEngine(pad=0.5, h_pad=0.7, w_pad=0.7))
    # With this a notebook shows the figure, even if pyplot has never drawn there.
    figure._repr_png_ = partial(_render_png, figure)  # type: ignore[attr-defined]
    if mark:
        add_mark(figure, mark)
    return figure, figure.subplots(rows, columns, squeeze=False, **shared)


def add_mark(figure: Figure, text: str) -> None:
    """Put what a figure must say even without its caption at its top left."""
    figure.suptitle(text, x=0.01, y=0.995, ha="left", color="0.3", fontsize="small", wrap=True)


def _render_png(figure: Figure) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=110)
    return image.getvalue()


def legend(figure: Figure, styles: Looks, columns: int = 0) -> None:
    """Put one legend of the `styles` and the `extra` lines below the figure."""
    from matplotlib.lines import Line2D

    handles = [Line2D([], [], **style) for style in styles.values()]
    columns = columns or (len(handles) if len(handles) <= 7 else 4)
    box = figure.legend(handles=handles, loc="lower center", ncols=columns, columnspacing=1)
    points = box.prop.get_size() * (1.5 * math.ceil(len(handles) / columns) + 0.7)
    above = (0, points / 72 / figure.get_figheight(), 1, 1)
    figure.get_layout_engine().set(rect=above)  # type: ignore[union-attr, call-arg]


def say(axes: Axes, text: str) -> None:
    """Write a text in the middle of empty axes."""
    axes.text(0.5, 0.5, text, transform=axes.transAxes, ha="center", va="center", color="0.4")


def label_points(axes: Axes, points: Array, texts: Sequence[str], size: str = "small") -> None:
    """Write each text as near above or below its point as there is room, with a line to the point.

    `points` is (n, 2), on linear axes whose limits are final. No text covers another text or one
    of the points, unless the axes have no room left. Earlier texts get the better places.
    adjustText would draw the whole figure anew for each panel, which takes three times as long.
    """
    from matplotlib.font_manager import FontProperties

    # All lengths are shares of the axes. A letter is about 0.6 times as wide as the font is high.
    font = FontProperties(size=size).get_size() / 72 * axes.figure.dpi
    letter, line = np.multiply((0.6, 1.3), font) / axes.bbox.size
    corner, opposite = np.transpose([axes.get_xlim(), axes.get_ylim()])
    places = (points - corner) / (opposite - corner)
    taken = [(x, y, letter) for x, y in places]  # the middle and the width of each obstacle
    heights = np.arange(line / 2, 1 - line / 2, line / 4)
    for text, point, (x, y) in zip(texts, points, places, strict=True):
        width = letter * len(text)
        x = np.clip(x, width / 2, 1 - width / 2)
        near = [at_y for at_x, at_y, other in taken if abs(x - at_x) < (width + other) / 2]
        free = heights[(abs(heights[:, None] - near) >= line).all(axis=1)]
        y = min(free, key=lambda height: abs(height - y), default=y)
        taken.append((x, y, width))
        axes.annotate(text, point, (x, y), textcoords="axes fraction", size=size, **POINT_LABEL)


def draw_band(axes: Axes, rows: pd.DataFrame, x: str, y: str, style: dict[str, Any]) -> None:
    """Draw a line with its interval as a band."""
    axes.plot(rows[x], rows[y], **style)
    low, high = rows[f"{y}_low"], rows[f"{y}_high"]
    axes.fill_between(rows[x], low, high, color=style["color"], alpha=0.08, linewidth=0)


def measure_bars(rows: pd.DataFrame, value: str) -> list[list[float]]:
    """The lengths of each row's error bars: the lower ones, then the upper ones."""
    return [list((rows[value] - rows[f"{value}_{end}"]).abs().fillna(0)) for end in ("low", "high")]


def plain_log(axes: Axes, which: str, values: pd.Series) -> None:
    """A log axis with plain numbers, fitted to the values rather than to their intervals."""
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
    """Keep one wild method, such as an indefinite DRIG, from flattening the others."""
    if values.max() > ratio * values.min():
        plain_log(axes, which, values)


def get_styles(results: ResultTables, methods: Sequence[ConfiguredMethod]) -> Looks:
    """The looks of these methods. Each is the same in every figure, whichever are beside it."""
    styles = assign_styles(results.about.methods)
    return {method.name: styles[method.name] for method in methods}


def draw_relative_errors(
    axes: Axes, table: pd.DataFrame, x: str, step: float, styles: Looks
) -> None:
    """Points with intervals, joined by lines only where they are one `step` apart."""
    values = table["relative_mse"].dropna()
    if values.empty:
        say(axes, "no shifts")
        return
    for i, (name, style) in enumerate(styles.items()):
        rows = rows_where(table, method=name).dropna(subset="relative_mse")
        places = rows[x].to_numpy() + 0.3 * step * ((i + 0.5) / len(styles) - 0.5)
        gaps = np.flatnonzero(np.diff(places) > 1.5 * step) + 1
        heights = np.insert(rows["relative_mse"], gaps, np.nan)
        axes.plot(np.insert(places, gaps, np.nan), heights, **style)
        low, high = rows[["relative_mse_low", "relative_mse_high"]].to_numpy(float).T
        axes.vlines(places, low, high, color=style["color"], linewidth=0.5)
    # Intervals from two or three targets would otherwise set the range.
    margin = 0.25 * (values.max() - values.min()) + 0.02
    axes.set_ylim(max(values.min() - margin, 0), values.max() + margin)
    use_log_if_wide(axes, "y", values)


def rank_tables(table: pd.DataFrame, methods: Sequence[ConfiguredMethod], heading: str) -> Figure:
    """A heat map of mean ranks for each kind and regime, with one line for each `row`."""
    names = list(dict.fromkeys(table["row"]))
    styles = assign_styles(methods)
    height = 1.9 + 0.42 * sum(1 + 0.6 * name.count("\n") for name in names)
    figure, grid = canvas(2, 2, height, heading, width=max(FIGURE_WIDTH, 2.2 + 0.62 * len(styles)))
    for axes, (title, where) in zip(grid.flat, MAIN_PANELS.items(), strict=True):
        values = rows_where(table, **where).pivot(index="row", columns="method", values="rank")
        ranks = values.astype(float).reindex(index=names, columns=list(styles))
        if ranks.empty:
            axes.set(xticks=[], yticks=[])
            say(axes, "not run")
        else:
            shades = (ranks - 1) / max(len(styles) - 1, 1)
            draw_heat_map(axes, shades, ranks.map("{:.1f}".format), size="small")
        axes.set(title=title, xlabel="", ylabel="")
    if names and styles:
        for axes in grid[:, 0]:
            axes.set_yticks(find_centres(names), names)
        labels = [style["label"] for style in styles.values()]
        for axes in grid[-1]:
            axes.set_xticks(
                find_centres(labels), labels, rotation=35, ha="right", rotation_mode="anchor"
            )
    figure.supxlabel("Mean rank (1 is best, and lightest); blank where there are no shifts")
    return figure


def find_centres(labels: Sized) -> Array:
    """Where the labels of a heat map's rows or columns go."""
    return np.arange(len(labels)) + 0.5


def draw_heat_map(axes: Axes, shades: pd.DataFrame, texts: Any, size: str = "medium") -> None:
    """A table of `texts` on `shades` from 0 (light) to 1. A cell without a shade stays blank."""
    import seaborn

    seaborn.heatmap(
        shades,
        ax=axes,
        cmap="Oranges",
        vmin=0,
        vmax=1.6,  # the darkest third stays unused, so that black is legible
        cbar=False,
        linewidths=1,
        annot=texts,
        fmt="",
        annot_kws={"size": size, "color": "black", "in_layout": False},
        xticklabels=False,  # seaborn would measure each, even on a side that shows none
        yticklabels=False,
    )
    axes.tick_params(length=0)
