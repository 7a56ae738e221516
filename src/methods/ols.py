"""Ordinary least squares on the pooled environments."""

from ..shifts.training import Training
from .least_squares import least_squares
from .result import Fit


def fit(training: Training) -> Fit:
    """Minimise Σ w_e L_e(β)."""
    return least_squares(training.pooled)
