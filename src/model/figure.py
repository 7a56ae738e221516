"""The figure of an evaluation: mean shifts on the left, and errors on the right."""

from typing import Any

import numpy as np
import pandas as pd

from ..analyses.shared.drawing import Axes, Figure, Looks, canvas, legend, plain_log, say
from ..report.figures import styled
from ..screens.read.symbols import spelt_out
from ..settings.config import Figures
from .summary import describe_coverage

MAX_HITS_IN_FIGURE = 20
OTHER_GREY, PREDICTOR_BLUE, HIT_ORANGE = "0.55", "#0072B2", "#D55E00"
POINT_STYLES: Looks = {
    "other": {"color": OTHER_GREY, "marker": "o", "label": "other perturbation"},
    "predictor": {"color": PREDICTOR_BLUE, "marker": "s", "label": "of a predictor"},
    "hit": {"color": HIT_ORANGE, "marker": "D", "label": "hit"},
}
BOUND_STYLES: Looks = {  # in the colour of their points; the dashes differ, since two may coincide
    "other": {"color": OTHER_GREY, "ls": "--", "label": "bound for others"},
    "predictor": {"color": PREDICTOR_BLUE, "ls": "-.", "label": "bound for predictors"},
    "hit": {"color": HIT_ORANGE, "ls": ":", "zorder": 3, "label": "bound for hits"},
}
DIAGONAL_STYLE: dict[str, Any] = {"color": "0.7", "linewidth": 0.8, "label": "equal"}
# The room that a name takes, as shares of the axes.
LETTER_WIDTH = 0.022
LINE_HEIGHT = 0.045


def draw_evaluation(evaluation: pd.DataFrame, target: str) -> Figure:
    """Return the figure of an evaluation, with mean shifts on the left and errors on the right."""
    rows = evaluation.dropna(subset="mse")
    rows = rows.assign(group=rows["kind"].mask(rows["hit"], "hit"))
    with styled(Figures().font_size):
        figure, [[shifts, errors]] = canvas(1, 2, 4, "")
        shifts.set(xlabel="Observed", ylabel="Predicted")
        shifts.set_title(f"Mean shift of {target}", parse_math=False)
        errors.set(xlabel="Control mean's error", ylabel="Model's error")
        if rows.empty:
            say(shifts, "not measured")
            say(errors, "no errors")
        else:
            _draw_shifts(shifts, rows)
            _draw_errors(errors, rows)
        present = set(rows["group"])
        shown = {g: style | {"ls": "none"} for g, style in POINT_STYLES.items() if g in present}
        bounds = {f"{group} bound": BOUND_STYLES[group] for group in _find_bounds(rows)}
        legend(figure, shown | bounds | {"equal": DIAGONAL_STYLE}, columns=4)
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
    places = (hits[["shift", "predicted_shift"]].to_numpy() - limits[0]) / np.ptp(limits)
    taken = [(x, y, LETTER_WIDTH) for x, y in places]
    for hit, (x, y) in zip(hits.itertuples(), places, strict=True):
        taken.append(_find_free_place(x, y, LETTER_WIDTH * len(spelt_out(hit.perturbation)), taken))
        axes.annotate(
            spelt_out(hit.perturbation),
            (hit.shift, hit.predicted_shift),
            taken[-1][:2],
            textcoords="axes fraction",
            ha="center",
            va="center",
            fontsize="small",
            parse_math=False,
            arrowprops={"arrowstyle": "-", "color": "0.6", "linewidth": 0.5, "shrinkA": 0},
        )


def _find_free_place(
    x: float, y: float, width: float, taken: list[tuple[float, float, float]]
) -> tuple[float, float, float]:
    """Return (x, y, width) for a label, as near above or below the point (x, y) as there is room.

    `taken` has the same three numbers for the points and labels to avoid. All are fractions of the
    axes, and x and y give the middle.
    """
    x = float(np.clip(x, width / 2, 1 - width / 2))
    beside = [
        other_y for other_x, other_y, other in taken if abs(x - other_x) < (width + other) / 2
    ]
    heights = sorted(np.arange(LINE_HEIGHT, 1, LINE_HEIGHT / 2), key=lambda h: abs(h - y))
    free = (h for h in heights if all(abs(h - other_y) >= LINE_HEIGHT for other_y in beside))
    return x, float(next(free, y)), width


def _draw_errors(axes: Axes, rows: pd.DataFrame) -> None:
    """Plot the model's errors against the control mean's on log axes, and draw the bounds."""
    for which in "xy":
        plain_log(axes, which, rows[["mse", "control_mean_mse", "bound"]].stack().dropna())
    _draw_points(axes, rows, "control_mean_mse", "mse")
    for group, bound in _find_bounds(rows).items():
        axes.axhline(bound, **BOUND_STYLES[group])
    axes.set_title("\n".join(describe_coverage(rows)), fontsize="medium")


def _find_bounds(rows: pd.DataFrame) -> dict[str, float]:
    """Return the bound of each group of points that has one."""
    return dict(rows.groupby("group")["bound"].first().dropna())
