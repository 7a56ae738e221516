"""Rob-ID that is told which gene will be perturbed. No other method has that knowledge."""

import numpy as np

from ..shifts.linalg import Array, Numbers, as_matrices
from ..shifts.training import Training
from .result import Fit
from .worst_case import minimise_worst_case


def fit(training: Training, perturbed: Array, gamma: Numbers = 50.0, c_ker: Numbers = 1.0) -> Fit:
    """Use M = γ e_k e_kᵀ, summed over the predictors k in the mask `perturbed` (..., d)."""
    bound = as_matrices(gamma) * (perturbed[..., None] * np.eye(training.d))
    return minimise_worst_case(training, bound, c_ker)
