"""The fit that all Rob-ID variants share. They differ only in the bound on the test shift."""

import numpy as np

from ..shifts.linalg import Array, Numbers
from ..shifts.training import Training
from ..theory.saddle import minimax_coef
from .fit import Fit, Status


def minimise_worst_case(training: Training, bound: Array, c_ker: Numbers) -> Fit:
    """Minimise L_0(β) + max (β⋆ − β)ᵀM(β⋆ − β) over the equivalent models.

    M = `bound` (..., d, d) and `c_ker` (...) broadcast against the batch of `training`. The
    coefficients are (..., d).
    """
    reference = training.moments.reference.once().second  # draws share their controls
    coef, abstains = minimax_coef(reference, training.span, bound, c_ker)
    return Fit(coef, np.where(abstains, Status.ABSTAINS, Status.OK))
