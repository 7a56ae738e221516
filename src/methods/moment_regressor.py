"""From a table of cells to moments and back: the part that the linear estimators share."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ..shifts.grouped_cells import GroupedCells
from ..shifts.linalg import Array
from ..shifts.moments import environment_weights
from ..shifts.span import Span
from ..shifts.training import Training
from . import inputs
from .environment_regressor import EnvironmentRegressor
from .fit import Fit, Status


class MomentRegressor(EnvironmentRegressor):
    """A linear model through the reference mean.

    Attributes
    ----------
    coef_ : ndarray of shape (d,)
        The coefficients. The prediction is `intercept_ + X @ coef_`.
    intercept_ : float
        The constant that takes the prediction through the reference mean.
    coef_by_feature_ : Series
        `coef_` as a Series, indexed by `feature_names_in_` or else x0, x1, …
    centre_ : ndarray of shape (d + 1,)
        The reference mean of (X, y).
    status_ : str
        "ok", or what was unusual about the fit (see `Status`).
    """

    def fit(
        self,
        X: Any,
        y: Any,
        environment: ArrayLike | str | None = None,
        reference: Any = "control",
    ) -> Self:
        """Fit on rows from several environments.

        Parameters
        ----------
        X
            The predictors (rows, d), as an array, data frame, sparse matrix or AnnData. An AnnData
            may be a view or backed, and its `var_names` are the feature names. One dense copy is
            made.
        y
            The target (rows), or one column of a sparse matrix or an AnnData.
        environment
            One label for each row, or the name of an AnnData's `obs` column that holds them.
        reference
            The label of the unshifted rows.

        Returns
        -------
        Self
            This estimator, fitted.
        """
        cells, _ = self._grouped(X, y, environment, reference)
        fit = self._solve(self._training(cells))
        self.coef_ = fit.coef
        self.coef_by_feature_ = pd.Series(fit.coef, self._features(), name="coef", copy=True)
        self.intercept_ = float(self.centre_[-1] - self.centre_[:-1] @ fit.coef)
        self.status_ = Status(int(fit.status)).label
        return self

    def predict(self, X: Any) -> Array:
        """`intercept_ + X @ coef_` (rows), for X (rows, d) in any form that `fit` takes."""
        check_is_fitted(self, "coef_")
        return np.asarray(self.intercept_ + inputs.prediction_data(self, X) @ self.coef_)

    def _training(self, cells: GroupedCells) -> Training:
        return Training(cells, environment_weights(cells.n, self.weights), Span.empty(cells.d))

    def _solve(self, training: Training) -> Fit:
        raise NotImplementedError
