"""Ordinary least squares on the pooled environments."""

from ..shifts.training import Training
from .estimators import __getattr__  # noqa: F401  (older pickles look for the class here)
from .fit import Fit
from .least_squares import least_squares


def fit(training: Training) -> Fit:
    """Fit least squares on the pooled environments, which minimises Σ w_e L_e(β).

    The coefficients are (..., d) for a batch (...).
    """
    return least_squares(training.pooled)
