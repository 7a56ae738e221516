"""The recipe: a base from all cells whose predictors were left alone, behind the gate."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from ..methods.least_squares import least_squares
from ..methods.registry import ConfiguredMethod
from ..methods.rob_id_gate import METHOD, gate_of
from ..methods.user_code import loaded
from ..shifts.linalg import Array
from ..shifts.moments import Moments, centre_of, environment_moments
from ..shifts.span import Span
from ..shifts.training import Training
from .field_types import AboveZero, IntFromZero, SavedFloat, SavedMatrix, SavedVector, saved_as


@dataclass(frozen=True)
class LabelledCells:
    """`values` (cells, d + 1) has the response last, and `codes` each cell's row of `labels`.

    Label 0 is the controls. `labels` has a `name`, the `pooled` name that siblings share, the ids
    that it `aims` at ("" for an unmeasured gene), and whether it is `own`: aims only at predictors.
    """

    values: Array
    codes: Array
    labels: pd.DataFrame

    @classmethod
    def from_values(
        cls, values: Array, codes: Array, labels: pd.DataFrame, predictors: Collection[str]
    ) -> "LabelledCells":
        """Without the cells that lack a value. `predictors` are ids."""
        kept = ~np.isnan(values).any(axis=1)
        return cls(
            values[kept], codes[kept], labels.assign(own=find_own_labels(labels, predictors))
        )

    def select(self, labels: Array) -> "LabelledCells":
        """The cells of the labels in this mask."""
        kept = labels[self.codes]
        return LabelledCells(self.values[kept], self.codes[kept], self.labels)

    @property
    def sizes(self) -> Array:
        """The number of cells of each label."""
        return np.bincount(self.codes, minlength=len(self.labels))

    @property
    def own_labels(self) -> Array:
        """The own labels that have cells."""
        return np.flatnonzero(self.labels["own"].to_numpy() & (self.sizes > 0))

    def split_own_cells(self) -> list[Array]:
        """The values of the controls, and of each own perturbation."""
        return [self.values[self.codes == label] for label in (0, *self.own_labels)]

    def make_own_training(self) -> Training:
        """The controls and the own perturbations, with their span."""
        return Training.of(environment_moments(self.split_own_cells()))


def find_own_labels(labels: pd.DataFrame, predictors: Collection[str]) -> Array:
    """The mask of the labels that aim only at genes with these ids."""
    return np.array([bool(aims) and set(aims) <= set(predictors) for aims in labels["aims"]])


@dataclass(frozen=True)
class Linear:
    """A linear prediction."""

    coef: SavedVector
    intercept: SavedFloat

    @classmethod
    def fit(cls, values: Array) -> "Linear":
        """Least squares with an intercept, for the last column on the others."""
        centre = centre_of(values)
        coef = least_squares(Moments.of(values - centre).second).coef
        return cls(coef, float(centre[-1] - centre[:-1] @ coef))

    def predict(self, x: Array) -> Array:
        return np.asarray(self.intercept + x @ self.coef)


class _SavedMoments(BaseModel, extra="forbid"):
    """The limits of `Moments` in a saved model, where they are those of one environment."""

    n: Annotated[Array, saved_as(AboveZero, np.array)]
    mean: SavedVector
    second: SavedMatrix


class _SavedSpan(BaseModel, extra="forbid"):
    """The limits of a `Span` in a saved model, where it is one span and not a batch of them."""

    frame: SavedMatrix
    rank: Annotated[Array, saved_as(IntFromZero, np.array)]
    identified: SavedVector


@dataclass(frozen=True)
class Predictor:
    """The controls' mean `centre` and their moments about it, the own perturbations' mean `shifts`
    (K, d) with their `span`, and the fitted `base`."""

    centre: SavedVector
    controls: Annotated[Moments, saved_as(_SavedMoments, lambda saved: Moments(**dict(saved)))]
    shifts: SavedMatrix
    span: Annotated[Span, saved_as(_SavedSpan, lambda saved: Span(**dict(saved)))]
    base: Annotated[Any, saved_as(Linear, lambda linear: linear)]
    spread: AboveZero
    df: AboveZero

    @classmethod
    def fit(cls, cells: LabelledCells, base: Any = None, seed: int = 0) -> "Predictor":
        """`base` is a regressor to clone, or None for least squares."""
        training, rows = (
            cells.make_own_training(),
            cells.select(~cells.labels["own"].to_numpy()).values,
        )
        if base is None:
            fitted = Linear.fit(rows)
        else:
            code = loaded(ConfiguredMethod("base", code=base)).code
            fitted = code.fitted({}, rows[:, :-1], rows[:, -1], {}, np.random.default_rng(seed))
        centre = centre_of(cells.values[cells.codes == 0])
        controls = training.moments.reference
        shifts = training.moments.mean[1:, :-1]
        return cls(centre, controls, shifts, training.span, fitted, METHOD["spread"], METHOD["df"])

    def predict(self, x: Array) -> Array:
        """The predictions for rows (n, d) on the training scale. A row with NaN gets NaN."""
        gate = gate_of(self.controls.second, self.shifts, self.span, self.spread, self.df)
        centre, known = self.centre[:-1], ~np.isnan(x).any(axis=1)
        predictions = np.full(len(x), np.nan)
        if known.any():
            predictions[known] = gate.predict_by(
                lambda rows: np.ravel(self.base.predict(rows + centre)), x[known] - centre
            )
        return predictions
