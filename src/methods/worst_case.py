"""The fit that all Rob-ID variants share. They differ only in the bound on the test shift."""

import numpy as np

from ..shifts.linalg import Array, Numbers
from ..shifts.training import Training
from ..theory.saddle import minimax_coef
from .result import Fit, Status


def minimise_worst_case(training: Training, bound: Array, c_ker: Numbers) -> Fit:
    coef, abstains = minimax_coef(training.reference, training.span, bound, c_ker)
    return Fit(coef, np.where(abstains, Status.ABSTAINS, Status.OK))
