"""ICP's test of each set of predictors: are its residuals alike in all environments?

The tests are those of the `causalicp` package: Welch's t-test and a two-sided F-test of each
environment's residuals against all the others', with a Bonferroni correction.

There are thousands of tiny problems, so arrays here end in the axes (environments, batch).
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtr, fdtri, ndtri, stdtr, stdtrit

from ..shifts.linalg import RELATIVE_ZERO, Array, outer
from ..shifts.moments import Moments, environment_weights

# How many covariances are held at a time, before the sets of predictors are split in halves.
ICP_BLOCK_VALUES = 1 << 17
# A critical value settles a test only if the p-value lies beyond the levels by this factor.
LEVEL_MARGIN = 1.01
# The smallest tail probability at which the inverse F distribution is trusted to let a test pass.
MIN_TAIL = 1e-10


def p_values(moments: Moments, lowest: float = 0, highest: float = 1) -> Array:
    """Return the p-value (..., 2^d) of the invariance test for each set of predictors.

    Predictor k is in the sets whose number has bit k.

    Outside the levels from `lowest` to `highest`, a p-value is only sure to lie on the right side
    of them. That spares most of the distribution functions, which take most of the time.
    """
    share = environment_weights(moments.n)
    pooled = moments.pooled(share) - outer((share[..., None] * moments.mean).sum(-2))
    batch = moments.n.shape[:-1]
    count = moments.n.shape[-1]

    def batch_last(values: Array) -> Array:
        """Flatten the batch axes into one, and reverse the axes so that it comes last."""
        return np.ascontiguousarray(values.reshape(-1, *values.shape[len(batch) :]).T)

    n = batch_last(moments.n)
    pooled = batch_last(pooled)[:, :, None]
    spread = np.diagonal(pooled[:, :, 0]).T
    test = _InvarianceTests.of(n[:, :1] if (n == n[:, :1]).all() else n, lowest, highest)
    mean = batch_last(moments.mean)[None]
    covariance = batch_last(moments.covariance)[None]
    negligible = RELATIVE_ZERO * spread[-1] + np.finfo(float).tiny ** 0.25
    by_set = _residual_moments(mean, covariance, pooled[None], spread)
    least = [test.least_p(*residuals, negligible) for residuals in by_set]
    return np.asarray(np.concatenate(least).T * 2 * (count - 1)).clip(max=1).reshape(*batch, -1)


def _residual_moments(
    mean: Array, within: Array, pooled: Array, spread: Array
) -> Iterator[tuple[Array, Array]]:
    """Yield the mean and the variance (sets, …) of Y's residual on each set of predictors.

    To bound the memory, they come some sets at a time.

    For each set so far, `mean` (sets, j, …) and the covariances (sets, j, j, …) describe what it
    leaves of Y and of the predictors still to be decided on. Each step of Gram-Schmidt doubles
    the sets: the last of those predictors is left out, or taken in.
    """
    if (last := mean.shape[1] - 2) < 0:
        yield mean[:, 0], within[:, 0, 0]
    elif len(mean) > 1 and within.size > ICP_BLOCK_VALUES:
        for half in (slice(len(mean) // 2), slice(len(mean) // 2, None)):
            yield from _residual_moments(mean[half], within[half], pooled[half], spread)
    else:
        others = [*range(last), last + 1]
        left = pooled[:, last, last, None]
        # A predictor that repeats those in the set changes no residual.
        is_new = left > RELATIVE_ZERO * spread[last]
        slopes = pooled[:, last, others] / np.where(is_new, left, np.inf)

        def both(values: Array, axis: int) -> tuple[Array, Array]:
            """Return covariances before and after regressing out the last predictor on `axis`."""
            rest = values.take(others, axis)
            along = np.expand_dims(slopes, 2 if axis == 1 else 1)
            return rest, rest - along * values.take([last], axis)

        def doubled(without: Array, taken: Array) -> Array:
            """Interleave the sets that leave the last predictor out with those that take it in."""
            return np.stack([without, taken], 1).reshape(-1, *taken.shape[1:])

        def covariances(values: Array) -> Array:
            """Return the covariances that remain in each of the doubled sets."""
            without, taken = both(values, 1)
            return doubled(without.take(others, 2), both(taken, 2)[1])

        means = doubled(mean[:, others], mean[:, others] - slopes * mean[:, last, None])
        yield from _residual_moments(means, covariances(within), covariances(pooled), spread)


@dataclass(frozen=True)
class _InvarianceTests:
    """The t-tests and F-tests of each environment's `n` cells against the `m` other cells.

    Limits are the largest |t|, and the least and the largest variance ratio. A test surely passes
    within the limits `inside`, and surely fails outside the limits `beyond`.
    """

    n: Array
    m: Array
    inside: tuple[Array, Array, Array]
    beyond: tuple[Array, Array, Array]

    @classmethod
    def of(cls, n: Array, lowest: float, highest: float) -> "_InvarianceTests":
        """Work out the critical values for environments of `n` cells, between these two levels."""
        m = n.sum(0) - n
        tails = 4 * (len(n) - 1)  # two tails of two tests, and Bonferroni
        high, low = max(highest * LEVEL_MARGIN / tails, MIN_TAIL), lowest / LEVEL_MARGIN / tails

        def ratios(tail: float) -> tuple[Array, Array]:
            """Return the lower and the upper critical variance ratio for this tail probability."""
            with np.errstate(divide="ignore"):
                return fdtri(n - 1, m - 1, tail), 1 / fdtri(m - 1, n - 1, tail)

        # Welch's degrees of freedom lie between the smaller side's and infinity.
        widest = np.abs(stdtrit(np.minimum(n, m) - 1, low))
        return cls(n, m, (-ndtri(high), *ratios(high)), (widest, *ratios(low)))

    def least_p(self, mean: Array, variance: Array, negligible: Array) -> Array:
        """Return the smallest p-value (sets, batch) over all environments and both tests.

        `mean` and `variance` are those of the residuals. A variance is raised to `negligible`, so
        that exact fits count as having equal variances.
        """
        n, m = self.n, self.m

        def rest(values: Array) -> Array:
            """Return, for each environment, the sum over all the other environments."""
            return np.asarray(values.sum(1, keepdims=True) - values)

        rest_mean = rest(n * mean) / m
        rest_variance = (rest(n * (variance + mean**2)) - m * rest_mean**2) / (m - 1)
        own_variance = np.maximum(variance * (n / (n - 1)), negligible)
        other_variance = np.maximum(rest_variance, negligible)
        a, b = own_variance / n, other_variance / m
        t = np.abs(mean - rest_mean) / np.sqrt(a + b)
        ratio = own_variance / other_variance

        def outside(limits: tuple[Array, Array, Array]) -> tuple[Array, Array]:
            """Return the masks of the t-tests and of the F-tests that lie outside these limits."""
            return t > limits[0], (ratio < limits[1]) | (ratio > limits[2])

        fails = np.asarray(np.logical_or(*outside(self.beyond)).any(1, keepdims=True))
        by_t, by_f = (np.nonzero(doubt & ~fails) for doubt in outside(self.inside))
        n, m = (np.broadcast_to(sizes, t.shape) for sizes in (n, m))
        p = np.ones(t.shape)
        a, b = a[by_t], b[by_t]
        freedom = (a + b) ** 2 / (a**2 / (n[by_t] - 1) + b**2 / (m[by_t] - 1))
        p[by_t] = 2 * stdtr(freedom, -t[by_t])
        below = fdtr(n[by_f] - 1, m[by_f] - 1, ratio[by_f])
        p[by_f] = np.minimum(p[by_f], 2 * np.minimum(below, 1 - below))
        return np.where(fails[:, 0], 0, p.min(1))
