"""Anchor regression (Rothenhäusler, Meinshausen, Bühlmann and Peters 2021)."""

from ..shifts.linalg import Numbers
from ..shifts.training import Training
from .estimators import __getattr__  # noqa: F401  (older pickles look for the class here)
from .fit import Fit
from .least_squares import add_ridge, solve_penalised, zero_where_infinite
from .registry import METHODS

METHOD = METHODS["anchor"]


def fit(
    training: Training, gamma: Numbers = METHOD["gamma"], penalty: Numbers = METHOD["penalty"]
) -> Fit:
    """Fit anchor regression: least squares with a penalty on each environment's mean residual.

    It minimises Σ w_e L_e(β) + (γ − 1) Σ w_e (μ_e^Y − βᵀμ_e^X)² + λ‖β‖², with λ = `penalty`. So
    γ = 1 is ridge regression. An infinite λ gives β = 0 at any γ.

    Both settings broadcast against the batch (...) of `training`. The coefficients are (..., d).
    """
    between = training.moments.between(training.weights)
    fitted = solve_penalised(add_ridge(training.pooled, penalty), between, gamma - 1)
    return zero_where_infinite(fitted, penalty)
