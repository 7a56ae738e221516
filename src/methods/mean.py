"""The control mean: a baseline that uses no predictor."""

import numpy as np

from ..shifts.training import Training
from .estimators import __getattr__  # noqa: F401  (older pickles look for the class here)
from .fit import Fit, Status


def fit(training: Training) -> Fit:
    """Return coefficients (..., d) of zero, which predict the control mean for every cell."""
    batch = training.weights.shape[:-1]
    return Fit(np.zeros((*batch, training.d)), np.full(batch, Status.OK))
