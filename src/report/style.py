"""The look that all figures share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib as mpl
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from ..files import PathLike, atomic
from ..study.instances import Instance
from .results import label

WIDTH = 7.2  # inches: two journal columns
# The Okabe-Ito palette, then Tol's muted one. Marker and dash repeat what the colour says.
BUILT_IN = {
    "mean": ("#000000", "X", ":"),
    "ols": ("#0072B2", "s", "-"),
    "ridge": ("#56B4E9", "v", "--"),
    "anchor": ("#009E73", "^", "-"),
    "drig": ("#CC79A7", "D", "--"),
    "icp": ("#E69F00", "P", "-."),
    "rob_id": ("#D55E00", "o", "-"),
    "rob_id_gene": ("#882255", "p", "--"),
    "rob_id_adapt": ("#332288", "h", "-."),
}
SPARE = (
    ("#999933", "<", "-"),
    ("#AA4499", ">", "--"),
    ("#44AA99", "*", "-."),
    ("#777777", "d", "-"),
    ("#117733", "8", "--"),
)


@dataclass(frozen=True)
class Style:
    dpi: int = 200
    font_size: float = 9
    pdf: bool = True

    def save(self, draw: Callable[[], Figure], name: str, outputs: Iterable[PathLike]) -> None:
        """Draw a figure, and write it to those of the `outputs` that bear its name."""
        size = self.font_size
        sizes = dict.fromkeys(("font.size", "axes.titlesize", "axes.labelsize"), size)
        small = ("xtick.labelsize", "ytick.labelsize", "legend.fontsize")
        rc = {
            **sns.axes_style("ticks"),
            **sizes,
            **dict.fromkeys(small, size - 1),
            "figure.labelsize": size,
            "font.sans-serif": ["DejaVu Sans"],
            "axes.spines.top": False,
            "axes.spines.right": False,
            "lines.linewidth": 1.2,
            "lines.markersize": 4,
            "legend.frameon": False,
            "pdf.fonttype": 42,
            "text.parse_math": False,  # a gene or a file may have $ in its name
        }
        with mpl.rc_context(rc):
            figure = draw()
            for path in map(Path, outputs):
                if path.stem == name and path.suffix in (".png", ".pdf"):
                    undated = {"CreationDate": None} if path.suffix == ".pdf" else {}
                    with atomic(path) as scratch:
                        figure.savefig(scratch, dpi=self.dpi, metadata=undated)
                    figure.set_layout_engine("none")  # laying out once is enough


Looks = dict[str, dict[str, Any]]


def looks(methods: Sequence[Instance]) -> Looks:
    """Matplotlib's keywords for each method."""
    spare, found = cycle(SPARE), {}
    for method in methods:
        colour, marker, dash = BUILT_IN.get(method.name) or next(spare)
        found[method.name] = {"color": colour, "marker": marker, "ls": dash, "label": label(method)}
        if method.name == "drig":  # it often lies right on top of anchor regression
            found[method.name]["markerfacecolor"] = "none"
    return found


def canvas(
    rows: int, columns: int, height: float, heading: str, **shared: Any
) -> tuple[Figure, Any]:
    """A grid of axes under a small heading that says what data it shows."""
    figure = Figure((WIDTH, height), layout="constrained")
    small = mpl.rcParams["font.size"] - 2
    figure.suptitle(heading, x=0.01, ha="left", color="0.3", fontsize=small, wrap=True)
    return figure, figure.subplots(rows, columns, squeeze=False, **shared)


def legend(figure: Figure, styles: Looks, *extra: Line2D) -> None:
    handles = [*(Line2D([], [], **look) for look in styles.values()), *extra]
    columns = len(handles) if len(handles) <= 7 else 5
    figure.legend(handles=handles, loc="outside lower center", ncols=columns, columnspacing=1)


def say(axes: Axes, text: str) -> None:
    axes.text(0.5, 0.5, text, transform=axes.transAxes, ha="center", va="center", color="0.4")


def band(axes: Axes, rows: pd.DataFrame, x: str, y: str, look: dict[str, Any]) -> None:
    """A line with its interval as a band."""
    axes.plot(rows[x], rows[y], **look)
    low, high = rows[f"{y}_low"], rows[f"{y}_high"]
    axes.fill_between(rows[x], low, high, color=look["color"], alpha=0.08, linewidth=0)


def bars(rows: pd.DataFrame, value: str) -> list[list[float]]:
    """The lengths of the two error bars."""
    return [list((rows[value] - rows[f"{value}_{end}"]).abs().fillna(0)) for end in ("low", "high")]


def plain_log(axes: Axes, which: str, values: pd.Series) -> None:
    """A log axis with plain numbers, fitted to the values rather than to their intervals."""
    values = values[values > 0]
    if values.empty:
        return
    low, high = values.min() / 1.15, values.max() * 1.15
    axes.set(**{f"{which}scale": "log", f"{which}lim": (low, high)})
    axis = axes.xaxis if which == "x" else axes.yaxis
    steps = (1,) if high > 300 * low else (1, 2, 5) if high > 6 * low else (1, 1.5, 2, 3, 5, 7)
    axis.set_major_locator(LogLocator(subs=steps))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())
    axis.set_minor_locator(LogLocator(subs=(1,)))


def log_if_wide(axes: Axes, which: str, values: pd.Series, ratio: float = 12) -> None:
    """Keep one wild method, such as an indefinite DRIG, from flattening the others."""
    if values.max() > ratio * values.min():
        plain_log(axes, which, values)
