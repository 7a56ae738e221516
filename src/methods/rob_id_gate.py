"""Gated Rob-ID, this project's own addition to the poster's methods."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from ..errors import InputError
from ..shifts.linalg import Array, Spectrum, whitening
from ..shifts.span import Span
from ..shifts.training import Training
from ..theory.checks import check_number
from . import inputs
from .environment_regressor import EnvironmentRegressor
from .gate import Components, Gate
from .registry import METHODS

METHOD = METHODS["rob_id_gate"]


def fit(training: Training, spread: float = METHOD["spread"], df: float = METHOD["df"]) -> Gate:
    """The gate for a batch (D) of draws that share their controls, or for one draw."""
    reference = training.reference.reshape(-1, training.d + 1, training.d + 1)[0]
    return gate_of(reference, training.moments.mean[..., 1:, :-1], training.span, spread, df)


def gate_of(reference: Array, mean_shifts: Array, span: Span, spread: float, df: float) -> Gate:
    """The gate from G_0, the training perturbations' mean shifts (..., K, d), and their span."""
    covariance, d = reference[:-1, :-1], len(reference) - 1
    whiten, ols = whitening(covariance)[0], Spectrum.of(covariance).solve(reference[:-1, -1])
    shifts = mean_shifts @ span.seen
    by_draw = zip(shifts.reshape(span.rank.size, shifts.shape[-2], d), span.rank.flat, strict=True)
    trained = []
    for means, rank in by_draw:
        directions = means / 2 if rank > 0 else np.empty((0, d))  # without a span, no component
        trained.append(Components.of(directions, 2, whiten))
    single = Components.of(np.diag(np.sqrt(spread * np.diag(covariance))), 0, whiten)
    return Gate(whiten, ols, span.identified.reshape(-1, d) - ols, df, single, trained)


class GatedRobID(EnvironmentRegressor):
    """Predict E[Y | x] under a mixture of shifts, with β^S for the causal coefficients.

    This is an addition of this project, and has no minimax guarantee. With C and g the XX and XY
    blocks of the reference's moments, a component with mean shift a and shift covariance M predicts

        β^Sᵀa + (x − a)ᵀ (C + M)⁻¹ (g + M β^S),

    with a weight in proportion to its prior times the multivariate t density of x, at location a
    and scale C + M. "No shift" has prior ½. The rest is shared by one component for each feature
    k, with M = `spread` · C_kk · e_k e_kᵀ, and one for each training environment, with a its mean
    shift within the span and M = aaᵀ / 4. A row's prediction depends on no other row.

    Parameters
    ----------
    spread
        The variance of a shift of one feature, in units of its own variance.
    df
        The degrees of freedom of the t densities.
    base
        A scikit-learn regressor to use in place of least squares for a row without its shift. A
        clone of it is fitted on the reference rows, as an array.
    span, span_alpha, weights, random_state
        As for `RobID`.

    Attributes
    ----------
    span_ : ndarray of shape (d, q)
        An orthonormal basis of the training shifts.
    span_by_feature_ : DataFrame
        `span_` with a row for each feature.
    identified_coef_ : ndarray of shape (d,)
        β^S, the causal coefficients inside the span.
    centre_ : ndarray of shape (d + 1,)
        The reference mean of (X, y).
    components_ : list of str
        The names of the components.
    base_ : regressor or None
        The fitted `base`.
    model_p_value_, model_statistic_ : float
        As for `RobID`.
    """

    def __init__(
        self,
        spread: float = METHOD["spread"],
        df: float = METHOD["df"],
        *,
        base: Any = None,
        span: str | ArrayLike = "mean",
        span_alpha: float = 0.01,
        weights: str = "cells",
        random_state: int | None = 0,
    ) -> None:
        self.spread = spread
        self.df = df
        self.base = base
        self.span = span
        self.span_alpha = span_alpha
        self.weights = weights
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, environment: ArrayLike | str | None = None, reference: Any = "control"
    ) -> Self:
        """Fit on rows from several environments. The arguments are those of `RobID.fit`."""
        spread, df = (
            check_number(getattr(self, name), name, most=setting.most)
            for name, setting in METHOD.settings.items()
        )
        if df == 0:
            raise InputError("df must be above 0.")
        cells, names = self._grouped(X, y, environment, reference)
        training = self._with_span(cells)
        self._gate = fit(training, spread, df)
        self.base_ = None
        if self.base is not None:
            rows = cells.reference_cells + self.centre_
            self.base_ = clone(self.base).fit(rows[:, :-1], rows[:, -1])
        trained = [f"trained on {name}" for name in names[1:]] if training.span.rank else []
        self.components_ = ["no shift", *self._features(), *trained]
        return self

    def predict(self, X: Any) -> Array:
        """The weighted mean (rows) of the components' predictions."""
        x = self._centred(X)
        if (
            base := getattr(self, "base_", None)
        ) is not None:  # an earlier release's pickle has none
            return self._gate.predict_by(lambda rows: base.predict(rows + self.centre_[:-1]), x)
        return np.asarray(self.centre_[-1] + self._gate.predict(x)[0])

    def component_weights(self, X: Any) -> pd.DataFrame:
        """For each row, how likely each of `components_` is.

        A feature's column is the chance that this gene alone was perturbed, in a way that training
        did not show.
        """
        x, rows = self._centred(X), X.obs if hasattr(type(X), "obs") else X
        weights = self._gate.weights(x).T
        return pd.DataFrame(
            weights, rows.index if isinstance(rows, pd.DataFrame) else None, self.components_
        )

    def _centred(self, X: Any) -> Array:
        check_is_fitted(self, "components_")
        x = inputs.prediction_data(self, X)
        return np.asarray((x.toarray() if hasattr(x, "toarray") else x) - self.centre_[:-1])
