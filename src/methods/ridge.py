"""Ridge regression: a baseline that shows whether a win is more than shrinkage."""

import numpy as np

from ..shifts.linalg import Numbers
from ..shifts.training import Training
from .least_squares import penalised
from .result import Fit


def fit(training: Training, penalty: Numbers = 1.0) -> Fit:
    """Minimise Σ w_e L_e(β) + λ‖β‖², with λ = `penalty`."""
    return penalised(training.pooled, np.diag([1.0] * training.d + [0.0]), penalty)
