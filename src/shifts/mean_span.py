"""Estimate the span from mean shifts that stand above the sampling noise."""

from functools import cache

import numpy as np
from scipy.special import fdtri

from .linalg import Array, outer, whitening
from .moments import Moments, pool
from .span import Span

NULL_DRAWS = 5000


def mean_span(moments: Moments, weights: Array, alpha: float = 0.01) -> Span:
    """Keep the singular directions of the whitened mean shifts that noise cannot explain.

    A direction must pass two tests at level `alpha`: Roy's largest root, which takes every
    environment to vary as the reference does, and a Welch-type version of it, which uses the
    environments' own variance along that direction.
    """
    shifted = moments.n.shape[-1] - 1
    if shifted == 0:
        return Span.empty(moments.d)
    x = moments.without_target()
    n0, n = x.n[..., :1], x.n[..., 1:]
    whiten, colour = whitening(_unbiased(x.reference.covariance, x.n[..., 0]))

    # The rows share the noise of the reference mean; (I + vvᵀ)^(−1/2) makes them independent.
    v = np.sqrt(n / n0)
    length = np.sqrt(1 + (v**2).sum(-1))[..., None, None]
    decorrelate = np.eye(shifted) - outer(v) / (length * (length + 1))
    rows = decorrelate @ (np.sqrt(n)[..., None] * x.mean[..., 1:, :]) @ whiten.mT
    left, values, right = np.linalg.svd(rows, full_matrices=False)

    # The noise of each singular value, split by the environment that it comes from.
    mix = decorrelate @ left
    probes = (right @ whiten)[..., None, :, :]
    covariance = _unbiased(x.covariance[..., 1:, :, :], n)
    parts = mix**2 * np.maximum(((probes @ covariance) * probes).sum(-1), 0)
    noise = parts.sum(-2) + (v[..., None] * mix).sum(-2) ** 2
    unsure = (parts**2 / np.maximum(n - 1, 1)[..., None]).sum(-2)
    freedom = np.clip(noise**2 / np.maximum(unsure, 1e-200), 1, 1e7)

    null = np.vectorize(_largest_root)(shifted, moments.d, n0, alpha)
    quantile, null_mean, null_freedom = null
    welch = noise * null_mean * fdtri(null_freedom, freedom, 1 - alpha)
    keep = values**2 > np.maximum(quantile, welch)
    return Span.from_directions(colour @ right.mT, keep, pool(weights, outer(moments.mean)))


def _unbiased(covariance: Array, n: Array) -> Array:
    return np.asarray(covariance * (n / np.maximum(n - 1, 1))[..., None, None])


@cache
def _largest_root(shifted: int, d: int, n0: float, alpha: float) -> tuple[float, float, float]:
    """The null law of the largest squared singular value, when the covariance is estimated.

    Returns its 1 − alpha quantile, its mean, and the degrees of freedom of the scaled chi-square
    law with the same mean and variance. For one row or column it is Hotelling's law; otherwise
    it is simulated from a fixed seed.
    """
    small, large = sorted((shifted, d))
    freedom = n0 - 1 - d + small
    if freedom < small + 1:  # too few reference cells to tell a shift from noise
        return np.inf, 1.0, 1.0
    if small == 1:
        scale = large * (n0 - 1) / freedom
        return scale * float(fdtri(large, freedom, 1 - alpha)), scale, float(large)
    rng = np.random.default_rng(0)
    ratio = np.linalg.solve(_wishart_root(rng, small, freedom), _wishart_root(rng, small, large))
    roots = (n0 - 1) * np.linalg.eigvalsh(ratio @ ratio.mT)[:, -1]
    return float(np.quantile(roots, 1 - alpha)), roots.mean(), 2 * roots.mean() ** 2 / roots.var()


def _wishart_root(rng: np.random.Generator, size: int, freedom: float) -> Array:
    """Cholesky factors of standard Wishart matrices, by Bartlett's decomposition."""
    root = np.tril(rng.standard_normal((NULL_DRAWS, size, size)), -1)
    diagonal = np.arange(size)
    root[:, diagonal, diagonal] = np.sqrt(rng.chisquare(freedom - diagonal, (NULL_DRAWS, size)))
    return root
