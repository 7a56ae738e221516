"""Rob-ID that sees the test cells' X, never their Y. No other method has that knowledge."""

import numpy as np

from ..shifts.linalg import Array, whitening
from ..shifts.moments import Moments
from ..shifts.training import Training
from ..theory.saddle import low_rank_minimax_coef
from .fit import Fit, Status
from .registry import METHODS

METHOD = METHODS["rob_id_adapt"]


def fit(training: Training, test_x: Moments, c_ker: float = METHOD["c_ker"]) -> Fit:
    """Fit Rob-ID under a bound on the shift that is estimated from the test cells' predictors.

    `test_x` has `mean` (..., d) and `second` (..., d, d), about the reference mean. It broadcasts
    against the batch of `training`. `c_ker` is as in `rob_id.fit`. The coefficients are (..., d).
    """
    reference = training.moments.reference.collapse_if_equal()  # draws share their controls
    factor = bound_factor(reference.without_target(), test_x)
    ranks = np.maximum(factor.any(-2).sum(-1), 1)

    def solve(columns: Array) -> tuple[Array, Array]:
        """Return the minimax coefficients for these columns of F, and whether they abstain."""
        return low_rank_minimax_coef(reference.second, training.span, columns, c_ker)

    draws_broadcast = training.weights.shape[-2:-1] == (1,)
    one_axis_of_shifts = ranks.shape[-1:] == (ranks.size,)
    if draws_broadcast and one_axis_of_shifts:
        # Every draw meets every shift. Most shifts have rank one, and should not pay for the rest.
        coef = np.empty((*training.weights.shape[:-2], ranks.size, training.d))
        abstains = np.empty(coef.shape[:-1], bool)
        for rank in np.unique(ranks):
            of_rank = ranks.ravel() == rank
            coef[..., of_rank, :], abstains[..., of_rank] = solve(factor[..., of_rank, :, :rank])
    else:
        coef, abstains = solve(factor[..., : ranks.max()])
    return Fit(coef, np.where(abstains, Status.ABSTAINS, Status.OK))


def bound_factor(reference_x: Moments, test_x: Moments) -> Array:
    """Estimate the test shift's second moment E[AAᵀ], and return it as a factor F of FFᵀ.

    F has shape (..., d, d + 1), with its columns of zeros last.

    The columns are the test cells' mean and extra variance, less the sampling noise. After
    whitening by the reference, the squared mean shift loses the length that noise alone would give
    it. A direction's extra variance counts only above the Marchenko-Pastur edge, the largest
    eigenvalue to expect of unshifted cells.
    """
    whiten, colour = whitening(reference_x.covariance)
    d = whiten.shape[-1]
    noise = d * (1 / np.maximum(test_x.n, 1) + 1 / reference_x.n)
    length = ((whiten @ test_x.mean[..., None]) ** 2).sum((-2, -1))
    real = np.maximum(length - noise, 0) / np.where(length > 0, length, 1)
    values, vectors = np.linalg.eigh(whiten @ test_x.covariance @ whiten.mT)
    extra = np.where(values > (1 + np.sqrt(noise[..., None])) ** 2, values - 1, 0)
    mean = np.sqrt(real)[..., None] * test_x.mean
    factor = np.concatenate([mean[..., None], colour @ vectors * np.sqrt(extra)[..., None, :]], -1)
    order = np.argsort(~factor.any(-2, keepdims=True), kind="stable")
    return np.take_along_axis(factor, order, -1)
