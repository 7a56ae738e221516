"""Anchor regression (Rothenhäusler, Meinshausen, Bühlmann and Peters 2021)."""

from ..shifts.linalg import Numbers
from ..shifts.training import Training
from ..theory.checks import check_number
from .fit import Fit
from .least_squares import penalised
from .moment_regressor import MomentRegressor
from .registry import METHODS

METHOD = METHODS["anchor"]


def fit(training: Training, gamma: Numbers = METHOD["gamma"]) -> Fit:
    """Minimise Σ w_e L_e(β) + (γ − 1) Σ w_e (μ_e^Y − βᵀμ_e^X)².

    `gamma` broadcasts against the batch (...) of `training`. The coefficients are (..., d).
    """
    between = training.moments.between(training.weights)
    return penalised(training.pooled, between, gamma - 1)


class AnchorRegression(MomentRegressor):
    """Minimise Σ w_e L_e(β) + (γ − 1) Σ w_e (mean residual in e)².

    L_e is the mean squared error in environment e. `MomentRegressor` lists the attributes.

    Parameters
    ----------
    gamma
        γ from 0 to inf. 1 is OLS, and inf fits the environments' means first.
    weights
        w_e is the environment's share of the "cells", or "uniform".

    References
    ----------
    Rothenhäusler, Meinshausen, Bühlmann and Peters (2021). Anchor regression: heterogeneous data
    meet causality. JRSS B.
    """

    def __init__(self, gamma: float = METHOD["gamma"], weights: str = "cells") -> None:
        self.gamma = gamma
        self.weights = weights

    def _solve(self, training: Training) -> Fit:
        return fit(training, check_number(self.gamma, "gamma"))
