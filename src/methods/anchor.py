"""Anchor regression (Rothenhäusler, Meinshausen, Bühlmann and Peters 2021)."""

from ..shifts.linalg import Numbers, outer
from ..shifts.moments import pool
from ..shifts.training import Training
from .least_squares import penalised
from .result import Fit


def fit(training: Training, gamma: Numbers = 50.0) -> Fit:
    """Minimise Σ w_e L_e(β) + (γ − 1) Σ w_e (μ_e^Y − βᵀμ_e^X)²."""
    between = pool(training.weights, outer(training.moments.mean))
    return penalised(training.pooled, between, gamma - 1)
