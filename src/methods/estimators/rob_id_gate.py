"""Gated Rob-ID as an estimator."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from ...errors import InputError
from ...shifts.linalg import Array
from .. import inputs, rob_id_gate
from .base import EnvironmentRegressor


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

    _method = "rob_id_gate"
    base_: Any = None  # an earlier release's pickle has none

    def __init__(
        self,
        spread: float = rob_id_gate.METHOD["spread"],
        df: float = rob_id_gate.METHOD["df"],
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
        settings = self._settings()
        if settings["df"] == 0:
            raise InputError("df must be above 0.")
        cells, names = self._group_rows(X, y, environment, reference)
        training = self._fit_span(cells)
        self._gate = rob_id_gate.fit(training, **settings)
        self.base_ = None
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
