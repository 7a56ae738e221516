"""From a table of cells to moments and back: the part that all estimator classes share."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ..errors import InputError
from ..shifts.linalg import Array
from ..shifts.moments import Moments, centre_of, environment_moments, environment_weights
from ..shifts.span import Span
from ..shifts.training import Training
from .result import Fit, Status


class MomentRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A linear model through the reference mean.

    Attributes
    ----------
    coef_, intercept_ : the prediction is `intercept_ + X @ coef_`.
    centre_ : the reference mean of (X, y).
    status_ : "ok", or what was unusual about the fit (see `Status`).
    """

    # With metadata routing on, Pipeline and GridSearchCV pass these on without being asked.
    __metadata_request__fit: ClassVar = {"environment": True, "reference": True}
    _needs_environments: ClassVar[bool] = True
    weights: str = "cells"

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        environment: ArrayLike | None = None,
        reference: Any = "control",
    ) -> Self:
        """Fit on rows labelled by `environment`, of which `reference` marks the unshifted ones."""
        x, target = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        cells = np.column_stack([x, target])
        if environment is not None:
            groups = _group(cells, environment, reference)
        elif self._needs_environments:
            raise InputError(f"{type(self).__name__} needs environment, one label for each row.")
        else:
            groups = [cells]
        fit = self._solve(self._training(environment_moments(groups), groups[0][:, :-1]))
        self.centre_ = centre_of(groups[0])
        self.coef_ = fit.coef
        self.intercept_ = float(self.centre_[-1] - self.centre_[:-1] @ fit.coef)
        self.status_ = Status(int(fit.status)).label
        return self

    def predict(self, X: ArrayLike) -> Array:
        check_is_fitted(self, "coef_")
        x = validate_data(self, X, dtype=np.float64, reset=False)
        return np.asarray(self.intercept_ + x @ self.coef_)

    def _training(self, moments: Moments, reference_x: Array) -> Training:
        weights = environment_weights(moments.n, self.weights)
        return Training(moments, weights, Span.empty(moments.d))

    def _solve(self, training: Training) -> Fit:
        raise NotImplementedError


def _group(cells: Array, environment: ArrayLike, reference: Any) -> list[Array]:
    """The rows of each environment, the reference first."""
    labels = np.asarray(environment, dtype=object)
    if labels.shape != (len(cells),):
        raise InputError(
            f"environment must hold one label for each of the {len(cells)} rows of X, "
            f"but its shape is {labels.shape}."
        )
    codes, found = pd.factorize(labels)
    if (codes < 0).any():
        raise InputError("environment contains NaN or None. Label those rows or drop them.")
    names = list(found)
    if reference not in names:
        raise InputError(
            f"reference={reference!r} is not among the labels in environment "
            f"({', '.join(map(repr, names[:8]))}). Pass the label of the unshifted rows."
        )
    order = sorted(range(len(names)), key=lambda code: names[code] != reference)
    return [cells[codes == code] for code in order]
