"""Ordinary least squares on the pooled environments."""

from ..shifts.training import Training
from .fit import Fit
from .least_squares import least_squares
from .moment_regressor import MomentRegressor


def fit(training: Training) -> Fit:
    """Minimise Σ w_e L_e(β). The coefficients are (..., d) for a batch (...)."""
    return least_squares(training.pooled)


class OLS(MomentRegressor):
    """Ordinary least squares: minimise Σ w_e L_e(β).

    L_e is the mean squared error in environment e. `MomentRegressor` lists the attributes.

    Parameters
    ----------
    weights
        w_e is the environment's share of the "cells", or "uniform".
    """

    _needs_environments = False

    def __init__(self, weights: str = "cells") -> None:
        self.weights = weights

    def _solve(self, training: Training) -> Fit:
        return fit(training)
