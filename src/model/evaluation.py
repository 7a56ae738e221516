"""How a model fares on a labelled screen, perturbation by perturbation."""

from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from ..analyses.comparisons import REGIME_LOOKS
from ..analyses.shared.drawing import canvas, legend, plain_log, say
from ..analyses.shared.words import KIND_TITLES, REGIME_TITLES
from ..report.figures import styled
from ..settings.config import Figures
from ..settings.study import Splitting
from ..shifts.grouped_cells import GroupedCells
from ..shifts.linalg import Array
from ..shifts.overlap import hotelling_p_value, overlap
from ..study.split import REGIMES, regimes
from .recipe import LabelledCells, Predictor

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

LOOKS: dict[str, Any] = REGIME_LOOKS | {
    "no_shift": {"color": "0.5", "marker": "."},
    "no_span": {"color": "0.2", "marker": "x"},
}
BOUND: dict[str, Any] = {"color": "black", "ls": "--", "linewidth": 0.8, "label": "bound"}
EQUAL: dict[str, Any] = {"color": "0.7", "linewidth": 0.8, "label": "equal errors"}


class Evaluation(pd.DataFrame):  # type: ignore[misc]
    """A DataFrame with a row for each perturbation, which is shown under `about_controls`.

    Attributes
    ----------
    control_distance : float
        How far the screen's controls lie from the training controls: the root mean square over
        the predictors, in standard deviations of the latter.
    about_controls : str
        The same as a sentence.
    """

    _metadata: ClassVar = ["control_distance", "about_controls"]

    def __repr__(self) -> str:
        return f"{self.about_controls}\n{super().__repr__()}"

    def _repr_html_(self) -> str:
        return f"<p>{self.about_controls}</p>{super()._repr_html_()}"

    def figure(self) -> "Figure":
        """Each perturbation's error beside the control mean's, and the model's bounds."""
        with styled(Figures().font_size):
            figure, grid = canvas(1, 2, 3.8, "")
            for axes, (kind, title) in zip(grid[0], KIND_TITLES.items(), strict=True):
                _draw_kind(axes, self[self["kind"] == kind].dropna(subset="mse"), title)
            styles = {
                regime: LOOKS[regime] | {"ls": "none", "label": REGIME_TITLES[regime]}
                for regime in REGIMES
                if regime in set(self["regime"])
            }
            legend(figure, styles | {"bound": BOUND, "equal": EQUAL})
            figure.draw_without_rendering()
        return figure


def _draw_kind(axes: "Axes", rows: pd.DataFrame, title: str) -> None:
    axes.set(title=title, xlabel="Control mean's error", ylabel="Model's error")
    if rows.empty:
        say(axes, "no errors")
        return
    for regime, points in rows.groupby("regime"):
        axes.plot(points["control_mean_mse"], points["mse"], ls="none", **LOOKS[regime])
    for which in "xy":
        plain_log(axes, which, rows[["mse", "control_mean_mse", "bound"]].stack().dropna())
    axes.plot(axes.get_xlim(), axes.get_xlim(), zorder=0, **EQUAL)
    if np.isnan(bound := rows["bound"].iloc[0]):
        axes.set_title(f"{title}: too few in training for a bound")
    else:
        axes.axhline(bound, **BOUND)
        axes.set_title(f"{title}: {(rows['mse'] <= bound).sum()} of {len(rows)} covered")


def control_distance(predictor: Predictor, controls: Array) -> Array:
    """The new controls' mean less that in training, in the latter's standard deviations (d + 1)."""
    spread = np.sqrt(np.diag(predictor.controls.second))
    return np.asarray((controls.mean(0) - predictor.centre) / np.where(spread > 0, spread, np.inf))


def by_perturbation(predictor: Predictor, cells: LabelledCells, centre: bool) -> pd.DataFrame:
    """Each perturbation's kind, regime and errors.

    Shifts are from the screen's own controls. Its overlap alone decides a regime, since a label of
    another screen need not be the perturbation trained on.
    """
    present = np.flatnonzero(cells.sizes)
    values = cells.values[np.argsort(cells.codes, kind="stable")]
    own_centre = values[: cells.sizes[0]].mean(0)
    grouped = GroupedCells(values - own_centre, cells.sizes[present])
    x = grouped.without_target()
    share, rule = overlap(predictor.span, x.mean[1:]), Splitting()
    shifted = hotelling_p_value(x.reference, x[1:]) < rule.shift_alpha
    regime = regimes(share >= rule.overlap_threshold, shifted, predictor.span.rank)
    if centre:
        values = grouped.cells + predictor.centre

    def mean_squares(residuals: Array) -> Array:
        return np.asarray(np.add.reduceat(residuals**2, grouped.starts) / grouped.n)[1:]

    labels = cells.labels.iloc[present[1:]]
    return pd.DataFrame(
        {
            "perturbation": labels["name"].to_numpy(),
            "kind": np.where(labels["own"], "predictor", "other"),
            "regime": np.take(REGIMES, regime),
            "overlap": share,
            "n_cells": grouped.sizes[1:],
            "mse": mean_squares(values[:, -1] - predictor.predict(values[:, :-1])),
            "control_mean_mse": mean_squares(values[:, -1] - predictor.centre[-1]),
        }
    )
