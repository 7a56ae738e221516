"""The null law of Roy's largest root: how large a singular value noise alone gives."""

from functools import cache

import numpy as np
import scipy  # which loads `special` on first use

from .linalg import Array

# How many matrices of pure noise are drawn to simulate the null law.
NULL_DRAWS = 5000
# A simulation takes NULL_DRAWS × dimensions² numbers and NULL_DRAWS × dimensions³ steps.
MAX_SIMULATED_SIZE = 32
# The Tracy-Widom law of order 1 is close to SCALE × Gamma(SHAPE) − OFFSET (Chiani 2014).
SHAPE, SCALE, OFFSET = 46.446, 0.186054, 9.84801


@cache
def compute_null_law(shifted: int, d: int, n0: float, alpha: float) -> tuple[float, float, float]:
    """Return how large the largest squared singular value is when a matrix holds only noise.

    The matrix is `shifted` × `d`, and whitened by the covariance of `n0` cells. The result is this
    null law's 1 − alpha quantile, its mean, and the degrees of freedom of the scaled chi-square law
    with the same mean and variance. For one row or column it is Hotelling's law. It is simulated
    from a fixed seed if the smaller side is at most `MAX_SIMULATED_SIZE`, and approximated beyond
    that.
    """
    small, large = sorted((shifted, d))
    freedom = n0 - 1 - d + small
    if freedom < small + 1:  # too few reference cells to tell a shift from noise
        return np.inf, 1.0, 1.0
    if small == 1:
        scale = large * (n0 - 1) / freedom
        return scale * float(scipy.special.fdtri(large, freedom, 1 - alpha)), scale, float(large)
    if small > MAX_SIMULATED_SIZE:
        quantile, mean, chi_square = _tracy_widom_law(small, large, freedom, alpha)
        return (n0 - 1) * quantile, (n0 - 1) * mean, chi_square
    rng = np.random.default_rng(0)
    ratio = np.linalg.solve(_wishart_root(rng, small, freedom), _wishart_root(rng, small, large))
    roots = (n0 - 1) * np.linalg.eigvalsh(ratio @ ratio.mT)[:, -1]
    return float(np.quantile(roots, 1 - alpha)), roots.mean(), 2 * roots.mean() ** 2 / roots.var()


def _wishart_root(rng: np.random.Generator, size: int, freedom: float) -> Array:
    """Draw `NULL_DRAWS` Cholesky factors of standard Wishart matrices (Bartlett's method)."""
    root = np.tril(rng.standard_normal((NULL_DRAWS, size, size)), -1)
    diagonal = np.arange(size)
    root[:, diagonal, diagonal] = np.sqrt(rng.chisquare(freedom - diagonal, (NULL_DRAWS, size)))
    return root


def _tracy_widom_law(small: int, large: int, freedom: float, alpha: float) -> tuple[float, ...]:
    """Approximate the null law of the largest eigenvalue of A⁻¹B, after Johnstone (2008).

    Return its 1 − alpha quantile, its mean and its matching chi-square degrees of freedom.

    A and B are Wishart matrices of size `small`, with `freedom` and `large` degrees of freedom.
    The eigenvalue's logarithm is the logit of the greatest root. It is close to centre + spread ×
    Tracy-Widom ("Multivariate analysis and Jacobi ensembles", Annals of Statistics 36).
    """
    total = freedom + large - 1
    gamma, phi = 2 * np.arcsin(np.sqrt((np.array([small, large]) - 0.5) / total))
    centre = 2 * np.log(np.tan((phi + gamma) / 2))
    spread = np.cbrt(16 / (total**2 * np.sin(phi + gamma) ** 2 * np.sin(phi) * np.sin(gamma)))
    start, rate = centre - spread * OFFSET, spread * SCALE
    # E exp(tG) = (1 − t)^(−SHAPE) gives the eigenvalue's first two moments.
    log_first, log_second = -SHAPE * np.log1p([-rate, -2 * rate])
    return (
        float(np.exp(start + rate * scipy.special.gammainccinv(SHAPE, alpha))),
        float(np.exp(start + log_first)),
        float(2 / np.expm1(log_second - 2 * log_first)),
    )
