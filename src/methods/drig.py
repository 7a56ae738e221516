"""Distributional robustness via invariant gradients (Shen, Bühlmann and Taeb 2023)."""

from ..shifts.linalg import Numbers
from ..shifts.training import Training
from .estimators import __getattr__  # noqa: F401  (older pickles look for the class here)
from .fit import Fit
from .least_squares import solve_penalised
from .registry import METHODS

METHOD = METHODS["drig"]


def fit(training: Training, gamma: Numbers = METHOD["gamma"]) -> Fit:
    """Fit DRIG, which weighs by γ how much the shifted environments' errors exceed the reference's.

    The result is the stationary point of L_0(β) + γ Σ w_e (L_e(β) − L_0(β)). In a sample this
    objective can be indefinite, which the status records.

    `gamma` broadcasts against the batch (...) of `training`. The coefficients are (..., d).
    """
    return solve_penalised(training.reference, training.moments.excess(training.weights), gamma)
