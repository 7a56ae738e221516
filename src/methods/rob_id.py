"""Rob-ID, the minimiser of the identifiable robust risk (Kostin, Gnecco and Yang 2024)."""

import numpy as np

from ..shifts.linalg import Array, Numbers, as_matrices
from ..shifts.training import Training
from ..theory.saddle import minimax_coef
from .estimators import __getattr__  # noqa: F401  (older pickles look for the class here)
from .fit import Fit, Status
from .registry import METHODS

METHOD = METHODS["rob_id"]


def fit(
    training: Training, gamma: Numbers = METHOD["gamma"], c_ker: Numbers = METHOD["c_ker"]
) -> Fit:
    """Fit Rob-ID for test shifts of strength `gamma` in any direction.

    It minimises the worst risk over all equivalent models and all shifts with E[AAᵀ] ⪯ γI.

    An infinite γ gives the limit, β^S. `c_ker` bounds the norm of the causal coefficients outside
    the span. Both broadcast against the batch (...) of `training`. The coefficients are (..., d).
    """
    infinite = np.isinf(gamma)
    bound = as_matrices(np.where(infinite, 0, gamma)) * np.eye(training.d)
    fitted = minimise_worst_case(training, bound, c_ker)
    limit_status = np.where(training.span.rank < training.d, Status.ABSTAINS, Status.OK)
    return Fit(training.span.identified, limit_status).where(infinite, fitted)


def minimise_worst_case(training: Training, bound: Array, c_ker: Numbers) -> Fit:
    """Fit Rob-ID under any finite bound M on the test shift.

    It minimises L_0(β) + max (β⋆ − β)ᵀM(β⋆ − β), with the maximum over the equivalent models.

    M = `bound` (..., d, d) and `c_ker` (...) broadcast against the batch of `training`. The
    coefficients are (..., d).
    """
    reference = training.moments.reference.collapse_if_equal().second  # draws share their controls
    coef, abstains = minimax_coef(reference, training.span, bound, c_ker)
    return Fit(coef, np.where(abstains, Status.ABSTAINS, Status.OK))
