"""Gated Rob-ID as an estimator."""

from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from ...errors import InputError
from ...shifts.linalg import Array
from ...theory.checks import check_number, check_number_or_auto
from ...theory.estimates import estimate_carry_over
from .. import inputs, rob_id_gate
from .base import EnvironmentRegressor


class GatedRobID(EnvironmentRegressor):
    """Predict E[Y | x] under a mixture of shifts, with an estimate β of the causal coefficients.

    This is an addition of this project, and has no minimax guarantee. With C and g the XX and XY
    blocks of the reference's moments, a component with mean shift a and shift covariance M predicts

        βᵀa + (x − a)ᵀ (C + M)⁻¹ (g + Mβ),

    with a weight in proportion to its prior times the multivariate t density of x, at location a
    and scale C + M. "No shift" has prior ½. The rest is shared by one component for each feature
    k, with M = `spread` · C_kk · e_k e_kᵀ, and one for each training environment, with a its mean
    shift within the span and M = aaᵀ / 4. A row's prediction depends on no other row.

    β is β^S inside the training span. Outside, it is `carry_over` times the coefficients of OLS on
    the reference rows.

    Parameters
    ----------
    spread
        The variance of a shift of one feature, in units of its own variance.
    df
        The degrees of freedom of the t densities.
    carry_over
        The share, from 0 to 1, of an association outside the span that is taken for causal. At 0, a
        feature has no effect until training shows one. "auto" takes the share that is causal inside
        the span, or 0 without a span.
    base
        A scikit-learn regressor to use in place of least squares for a row without its shift. A
        clone of it is fitted on the reference rows, as an array. β and the carry-over still come
        from least squares, so only a linear effect carries over to a shift.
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
    carry_over_ : float
        The carry-over that was used, whether given or estimated.
    centre_ : ndarray of shape (d + 1,)
        The reference mean of (X, y).
    components_ : list of str
        The names of the components.
    base_ : regressor or None
        The fitted `base`.
    model_p_value_, model_statistic_ : float
        As for `RobID`.
    """

    _method = "rob_id_gate"

    def __init__(
        self,
        spread: float = rob_id_gate.METHOD["spread"],
        df: float = rob_id_gate.METHOD["df"],
        *,
        carry_over: float | str = rob_id_gate.METHOD["carry_over"],
        base: Any = None,
        span: str | ArrayLike = "mean",
        span_alpha: float = 0.01,
        weights: str = "cells",
        random_state: int | None = 0,
    ) -> None:
        self.spread = spread
        self.df = df
        self.carry_over = carry_over
        self.base = base
        self.span = span
        self.span_alpha = span_alpha
        self.weights = weights
        self.random_state = random_state

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Restore a pickle. One of an earlier release has no carry-over, and perhaps no base."""
        earlier: dict[str, Any] = {"base": None, "carry_over": 0.0}
        if "components_" in state:
            earlier |= {"base_": None, "carry_over_": 0.0}
        super().__setstate__(earlier | state)

    def fit(
        self, X: Any, y: Any, environment: ArrayLike | str | None = None, reference: Any = "control"
    ) -> Self:
        """Fit on rows from several environments. The arguments are those of `RobID.fit`."""
        limits = rob_id_gate.METHOD.settings
        spread = check_number(self.spread, "spread", most=limits["spread"].most)
        given = check_number_or_auto(self.carry_over, "carry_over", most=limits["carry_over"].most)
        df = _check_df(self.df)
        cells, names = self._group_rows(X, y, environment, reference)
        training = self._fit_span(cells)
        self.carry_over_ = float(estimate_carry_over(training)) if given is None else given
        self._gate = rob_id_gate.fit(training, spread, df, self.carry_over_)
        self.base_: Any = None
        if self.base is not None:
            rows = cells.reference_cells + self.centre_
            self.base_ = clone(self.base).fit(rows[:, :-1], rows[:, -1])
        trained = [f"trained on {name}" for name in names[1:]] if training.span.rank else []
        self.components_ = ["no shift", *self._features(), *trained]
        return self

    def predict(self, X: Any) -> Array:
        """Predict y (rows), as the weighted mean of the components' predictions."""
        x = self._centre_rows(X)
        if self.base_ is not None:
            return self._gate.predict_with_base(
                lambda rows: self.base_.predict(rows + self.centre_[:-1]), x
            )
        return np.asarray(self.centre_[-1] + self._gate.predict(x)[0])

    def component_weights(self, X: Any) -> pd.DataFrame:
        """Return a data frame with the probability of each of `components_`, for each row of X.

        A feature's column is the chance that this gene alone was perturbed, in a way that training
        did not show.
        """
        x = self._centre_rows(X)
        rows = X.obs if hasattr(type(X), "obs") else X
        weights = self._gate.weights(x).T
        index = rows.index if isinstance(rows, pd.DataFrame) else None
        return pd.DataFrame(weights, index, self.components_)

    def _centre_rows(self, X: Any) -> Array:
        """Validate X, and return it as a dense array centred on the reference mean."""
        check_is_fitted(self, "components_")
        x = inputs.check_prediction_data(self, X)
        return np.asarray((x.toarray() if hasattr(x, "toarray") else x) - self.centre_[:-1])


def _check_df(value: object) -> float:
    """Return the degrees of freedom as a float. Unlike the other settings, they cannot be 0."""
    most = rob_id_gate.METHOD.settings["df"].most
    if not isinstance(value, Real) or not 0 < float(value) <= most:
        raise InputError(f"df must be above 0 and at most {most:g}, not {value!r}.")
    return float(value)
