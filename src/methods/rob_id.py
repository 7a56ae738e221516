"""Rob-ID, the minimiser of the identifiable robust risk (Kostin, Gnecco and Yang 2024)."""

import numpy as np

from ..shifts.linalg import Numbers, as_matrices
from ..shifts.training import Training
from .result import Fit, Status
from .worst_case import minimise_worst_case


def fit(training: Training, gamma: Numbers = 50.0, c_ker: Numbers = 1.0) -> Fit:
    """Minimise the worst risk over all equivalent models and all shifts with E[AAᵀ] ⪯ γI.

    An infinite γ gives the limit, β^S.
    """
    infinite = np.isinf(gamma)
    bound = as_matrices(np.where(infinite, 0, gamma)) * np.eye(training.d)
    fitted = minimise_worst_case(training, bound, c_ker)
    limit_status = np.where(training.span.rank < training.d, Status.ABSTAINS, Status.OK)
    return Fit(
        np.where(infinite[..., None], training.span.identified, fitted.coef),
        np.where(infinite, limit_status, fitted.status),
    )
