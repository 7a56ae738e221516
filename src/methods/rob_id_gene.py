"""Rob-ID that is told which gene will be perturbed. No other method has that knowledge."""

import numpy as np

from ..shifts.linalg import Array, Numbers, as_matrices
from ..shifts.training import Training
from .fit import Fit
from .registry import METHODS
from .worst_case import minimise_worst_case

METHOD = METHODS["rob_id_gene"]


def fit(
    training: Training,
    perturbed: Array,
    gamma: Numbers = METHOD["gamma"],
    c_ker: Numbers = METHOD["c_ker"],
) -> Fit:
    """Use M = γ e_k e_kᵀ, summed over the predictors k in the mask `perturbed` (..., d).

    `gamma` is finite. Otherwise the settings and the result are as in `rob_id.fit`.
    """
    bound = as_matrices(gamma) * np.where(perturbed[..., None], np.eye(training.d), 0)
    return minimise_worst_case(training, bound, c_ker)
