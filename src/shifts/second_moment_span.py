"""Estimate the span from second moments, which also see a shift in variance alone."""

import numpy as np

from .grouped_cells import GroupedCells, row_blocks
from .linalg import Array, Numbers, abs_diagonal, whitening
from .moments import Moments, centre_of
from .span import Span, predictor_scales

# An eigenvalue below this share of the largest (or of 1) is rounding. That decides the span of
# population moments, which have no sampling noise.
MIN_EIGENVALUE_SHARE = 1e-10


def second_moment_span(moments: Moments, weights: Array, noise_level: Numbers) -> Span:
    """Estimate the span of the training shifts from what they add to the second moment of X.

    That addition is Δ_XX, from `Moments.excess`. After whitening by the reference, the span
    consists of its eigenvectors whose eigenvalue exceeds `noise_level`.

    `weights` is (..., environments), and `noise_level` a number or (...).
    """
    excess = moments.excess(weights)
    excess_x = excess[..., :-1, :-1]
    covariance = moments.reference.without_target().covariance
    whiten, colour = whitening(covariance, abs_diagonal(excess_x))
    values, vectors = np.linalg.eigh(whiten @ excess_x @ whiten.mT)
    floor = MIN_EIGENVALUE_SHARE * np.maximum(values[..., -1:], 1)
    keep = values > np.maximum(np.asarray(noise_level)[..., None], floor)
    return Span.from_directions(colour @ vectors, keep, excess, predictor_scales(moments))


def resampled_noise_level(
    reference_x: Array, n: Array, weights: Array, rng: np.random.Generator, alpha: float = 0.01
) -> float:
    """Estimate the `noise_level` for `second_moment_span` by resampling the reference cells.

    It is the 1 − alpha quantile of the largest eigenvalue when no environment has shifted.

    Environments of the sizes `n` (environments) are resampled from the reference cells (rows, d),
    often enough that five resamples reach the level.
    """
    resamples = max(int(np.ceil(5 / alpha)) - 1, 99)
    largest: list[float] = []
    for block in row_blocks(0, resamples, 8 * reference_x.shape[1] ** 2):
        draws = [_resample(reference_x, n, weights, rng) for _ in range(block.start, block.stop)]
        covariance, excess = np.stack(draws, axis=1)
        whiten, _ = whitening(covariance, abs_diagonal(excess))
        largest.extend(np.linalg.eigvalsh(whiten @ excess @ whiten.mT)[:, -1])
    return float(np.sort(largest)[-int(alpha * (resamples + 1) + 1e-9)])


def _resample(reference_x: Array, n: Array, weights: Array, rng: np.random.Generator) -> Array:
    """Draw one training set from the reference cells, with environments of the sizes `n`.

    Return its reference covariance and its excess second moment Δ_XX, stacked (2, d, d).
    """
    cells = reference_x.take(rng.integers(len(reference_x), size=int(n.sum())), 0)
    grouped = GroupedCells(cells - centre_of(cells[: int(n[0])]), n)
    return np.stack([grouped.reference.covariance, grouped.excess(weights)])
