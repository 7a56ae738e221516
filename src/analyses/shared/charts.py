"""Charts that several analyses draw from a table: lines with intervals, and heat maps."""

from collections.abc import Sequence, Sized
from typing import Any

import numpy as np
import pandas as pd

from ...methods.registry import ConfiguredMethod
from ...shifts.linalg import Array
from ...study.split import MAIN_REGIMES
from .drawing import (
    FIGURE_WIDTH,
    Axes,
    Figure,
    PlotStyles,
    annotate_empty,
    make_figure,
    use_log_if_wide,
)
from .measurements import rows_where
from .styles import assign_styles
from .words import KIND_TITLES, group_title

RELATIVE_LABEL = "Error / control mean's"
MAX_OVERSHOOT = 1.5  # how many times the other methods' largest value a driven-up one may show

# By each panel's title, the values that its rows have. Panels fill two columns, row by row.
Panels = dict[str, dict[str, str]]


def list_panels(regimes: Sequence[str]) -> Panels:
    """Return a row of panels for each of the regimes, with a column for each kind of shift."""
    return {group_title(k, r): {"kind": k, "regime": r} for r in regimes for k in KIND_TITLES}


MAIN_PANELS = list_panels(MAIN_REGIMES)


def mark_driven_up(table: pd.DataFrame, methods: Sequence[ConfiguredMethod]) -> pd.DataFrame:
    """Return the table with a column `driven_up`, which is true in the rows of DRIG.

    Its loss can lack a minimum, and such an indefinite fit can have an error of any size.
    """
    names = [method.name for method in methods if method.method == "drig"]
    return table.assign(driven_up=table["method"].isin(names))


def select_on_scale(rows: pd.DataFrame, value: str) -> pd.DataFrame:
    """Return the rows that may set an axis, so that one huge `value` does not squeeze the others.

    These are all but the rows that `mark_driven_up` marked and that lie far above all the others.
    """
    marked = rows["driven_up"].astype(bool)
    return rows[~(marked & (rows[value] > MAX_OVERSHOOT * rows[value][~marked].max()))]


def note_off_scale(styles: PlotStyles, rows: pd.DataFrame, value: str) -> PlotStyles:
    """Return the styles for a legend that says which methods have rows above the frame."""
    shown = select_on_scale(rows, value)["method"].value_counts()
    beyond = rows["method"].value_counts().sub(shown, fill_value=0) > 0
    return {
        name: style | {"label": f"{style['label']} (off the scale)"} if beyond.get(name) else style
        for name, style in styles.items()
    }


def draw_band(axes: Axes, rows: pd.DataFrame, x: str, y: str, style: dict[str, Any]) -> None:
    """Draw the column `y` against `x` as a line, shaded from `<y>_low` to `<y>_high`."""
    axes.plot(rows[x], rows[y], **style)
    low, high = rows[f"{y}_low"], rows[f"{y}_high"]
    axes.fill_between(rows[x], low, high, color=style["color"], alpha=0.08, linewidth=0)


def measure_bars(rows: pd.DataFrame, value: str) -> list[list[float]]:
    """Return the lengths of the error bars from `value` to `<value>_low` and to `<value>_high`.

    The result has the form that Matplotlib's `errorbar` takes. A missing end gives a length of 0.
    """
    return [list((rows[value] - rows[f"{value}_{end}"]).abs().fillna(0)) for end in ("low", "high")]


def draw_relative_errors(
    axes: Axes, table: pd.DataFrame, x: str, step: float, styles: PlotStyles
) -> None:
    """Plot each method's `relative_mse` against the column `x`, as points with intervals.

    `step` is the distance between neighbouring values of `x`. A method's line is broken where a
    value is missing, and methods are set slightly apart so that their intervals do not overlap.
    """
    values = select_on_scale(table, "relative_mse")["relative_mse"].dropna()
    if values.empty:
        annotate_empty(axes, "no shifts")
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


def draw_rank_heat_maps(
    table: pd.DataFrame, methods: Sequence[ConfiguredMethod], mark: str
) -> Figure:
    """Return a figure with a heat map of the methods' mean ranks for each kind and regime.

    Each heat map has a column for each method, and a row for each text in the table's column `row`.
    """
    names = list(dict.fromkeys(table["row"]))
    styles = assign_styles(methods)
    height = 1.9 + 0.42 * sum(1 + 0.6 * name.count("\n") for name in names)
    width = max(FIGURE_WIDTH, 2.2 + 0.62 * len(styles))
    figure, grid = make_figure(2, 2, height, mark, width)
    for axes, (title, where) in zip(grid.flat, MAIN_PANELS.items(), strict=True):
        values = rows_where(table, **where).pivot(index="row", columns="method", values="rank")
        ranks = values.astype(float).reindex(index=names, columns=list(styles))
        if ranks.empty:
            axes.set(xticks=[], yticks=[])
            annotate_empty(axes, "not run")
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
    """Return the positions of the centres of a heat map's rows or columns, one for each label."""
    return np.arange(len(labels)) + 0.5


def draw_heat_map(axes: Axes, shades: pd.DataFrame, texts: Any, size: str = "medium") -> None:
    """Draw a grid of `texts` on cells that are coloured by `shades`, from 0 (light) to 1 (dark).

    A cell whose shade is NaN stays blank.
    """
    values = shades.to_numpy(float)
    # The darkest third of the colours stays unused, so that black is legible.
    axes.pcolormesh(values, cmap="Oranges", vmin=0, vmax=1.6, linewidths=1, edgecolor="white")
    style = {"size": size, "color": "black", "ha": "center", "va": "center", "in_layout": False}
    for (row, column), text in np.ndenumerate(np.asarray(texts)):
        if not np.isnan(values[row, column]):
            axes.text(column + 0.5, row + 0.5, text, **style)  # type: ignore[arg-type]
    axes.set(xlim=(0, values.shape[1]), ylim=(len(values), 0), xticks=[], yticks=[])
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
