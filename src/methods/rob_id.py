"""Rob-ID, the minimiser of the identifiable robust risk (Kostin, Gnecco and Yang 2024)."""

import numpy as np

from ..shifts.linalg import Array, Numbers, as_matrices
from ..shifts.training import Training
from ..theory.estimates import estimate_c_ker, estimate_gamma
from ..theory.saddle import minimax_coef, pinned_minimax_coef
from .estimators import __getattr__  # noqa: F401  (older pickles look for the class here)
from .fit import Fit, Status
from .registry import METHODS

METHOD = METHODS["rob_id"]


def fit(
    training: Training,
    gamma: Numbers | str = METHOD["gamma"],
    c_ker: Numbers | str = METHOD["c_ker"],
    gamma_unseen: Numbers | None = METHOD["gamma_unseen"],
) -> Fit:
    """Fit Rob-ID for test shifts of strength `gamma` in any direction.

    It minimises the worst risk over all equivalent models and all shifts with E[AAᵀ] ⪯ γI.

    An infinite γ gives the limit, β^S. `c_ker` bounds the norm of the causal coefficients outside
    the span. Either may be "auto", to estimate it in each draw. `gamma_unseen` takes the place of γ
    outside the span. All broadcast against the batch (...) of `training`. The coefficients are
    (..., d).
    """
    gamma = estimate_gamma(training) if isinstance(gamma, str) else gamma
    c_ker = estimate_c_ker(training) if isinstance(c_ker, str) else c_ker
    if gamma_unseen is not None:
        return _fit_two_strengths(training, gamma, gamma_unseen, c_ker)
    infinite = np.isinf(gamma)
    bound = as_matrices(np.where(infinite, 0, gamma)) * np.eye(training.d)
    fitted = minimise_worst_case(training, bound, c_ker)
    limit_status = np.where(training.span.rank < training.d, Status.ABSTAINS, Status.OK)
    return Fit(training.span.identified, limit_status).where(infinite, fitted)


def _fit_two_strengths(
    training: Training, gamma: Numbers, gamma_unseen: Numbers, c_ker: Numbers
) -> Fit:
    """Fit Rob-ID under the bound M = γSSᵀ + γ′NNᵀ, in which either strength may be infinite."""
    span = training.span
    parts = [(as_matrices(gamma), span.seen), (as_matrices(gamma_unseen), span.unseen)]
    bound = np.asarray(sum(np.where(np.isinf(size), 0, size) * along for size, along in parts))
    fitted = minimise_worst_case(training, bound, c_ker)
    infinite = np.isinf(gamma) | np.isinf(gamma_unseen)
    if not infinite.any():
        return fitted
    free = np.asarray(sum(np.isfinite(size) * along for size, along in parts))
    coef, abstains = pinned_minimax_coef(training.reference, span, bound, c_ker, free)
    abstains = abstains | (np.isinf(gamma_unseen) & (span.rank < training.d))
    return Fit(coef, np.where(abstains, Status.ABSTAINS, Status.OK)).where(infinite, fitted)


def minimise_worst_case(training: Training, bound: Array, c_ker: Numbers) -> Fit:
    """Fit Rob-ID under any finite bound M on the test shift.

    It minimises L_0(β) + max (β⋆ − β)ᵀM(β⋆ − β), with the maximum over the equivalent models.

    M = `bound` (..., d, d) and `c_ker` (...) broadcast against the batch of `training`. The
    coefficients are (..., d).
    """
    reference = training.moments.reference.collapse_if_equal().second  # draws share their controls
    coef, abstains = minimax_coef(reference, training.span, bound, c_ker)
    return Fit(coef, np.where(abstains, Status.ABSTAINS, Status.OK))
