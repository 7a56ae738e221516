"""The control mean: a baseline that uses no predictor."""

import numpy as np

from ..shifts.training import Training
from .result import Fit, Status


def fit(training: Training) -> Fit:
    """β = 0."""
    batch = training.weights.shape[:-1]
    return Fit(np.zeros((*batch, training.d)), np.full(batch, Status.OK))
