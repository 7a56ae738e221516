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
    coef_, intercept_ : the prediction is `intercept_ + X @ coef_`, with `coef_` of shape (d).
    coef_by_feature_ : `coef_` as a Series, indexed by `feature_names_in_` or else x0, x1, …
    centre_ : the reference mean (d + 1) of (X, y).
    status_ : "ok", or what was unusual about the fit (see `Status`).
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
        X : (rows, d), an array, data frame, sparse matrix or AnnData. An AnnData may be a view
            or backed, and its `var_names` are the feature names. One dense copy is made.
        y : (rows), or one column of a sparse matrix or an AnnData.
        environment : (rows) labels, or the name of an AnnData's `obs` column that holds them.
        reference : the label of the unshifted rows.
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
