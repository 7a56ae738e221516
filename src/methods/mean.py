"""The control mean: a baseline that uses no predictor."""

from typing import Any

import numpy as np

from ..shifts.training import Training
from .fit import Fit, Status
from .moment_regressor import MomentRegressor


def fit(training: Training) -> Fit:
    """β = 0, with shape (..., d) for a batch (...)."""
    batch = training.weights.shape[:-1]
    return Fit(np.zeros((*batch, training.d)), np.full(batch, Status.OK))


class ControlMean(MomentRegressor):
    """Predict the reference mean of y, whatever X is: β = 0.

    It has no parameters. `MomentRegressor` lists the attributes.
    """

    _needs_environments = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # a constant reaches no R²
        return tags

    def _solve(self, training: Training) -> Fit:
        return fit(training)
