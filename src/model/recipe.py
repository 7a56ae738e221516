"""The statistical method of a model: a base regression, behind the gate of gated Rob-ID.

The base is fitted on all cells whose predictors were left alone. The controls and the own
perturbations give the gate. docs/model.md has the formula, under "The recipe".
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from ..methods.least_squares import least_squares
from ..methods.registry import ConfiguredMethod
from ..methods.rob_id_gate import METHOD, build_gate
from ..methods.user_code import load_user_code
from ..shifts.linalg import Array
from ..shifts.moments import Moments, centre_of, environment_moments
from ..shifts.span import Span
from ..shifts.training import Training
from .field_types import AboveZero, IntFromZero, SavedFloat, SavedMatrix, SavedVector, saved_as


@dataclass(frozen=True)
class LabelledCells:
    """Cells with their predictors, their response and their perturbation labels.

    `values` has the shape (cells, d + 1), with the response last. `codes` has each cell's row of
    `labels`, in which row 0 is the controls. The columns of `labels` are:
    - `name`, the label itself.
    - `pooled`, the name that it shares with the other environments of its perturbation.
    - `aims`, the ids of its perturbed genes, with "" for a gene that is not measured.
    - `own`, whether all of its perturbed genes are predictors.
    """

    values: Array
    codes: Array
    labels: pd.DataFrame

    @classmethod
    def from_values(
        cls, values: Array, codes: Array, labels: pd.DataFrame, predictors: Collection[str]
    ) -> "LabelledCells":
        """Return the cells without any NaN, with `own` set for the `predictors` of these ids."""
        kept = ~np.isnan(values).any(axis=1)
        labels = labels.assign(own=find_own_labels(labels, predictors))
        return cls(values[kept], codes[kept], labels)

    def select(self, labels: Array) -> "LabelledCells":
        """Return the cells whose label is true in the mask `labels`."""
        kept = labels[self.codes]
        return LabelledCells(self.values.compress(kept, axis=0), self.codes[kept], self.labels)

    @property
    def sizes(self) -> Array:
        """The number of cells of each label."""
        return np.bincount(self.codes, minlength=len(self.labels))

    @property
    def own_labels(self) -> Array:
        """The numbers of the labels that perturb only predictors, and have cells."""
        return np.flatnonzero(self.labels["own"].to_numpy() & (self.sizes > 0))

    def split_own_cells(self) -> list[Array]:
        """Return the values of the controls, and then those of each perturbation of predictors."""
        return [self.values[self.codes == label] for label in (0, *self.own_labels)]

    def make_own_training(self) -> Training:
        """Return the moments and the span of the controls and the perturbations of predictors."""
        return Training.of(environment_moments(self.split_own_cells()))


def find_own_labels(labels: pd.DataFrame, predictors: Collection[str]) -> Array:
    """Return the mask of the labels whose perturbed genes are all among the `predictors`' ids."""
    ids = set(predictors)
    return np.array([bool(aims) and ids.issuperset(aims) for aims in labels["aims"]])


@dataclass(frozen=True)
class Linear:
    """A fitted linear regression, with a coefficient for each predictor and an intercept."""

    coef: SavedVector
    intercept: SavedFloat

    @classmethod
    def fit(cls, values: Array) -> "Linear":
        """Regress the last column of `values` on the others, by least squares with an intercept."""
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
    """The fitted function from the predictors' values to the response.

    Attributes:
    - `centre` is the controls' mean, with the response last, and `controls` their moments about it.
    - `shifts` (K, d) has the mean shift of each own perturbation, and `span` is their span.
    - `base` is the fitted regression for cells whose predictors were left alone.
    - `spread` and `df` are the gate's settings, kept so that a later default changes no prediction.
      Its carry-over is always 0.
    """

    centre: SavedVector
    controls: Annotated[Moments, saved_as(_SavedMoments, lambda saved: Moments(**dict(saved)))]
    shifts: SavedMatrix
    span: Annotated[Span, saved_as(_SavedSpan, lambda saved: Span(**dict(saved)))]
    base: Annotated[Any, saved_as(Linear, lambda linear: linear)]
    spread: AboveZero
    df: AboveZero

    @classmethod
    def fit(cls, cells: LabelledCells, base: Any = None, seed: int = 0) -> "Predictor":
        """Fit the gate on the controls and own perturbations, and the base on all but the latter.

        `base` is a regressor to clone and seed, or None for least squares.
        """
        training = cells.make_own_training()
        rows = cells.select(~cells.labels["own"].to_numpy()).values
        if base is None:
            fitted = Linear.fit(rows)
        else:
            code = load_user_code(ConfiguredMethod("base", code=base)).code
            fitted = code.fitted({}, rows[:, :-1], rows[:, -1], {}, np.random.default_rng(seed))
        centre = centre_of(cells.values[cells.codes == 0])
        controls = training.moments.reference
        shifts = training.moments.mean[1:, :-1]
        return cls(centre, controls, shifts, training.span, fitted, METHOD["spread"], METHOD["df"])

    def predict(self, x: Array) -> Array:
        """Return the predictions for rows (n, d) on the training scale. A row with NaN gets NaN."""
        gate = build_gate(
            self.controls.second, self.shifts, self.span, self.spread, self.df, carry_over=0
        )
        centre, known = self.centre[:-1], ~np.isnan(x).any(axis=1)
        predictions = np.full(len(x), np.nan)
        if not known.any():
            return predictions
        x = x[known] - centre
        if isinstance(self.base, Linear):  # it can take the place of OLS in the gate's fast formula
            gate = replace(gate, ols=self.base.coef, miss=gate.miss + gate.ols - self.base.coef)
            predictions[known] = self.base.predict(centre) + gate.predict(x)[0]
        else:
            predictions[known] = gate.predict_with_base(
                lambda rows: np.ravel(self.base.predict(rows + centre)), x
            )
        return predictions
