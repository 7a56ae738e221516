"""From a table of cells to moments and back: the part that all estimator classes share."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from ..errors import InputError
from ..shifts.grouped_cells import GroupedCells
from ..shifts.linalg import Array
from ..shifts.moments import environment_weights
from ..shifts.span import Span
from ..shifts.training import Training
from . import inputs
from .fit import Fit, Status


class MomentRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A linear model through the reference mean.

    Attributes
    ----------
    coef_, intercept_ : the prediction is `intercept_ + X @ coef_`, with `coef_` of shape (d).
    coef_by_feature_ : `coef_` as a Series, indexed by `feature_names_in_` or else x0, x1, …
    centre_ : the reference mean (d + 1) of (X, y).
    status_ : "ok", or what was unusual about the fit (see `Status`).
    """

    # With metadata routing on, Pipeline and GridSearchCV pass these on without being asked.
    __metadata_request__fit: ClassVar = {"environment": True, "reference": True}
    _needs_environments: ClassVar[bool] = True
    weights: str = "cells"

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
        labels = inputs.environment_labels(X, environment)
        x, target = inputs.training_data(self, X, y)
        if labels is not None:
            codes = inputs.environment_codes(labels, reference, len(target))
        elif self._needs_environments:
            raise InputError(f"{type(self).__name__} needs environment, one label for each row.")
        else:
            codes = np.zeros(len(target), dtype=int)
        cells, centre = inputs.group(x, target, codes)
        fit = self._solve(self._training(cells))
        self.centre_ = centre
        self.coef_ = fit.coef
        self.coef_by_feature_ = pd.Series(fit.coef, self._features(), name="coef", copy=True)
        self.intercept_ = float(centre[-1] - centre[:-1] @ fit.coef)
        self.status_ = Status(int(fit.status)).label
        return self

    def predict(self, X: Any) -> Array:
        """`intercept_ + X @ coef_` (rows), for X (rows, d) in any form that `fit` takes."""
        check_is_fitted(self, "coef_")
        return np.asarray(self.intercept_ + inputs.prediction_data(self, X) @ self.coef_)

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """R² of the prediction, for X and y in any form that `fit` takes."""
        return float(super().score(X, inputs.target(y), sample_weight))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _features(self) -> pd.Index:
        unnamed = [f"x{column}" for column in range(self.n_features_in_)]
        return pd.Index(getattr(self, "feature_names_in_", unnamed), name="feature")

    def _training(self, cells: GroupedCells) -> Training:
        return Training(cells, environment_weights(cells.n, self.weights), Span.empty(cells.d))

    def _solve(self, training: Training) -> Fit:
        raise NotImplementedError
