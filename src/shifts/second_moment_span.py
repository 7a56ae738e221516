"""Estimate the span from second moments, which also see a shift in variance alone."""

import numpy as np

from .linalg import Array, Numbers, whitening
from .moments import Moments, environment_moments, excess_moment
from .span import Span

# Population moments have no sampling noise, only rounding.
ROUNDING = 1e-10


def second_moment_span(moments: Moments, weights: Array, noise_level: Numbers) -> Span:
    """Keep the eigenvectors of the whitened Δ_XX whose eigenvalue exceeds `noise_level`."""
    values, directions = _whitened_excess(moments.without_target(), weights)
    floor = ROUNDING * np.maximum(values[..., -1:], 1)
    keep = values > np.maximum(np.asarray(noise_level)[..., None], floor)
    return Span.from_directions(directions, keep, excess_moment(moments, weights))


def resampled_noise_level(
    reference_x: Array, n: Array, weights: Array, rng: np.random.Generator, alpha: float = 0.01
) -> float:
    """The 1 − alpha quantile of the largest eigenvalue when every environment is the reference.

    Environments of the sizes `n` are resampled from the reference cells, often enough that five
    resamples reach the level.
    """
    resamples = max(int(np.ceil(5 / alpha)) - 1, 99)
    null = [
        environment_moments(
            [reference_x.take(rng.integers(len(reference_x), size=int(size)), 0) for size in n]
        )
        for _ in range(resamples)
    ]
    largest = _whitened_excess(Moments.stack(null), weights)[0][:, -1]
    return float(np.sort(largest)[-int(alpha * (resamples + 1) + 1e-9)])


def _whitened_excess(x: Moments, weights: Array) -> tuple[Array, Array]:
    whiten, colour = whitening(x.reference.covariance)
    values, vectors = np.linalg.eigh(whiten @ excess_moment(x, weights) @ whiten.mT)
    return values, colour @ vectors
