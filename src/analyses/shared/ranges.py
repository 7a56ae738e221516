"""The figure in which each method has a line, and its values are points with ranges on that line.

Ranks, ratios, worst-case errors and the errors of single targets are all drawn this way.
"""

from collections.abc import Callable, Mapping
from textwrap import fill
from typing import Any

import pandas as pd

from .charts import MAIN_PANELS, Panels, measure_bars, select_on_scale
from .drawing import (
    BEHIND_LABEL,
    FIGURE_WIDTH,
    Axes,
    Figure,
    PlotStyles,
    annotate_empty,
    make_figure,
    room_for_labels,
    set_log_axis,
)
from .measurements import rows_where
from .words import format_number

NO_RATIOS = "nothing to compare"
MAX_XLABEL_LINE = 42  # characters, which fit below one panel


def draw_ranges(
    table: pd.DataFrame,
    value: str,
    labels: Mapping[str, str],
    style_by: str,
    styles: PlotStyles,
    finish_panel: Callable[[Axes, pd.DataFrame], None],
    mark: str,
    xlabel: str = "",
    panels: Panels = MAIN_PANELS,
    if_empty: str = "no shifts",
    with_ranges: bool = True,
) -> Figure:
    """Draw each row's `value` as a point on its method's line, and return the figure.

    A point's range runs from the column `<value>_low` to `<value>_high`, unless `with_ranges` is
    off. `labels` has the label of each method to show, by its name, from the top line down. The
    column `style_by` picks each row's style from `styles`. Points that share a line are spread
    over its height, in the order of the `styles`.

    `finish_panel` gets the axes and the rows of each panel that has any, to set up its x axis. The
    other panels show the text `if_empty`. `mark` is printed at the top left. An arrow at the right
    edge gives the largest value of a line that has any beyond it.
    """
    lines = {name: line for line, name in enumerate(labels)}
    table = table[table["method"].isin(list(labels))].dropna(subset=value)
    order = {key: position for position, key in enumerate(styles)}
    table = table.sort_values(style_by, key=lambda keys: keys.map(order), kind="stable")
    line_height = 0.2 if style_by == "method" else 0.18 + 0.04 * len(styles)  # in inches
    panel_rows = len(panels) // 2
    height = 0.8 + panel_rows * (0.45 + line_height * len(labels))
    width = FIGURE_WIDTH + room_for_labels(labels.values())
    figure, grid = make_figure(panel_rows, 2, height, mark, width, sharey=True)
    for axes, (title, where) in zip(grid.flat, panels.items(), strict=True):
        axes.set_title(title)
        if (rows := rows_where(table, **where)).empty:
            axes.set_xticks([])
            annotate_empty(axes, if_empty)
            continue
        for line in range(0, len(labels), 2):
            axes.axhspan(line - 0.5, line + 0.5, color="0.95", linewidth=0, zorder=0)
        rows = rows.assign(y=rows["method"].map(lines) + spread_over_line(rows, "method"))
        for key, points in rows.groupby(style_by, sort=False):
            lengths = measure_bars(points, value) if with_ranges else None
            x, y = points[[value, "y"]].to_numpy(float).T
            axes.errorbar(x, y, xerr=lengths, **styles[key] | {"ls": "none"})
        finish_panel(axes, rows)
        _point_beyond_frame(axes, rows, value)
    for axes in grid[-1]:
        axes.set_xlabel(fill(xlabel, MAX_XLABEL_LINE))
    grid[0, 0].set_yticks(range(len(labels)), list(labels.values()))
    grid[0, 0].set_ylim(max(len(labels), 1) - 0.5, -0.5)
    return figure


def _point_beyond_frame(axes: Axes, rows: pd.DataFrame, value: str) -> None:
    """Write the largest value and an arrow at the right edge, on each line with values past it."""
    beyond = rows[rows[value] > axes.get_xlim()[1]].groupby("method")
    place: dict[str, Any] = {"transform": axes.get_yaxis_transform(), "ha": "right", "va": "center"}
    for y, largest in beyond.agg({"y": "mean", value: "max"}).to_numpy():
        axes.text(1, y, f"{format_number(largest)} →", size="small", bbox=BEHIND_LABEL, **place)


def spread_over_line(rows: pd.DataFrame, column: str) -> pd.Series:
    """Return each row's offset from the middle of the line that its value in `column` has.

    The rows of one line are spread evenly between −0.4 and 0.4, so that they do not overlap.
    """
    on_line = rows.groupby(column)[column]
    return 0.8 * ((on_line.cumcount() + 0.5) / on_line.transform("size") - 0.5)


def set_ratio_axis(axes: Axes, rows: pd.DataFrame, ratio: str, reach: float) -> None:
    """Give a panel a log axis for the column `ratio`, with a vertical line at 1.

    The axis holds 1 and every ratio that `select_on_scale` keeps. An interval is cut off at `reach`
    times beyond these, so that a very wide one does not squeeze all points together.
    """
    rows = select_on_scale(rows, ratio)
    axes.axvline(1, color="0.4", linewidth=0.8, zorder=1)
    low, high = min(rows[ratio].min(), 1), max(rows[ratio].max(), 1)
    rows = rows[~rows["driven_up"].astype(bool)]  # their intervals are far wider than the others'
    ends = pd.concat([rows[f"{ratio}_low"], rows[f"{ratio}_high"]]).clip(low / reach, high * reach)
    set_log_axis(axes, "x", pd.Series([*ends, low, high]))
