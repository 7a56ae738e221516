"""The figure of an evaluation: mean shifts on the left, and errors on the right."""

from typing import Any

import numpy as np
import pandas as pd

from ..analyses.shared.drawing import (
    Axes,
    Figure,
    PlotStyles,
    add_legend,
    annotate_empty,
    label_points,
    make_figure,
    set_log_axis,
)
from ..report.figures import use_style
from ..screens.read.symbols import spell_out_ids
from ..settings.config import Figures
from .summary import describe_coverage

MAX_HITS_IN_FIGURE = 20
OTHER_GREY, PREDICTOR_BLUE, HIT_ORANGE = "0.55", "#0072B2", "#D55E00"
POINT_STYLES: PlotStyles = {
    "other": {"color": OTHER_GREY, "marker": "o", "label": "other perturbation"},
    "predictor": {"color": PREDICTOR_BLUE, "marker": "s", "label": "perturbation of a predictor"},
    "hit": {"color": HIT_ORANGE, "marker": "D", "label": "hit"},
}
# The bounds have the colour of their points. The dashes differ, since two bounds may coincide.
BOUND_STYLES: PlotStyles = {
    "other": {"color": OTHER_GREY, "ls": "--", "label": "bound for others"},
    "predictor": {"color": PREDICTOR_BLUE, "ls": "-.", "label": "bound for predictors"},
    "hit": {"color": HIT_ORANGE, "ls": ":", "zorder": 3, "label": "bound for hits"},
}
DIAGONAL_STYLE: dict[str, Any] = {"color": "0.7", "linewidth": 0.8, "label": "equal"}


def draw_evaluation(evaluation: pd.DataFrame, target: str) -> Figure:
    """Return the figure of an evaluation, with mean shifts on the left and errors on the right."""
    rows = evaluation.dropna(subset="mse")
    rows = rows.assign(group=rows["kind"].mask(rows["hit"], "hit"))
    with use_style(Figures().font_size):
        figure, [[shifts, errors]] = make_figure(1, 2, 4, "")
        shifts.set(xlabel="Observed", ylabel="Predicted")
        shifts.set_title(f"Mean change of {target}", parse_math=False)
        errors.set(xlabel="Control mean's error", ylabel="Model's error")
        if rows.empty:
            annotate_empty(shifts, "not measured")
            annotate_empty(errors, "no errors")
        else:
            _draw_shifts(shifts, rows)
            _draw_errors(errors, rows)
        present = set(rows["group"])
        shown = {g: style | {"ls": "none"} for g, style in POINT_STYLES.items() if g in present}
        bounds = {f"{group} bound": BOUND_STYLES[group] for group in _find_bounds(rows)}
        add_legend(figure, shown | bounds | {"equal": DIAGONAL_STYLE}, columns=4)
        figure.draw_without_rendering()
    return figure


def _draw_points(axes: Axes, rows: pd.DataFrame, x: str, y: str) -> None:
    """Plot column `y` against column `x`, with a marker for each group, and draw the diagonal."""
    for group, look in POINT_STYLES.items():
        points = rows[rows["group"] == group]
        axes.plot(points[x], points[y], ls="none", **look)
    axes.plot(axes.get_xlim(), axes.get_xlim(), zorder=0, **DIAGONAL_STYLE)


def _draw_shifts(axes: Axes, rows: pd.DataFrame) -> None:
    """Plot the predicted mean shifts against the observed ones, and name the strongest hits."""
    values = np.append(rows[["shift", "predicted_shift"]], 0)
    margin = 0.12 * np.ptp(values) or 1
    limits = (values.min() - margin, values.max() + margin)
    axes.set(xlim=limits, ylim=limits)
    _draw_points(axes, rows, "shift", "predicted_shift")
    hits = rows[rows["hit"]].sort_values("shift", key=abs, ascending=False).head(MAX_HITS_IN_FIGURE)
    names = list(hits["perturbation"].map(spell_out_ids))
    label_points(axes, hits[["shift", "predicted_shift"]].to_numpy(), names)


def _draw_errors(axes: Axes, rows: pd.DataFrame) -> None:
    """Plot the model's errors against the control mean's on log axes, and draw the bounds."""
    for which in "xy":
        set_log_axis(axes, which, rows[["mse", "control_mean_mse", "bound"]].stack().dropna())
    _draw_points(axes, rows, "control_mean_mse", "mse")
    for group, bound in _find_bounds(rows).items():
        axes.axhline(bound, **BOUND_STYLES[group])
    axes.set_title("\n".join(describe_coverage(rows)), fontsize="medium")


def _find_bounds(rows: pd.DataFrame) -> dict[str, float]:
    """Return the bound of each group of points that has one."""
    return dict(rows.groupby("group")["bound"].first().dropna())
