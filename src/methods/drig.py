"""Distributional robustness via invariant gradients (Shen, Bühlmann and Taeb 2023)."""

from ..shifts.linalg import Numbers
from ..shifts.moments import excess_moment
from ..shifts.training import Training
from .least_squares import penalised
from .result import Fit


def fit(training: Training, gamma: Numbers = 50.0) -> Fit:
    """The stationary point of L_0(β) + γ Σ w_e (L_e(β) − L_0(β)).

    In a sample this objective can be indefinite, which the status records.
    """
    return penalised(training.reference, excess_moment(training.moments, training.weights), gamma)
