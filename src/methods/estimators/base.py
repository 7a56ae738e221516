"""The base classes of the estimators, which turn rows with environment labels into moments."""

import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from ...errors import InputError, ModelWarning
from ...shifts.grouped_cells import GroupedCells
from ...shifts.linalg import Array
from ...shifts.model_test import sargan_test
from ...shifts.moments import environment_weights
from ...shifts.span import Span
from ...shifts.training import Training
from ...theory.checks import check_number
from .. import inputs
from ..fit import Fit, Status
from ..registry import METHODS, load_fit_function

MODEL_TEST_LEVEL = 0.001  # `fit` warns if Sargan's test of the model gives a p-value below this
POOLING_METHODS = ("mean", "ols", "ridge")  # these methods need no environments


def _undo_on_error(fit: Callable[..., Any]) -> Callable[..., Any]:
    """Return a `fit` that puts the estimator's earlier attributes back if it raises.

    A shallow copy is enough, because `fit` replaces attributes and changes none in place.
    """

    @wraps(fit)
    def fit_or_undo(self: Any, *args: Any, **kwargs: Any) -> Any:
        before = dict(vars(self))
        try:
            return fit(self, *args, **kwargs)
        except BaseException:  # an interrupt too
            self.__dict__ = before
            raise

    return fit_or_undo


class EnvironmentRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A regressor whose `fit` takes `environment` and `reference`, and changes nothing if it fails.

    So an estimator never holds parts of two fits, and one that is not fitted does not seem to be.
    """

    # With metadata routing on, Pipeline and GridSearchCV pass these on without being asked.
    __metadata_request__fit: ClassVar = {"environment": True, "reference": True}
    _method: ClassVar[str]  # its name in the registry
    weights: str = "cells"
    _environment_column: str | None = (
        None  # the data frame's column that `fit` took the labels from
    )

    def __init_subclass__(cls, **kwargs: Any) -> None:
        """Wrap the `fit` that a subclass defines in `_undo_on_error`."""
        if "fit" in vars(cls):
            cls.fit = _undo_on_error(vars(cls)["fit"])
        super().__init_subclass__(**kwargs)

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Return the R² of the prediction, for X and y in any form that `fit` takes."""
        return float(super().score(X, inputs.as_vector(y), sample_weight))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _settings(self) -> dict[str, float]:
        """Return the method's settings from this estimator's parameters, checked for range."""
        return {
            name: check_number(getattr(self, name), name, most=setting.most)
            for name, setting in METHODS[self._method].settings.items()
        }

    def _features(self) -> pd.Index:
        """Return the names of the features, or x0, x1, … if they have none."""
        unnamed = [f"x{column}" for column in range(self.n_features_in_)]
        return pd.Index(getattr(self, "feature_names_in_", unnamed), name="feature")

    def _group_rows(
        self, X: Any, y: Any, environment: Any, reference: Any
    ) -> tuple[GroupedCells, list[Any]]:
        """Validate the arguments of `fit`, and return the cells and the environments' labels.

        The cells are centred, and sorted by environment with the reference first. This also sets
        `centre_`.
        """
        labels = inputs.environment_labels(X, environment)
        x, target = inputs.check_training_data(self, X, y, environment)
        if labels is None and self._method not in POOLING_METHODS:
            raise InputError(
                f"{type(self).__name__} needs environment, one label for each row that says which "
                "perturbation it had. Call fit(X, y, environment=labels). Another model's base is "
                "given no labels, so use a regressor such as Ridge() there."
            )
        if labels is None:
            labels = np.zeros(len(target), int)
            reference = 0
        codes, names = inputs.environment_codes(labels, reference, len(target))
        cells, self.centre_ = inputs.group_rows(x, target, codes)
        return cells, names

    def _fit_span(self, cells: GroupedCells) -> Training:
        """Estimate the span of the shifts, and return the `Training` with it.

        This also sets the fitted attributes of the span and of Sargan's test, and warns if that
        test rejects the model.
        """
        training = Training.of(
            cells,
            weights=self.weights,
            span=self.span,
            alpha=self.span_alpha,
            reference_x=cells.reference_cells[:, :-1],
            rng=np.random.default_rng(self.random_state),
        )
        self.span_ = training.span.basis
        self.identified_coef_ = training.span.identified
        by_feature = pd.DataFrame(self.span_, self._features(), copy=True)
        self.span_by_feature_ = by_feature.rename_axis(columns="direction")
        self.model_statistic_, self.model_p_value_ = sargan_test(cells, training.span)
        if self.model_p_value_ < MODEL_TEST_LEVEL:
            warnings.warn(
                f"The training data reject the model (p = {self.model_p_value_:.1g}). It assumes "
                "that environments change y only through X, but some change y in another way. So "
                "`identified_coef_` is not causal, and the risks and certificates do not hold. "
                "Train only on perturbations of the predictors, as `robid.fit_model` does.",
                ModelWarning,
                stacklevel=2,
            )
        return training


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
        """Fit on rows from several environments. If that fails, the estimator stays as it was.

        Parameters
        ----------
        X
            The predictors (rows, d), as an array, data frame, sparse matrix or AnnData. An AnnData
            may be a view or backed, and its `var_names` are the feature names. One dense copy is
            made.
        y
            The values to predict (rows), or one column of a sparse matrix or an AnnData.
        environment
            One label for each row, or the name of the column that holds them, in a data frame or
            in an AnnData's `obs`. A data frame's column is then no feature, and `predict` takes
            frames with or without it. Labels are refused as a continuous variable if most of the
            distinct ones are floating-point numbers that occur only once.
        reference
            The label of the unshifted rows.

        Returns
        -------
        Self
            This estimator, fitted.
        """
        cells, _ = self._group_rows(X, y, environment, reference)
        fit = self._solve(self._build_training(cells))
        self.coef_ = fit.coef
        self.coef_by_feature_ = pd.Series(fit.coef, self._features(), name="coef", copy=True)
        self.intercept_ = float(self.centre_[-1] - self.centre_[:-1] @ fit.coef)
        self.status_ = Status(int(fit.status)).label
        return self

    def predict(self, X: Any) -> Array:
        """Return `intercept_ + X @ coef_` (rows), for X (rows, d) in any form that `fit` takes."""
        check_is_fitted(self, "coef_")
        return np.asarray(self.intercept_ + inputs.check_prediction_data(self, X) @ self.coef_)

    def _build_training(self, cells: GroupedCells) -> Training:
        """Return the `Training` for these cells, with a span only if the method uses one."""
        if self._method in ("vrex", "irm"):  # their search also starts from β^S
            return Training.of(cells)
        return Training(cells, environment_weights(cells.n, self.weights), Span.empty(cells.d))

    def _solve(self, training: Training) -> Fit:
        """Call the method's function `fit` with this estimator's settings."""
        fit: Fit = load_fit_function(self._method)(training, **self._settings())
        return fit
