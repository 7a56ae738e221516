"""Rob-ID that sees the test cells' X, never their Y. No other method has that knowledge."""

import numpy as np

from ..shifts.linalg import Array, Numbers, as_matrices, outer, whitening
from ..shifts.moments import Moments
from ..shifts.training import Training
from .fit import Fit
from .method import Method, Setting
from .worst_case import minimise_worst_case

METHOD = Method(
    "Rob-ID adapt",
    look=("#332288", "h", "-."),
    settings={"c_ker": Setting(1)},
    knows="test_x",
)


def fit(training: Training, test_x: Moments, c_ker: Numbers = METHOD["c_ker"]) -> Fit:
    """Use the bound that the moments `test_x` of the test cells' predictors suggest.

    `test_x` has `mean` (..., d) and `second` (..., d, d), about the reference mean. `c_ker` is as
    in `rob_id.fit`, and the coefficients are (..., d).
    """
    bound = estimated_bound(training.moments.reference.once().without_target(), test_x)
    return minimise_worst_case(training, bound, c_ker)


def estimated_bound(reference_x: Moments, test_x: Moments) -> Array:
    """E[AAᵀ] (..., d, d) from the test cells' mean and extra variance, less the sampling noise.

    After whitening by the reference, the squared mean shift loses the length that noise alone
    would give it. A direction's extra variance counts only above the Marchenko-Pastur edge,
    the largest eigenvalue to expect of unshifted cells.
    """
    whiten, colour = whitening(reference_x.covariance)
    d = whiten.shape[-1]
    noise = d * (1 / np.maximum(test_x.n, 1) + 1 / reference_x.n)
    length = ((whiten @ test_x.mean[..., None]) ** 2).sum((-2, -1))
    real = np.maximum(length - noise, 0) / np.where(length > 0, length, 1)
    values, vectors = np.linalg.eigh(whiten @ test_x.covariance @ whiten.mT)
    extra = np.where(values > (1 + np.sqrt(noise[..., None])) ** 2, values - 1, 0)
    axes = colour @ vectors
    return np.asarray(as_matrices(real) * outer(test_x.mean) + axes * extra[..., None, :] @ axes.mT)
