"""The one-dimensional root search behind every risk and minimiser."""

import numpy as np

from ..shifts.linalg import Array, Numbers

MAX_STEPS = 200


def solve_trust_region(values: Array, pull: Array, radius: Numbers) -> tuple[Array, Array]:
    """Solve a trust-region problem whose matrix is diagonal, with the entries `values`.

    Return w = pull / (values + μ) and the multiplier μ, which is the smallest μ ≥ 0 for which
    ‖w‖ ≤ radius.

    `values` are non-negative. 1/‖w‖ is concave in μ, so Newton's method on it rises to the
    root from below without overshooting. A radius of 0 gives w = 0 and μ = inf.
    `values`, `pull` and w have shape (..., k), and `radius` and μ (...).
    """
    closed = np.asarray(radius) == 0
    limit = np.where(closed, np.inf, radius)
    mu = np.maximum((np.abs(pull) / limit[..., None] - values).max(-1), 0)
    for _ in range(MAX_STEPS):
        denominator = values + mu[..., None]
        denominator = np.where(denominator > 0, denominator, np.inf)
        w = pull / denominator
        squared = (w**2).sum(-1)
        excess = np.sqrt(squared) / limit - 1
        outside = excess > 1e-14
        if not outside.any():
            return np.where(closed[..., None], 0.0, w), np.where(closed, np.inf, mu)
        slope = np.where(outside, (w**2 / denominator).sum(-1), 1)
        mu = mu + np.where(outside, excess * squared / slope, 0)
    raise ArithmeticError("The trust-region root search did not converge.")
