"""Estimate the span from mean shifts that stand above the sampling noise."""

import numpy as np
import scipy  # which loads `special` on first use

from .largest_root import compute_null_law
from .linalg import Array, abs_diagonal, as_matrices, whitening
from .moments import Moments
from .span import Span, predictor_scales


def mean_span(moments: Moments, weights: Array, alpha: float = 0.01) -> Span:
    """Estimate the span of the training shifts from the environments' means.

    The span consists of those singular directions of the whitened mean shifts that sampling noise
    cannot explain.

    A direction must pass two tests at level `alpha`: Roy's largest root, which takes every
    environment to vary as the reference does, and a Welch-type version of it, which uses the
    environments' own variance along that direction. `weights` is (..., environments).
    """
    shifted = moments.n.shape[-1] - 1
    if shifted == 0:
        return Span.empty(moments.d)
    x = moments.without_target()
    n0, n = x.n[..., :1], x.n[..., 1:]
    between = moments.between(weights)
    covariance = x.reference.covariance * _bessel(n0)[..., None]
    whiten, colour = whitening(covariance, abs_diagonal(between)[..., :-1])

    v = np.sqrt(n / n0)
    rows = _decorrelate(v, np.sqrt(n)[..., None] * x.mean[..., 1:, :]) @ whiten.mT
    left, values, right = np.linalg.svd(rows, full_matrices=False)

    # The noise (..., shifted, values) of each singular value, by the environment it comes from.
    mix = _decorrelate(v, left)
    parts = mix**2 * np.maximum(x.shifted_variances(right @ whiten), 0) * _bessel(n)[..., None]
    noise = parts.sum(-2) + (v[..., None] * mix).sum(-2) ** 2
    unsure = (parts**2 / np.maximum(n - 1, 1)[..., None]).sum(-2)
    freedom = np.clip(noise**2 / np.maximum(unsure, 1e-200), 1, 1e7)

    null = np.vectorize(compute_null_law)(shifted, moments.d, n0, alpha)
    quantile, null_mean, null_freedom = null
    welch = noise * null_mean * scipy.special.fdtri(null_freedom, freedom, 1 - alpha)
    keep = values**2 > np.maximum(quantile, welch)
    return Span.from_directions(colour @ right.mT, keep, between, predictor_scales(moments))


def _decorrelate(v: Array, rows: Array) -> Array:
    """Remove the correlation between mean shifts that were measured from the same reference mean.

    The result is (I + vvᵀ)^(−1/2) times `rows`.

    `v` is (..., shifted) and `rows` (..., shifted, k). The factor is a rank-one update of I.
    """
    length = as_matrices(np.sqrt(1 + (v**2).sum(-1)))
    return np.asarray(rows - v[..., None] * (v[..., None, :] @ rows) / (length * (length + 1)))


def _bessel(n: Array) -> Array:
    """Return n / (n − 1), the factor that makes the variance of n values unbiased."""
    return np.asarray(n / np.maximum(n - 1, 1))
