"""The control mean: a baseline that uses no predictor."""

import numpy as np

from ..shifts.training import Training
from .estimators import __getattr__  # noqa: F401  (older pickles look for the class here)
from .fit import Fit, Status


def fit(training: Training) -> Fit:
    """β = 0, with shape (..., d) for a batch (...)."""
    batch = training.weights.shape[:-1]
    return Fit(np.zeros((*batch, training.d)), np.full(batch, Status.OK))
