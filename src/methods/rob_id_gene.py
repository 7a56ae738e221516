"""Rob-ID that is told which gene will be perturbed. No other method has that knowledge."""

import numpy as np

from ..shifts.linalg import Array, Numbers, as_matrices
from ..shifts.training import Training
from ..theory.saddle import low_rank_minimax_coef
from .fit import Fit, Status
from .registry import METHODS

METHOD = METHODS["rob_id_gene"]


def fit(
    training: Training,
    perturbed: Array,
    gamma: Numbers = METHOD["gamma"],
    c_ker: Numbers = METHOD["c_ker"],
) -> Fit:
    """Fit Rob-ID for a test shift that moves only the predictors in the mask `perturbed` (..., d).

    The bound is M = γ e_k e_kᵀ, summed over those predictors k.

    `gamma` is finite. Otherwise the settings and the result are as in `rob_id.fit`.
    """
    # M = FFᵀ has few columns, which spares a d × d problem for each draw and gene.
    first = np.argsort(~perturbed, kind="stable")[..., : max(perturbed.sum(-1).max(), 1)]
    factor = np.take_along_axis(np.eye(training.d) * perturbed[..., None], first[..., None, :], -1)
    reference = training.moments.reference.collapse_if_equal().second  # draws share their controls
    scaled = as_matrices(np.sqrt(gamma)) * factor
    coef, abstains = low_rank_minimax_coef(reference, training.span, scaled, c_ker)
    return Fit(coef, np.where(abstains, Status.ABSTAINS, Status.OK))
