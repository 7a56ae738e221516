"""Anchor regression (Rothenhäusler, Meinshausen, Bühlmann and Peters 2021)."""

from ..shifts.linalg import Numbers
from ..shifts.training import Training
from .estimators import __getattr__  # noqa: F401  (older pickles look for the class here)
from .fit import Fit
from .least_squares import solve_penalised
from .registry import METHODS

METHOD = METHODS["anchor"]


def fit(training: Training, gamma: Numbers = METHOD["gamma"]) -> Fit:
    """Fit anchor regression: least squares with a penalty on each environment's mean residual.

    It minimises Σ w_e L_e(β) + (γ − 1) Σ w_e (μ_e^Y − βᵀμ_e^X)².

    `gamma` broadcasts against the batch (...) of `training`. The coefficients are (..., d).
    """
    between = training.moments.between(training.weights)
    return solve_penalised(training.pooled, between, gamma - 1)
