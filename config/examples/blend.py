"""A linear method that works on moments: part of the way from OLS to the identified effect."""

import numpy as np

from robid.shifts.training import Training


def fit(training: Training, weight: float = 0.5) -> np.ndarray:
    """Return one coefficient for each predictor. In each moment the predicted gene is last."""
    pooled = training.pooled
    ols = np.linalg.lstsq(pooled[:-1, :-1], pooled[:-1, -1])[0]
    return (1 - weight) * ols + weight * training.span.identified
