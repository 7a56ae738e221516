"""Distributional robustness via invariant gradients (Shen, Bühlmann and Taeb 2023)."""

from ..shifts.linalg import Numbers
from ..shifts.training import Training
from ..theory.checks import check_number
from .fit import Fit
from .least_squares import penalised
from .moment_regressor import MomentRegressor
from .registry import METHODS

METHOD = METHODS["drig"]


def fit(training: Training, gamma: Numbers = METHOD["gamma"]) -> Fit:
    """The stationary point of L_0(β) + γ Σ w_e (L_e(β) − L_0(β)).

    In a sample this objective can be indefinite, which the status records.

    `gamma` broadcasts against the batch (...) of `training`. The coefficients are (..., d).
    """
    return penalised(training.reference, training.moments.excess(training.weights), gamma)


class DRIG(MomentRegressor):
    """The stationary point of L_0 + γ Σ w_e (L_e − L_0).

    L_e is the mean squared error in environment e. `MomentRegressor` lists the attributes.
    `status_` is "indefinite" where that point is no minimum. Such fits can be far off.

    Parameters
    ----------
    gamma
        γ from 0 to inf. 0 is least squares on the reference, and 1 is OLS.
    weights
        w_e is the environment's share of the "cells", or "uniform".

    References
    ----------
    Shen, Bühlmann and Taeb (2023). Causality-oriented robustness: exploiting general noise
    interventions. arXiv:2307.10299.
    """

    def __init__(self, gamma: float = METHOD["gamma"], weights: str = "cells") -> None:
        self.gamma = gamma
        self.weights = weights

    def _solve(self, training: Training) -> Fit:
        return fit(training, check_number(self.gamma, "gamma"))
