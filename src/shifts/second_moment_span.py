"""Estimate the span from second moments, which also see a shift in variance alone."""

import numpy as np

from .grouped_cells import GroupedCells, row_blocks
from .linalg import Array, Numbers, diagonal, whitening
from .moments import Moments, centre_of
from .span import Span, predictor_units

# Population moments have no sampling noise, only rounding.
ROUNDING = 1e-10


def second_moment_span(moments: Moments, weights: Array, noise_level: Numbers) -> Span:
    """The span of the eigenvectors of the whitened Δ_XX whose eigenvalue exceeds `noise_level`.

    `weights` is (..., environments), and `noise_level` a number or (...).
    """
    excess = moments.excess(weights)
    excess_x = excess[..., :-1, :-1]
    whiten, colour = whitening(moments.reference.without_target().covariance, diagonal(excess_x))
    values, vectors = np.linalg.eigh(whiten @ excess_x @ whiten.mT)
    floor = ROUNDING * np.maximum(values[..., -1:], 1)
    keep = values > np.maximum(np.asarray(noise_level)[..., None], floor)
    return Span.from_directions(colour @ vectors, keep, excess, predictor_units(moments))


def resampled_noise_level(
    reference_x: Array, n: Array, weights: Array, rng: np.random.Generator, alpha: float = 0.01
) -> float:
    """The 1 − alpha quantile of the largest eigenvalue when every environment is the reference.

    Environments of the sizes `n` (environments) are resampled from the reference cells (rows, d),
    often enough that five resamples reach the level.
    """
    resamples = max(int(np.ceil(5 / alpha)) - 1, 99)
    largest: list[float] = []
    for block in row_blocks(0, resamples, 8 * reference_x.shape[1] ** 2):
        draws = [_resample(reference_x, n, weights, rng) for _ in range(block.start, block.stop)]
        covariance, excess = np.stack(draws, axis=1)
        whiten, _ = whitening(covariance, diagonal(excess))
        largest.extend(np.linalg.eigvalsh(whiten @ excess @ whiten.mT)[:, -1])
    return float(np.sort(largest)[-int(alpha * (resamples + 1) + 1e-9)])


def _resample(reference_x: Array, n: Array, weights: Array, rng: np.random.Generator) -> Array:
    """The reference covariance and Δ_XX, stacked (2, d, d), of one resampled training set."""
    cells = reference_x.take(rng.integers(len(reference_x), size=int(n.sum())), 0)
    grouped = GroupedCells(cells - centre_of(cells[: int(n[0])]), n)
    return np.stack([grouped.reference.covariance, grouped.excess(weights)])
