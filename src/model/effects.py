"""Bootstrap intervals for the predictors' effects, which are the entries of β^S."""

import numpy as np

from ..shifts.linalg import Array, abs_diagonal, outer, whitening
from ..shifts.moments import Moments, environment_moments, environment_weights
from ..shifts.span import Span, predictor_scales
from .recipe import LabelledCells

EFFECT_RESAMPLES = 400


def bootstrap_effects(cells: LabelledCells, rank: int, seed: int) -> Array:
    """Return the lower and upper ends, with shape (2, d), of each effect's 95 % interval.

    The cells are resampled within the controls and within each own perturbation. The span keeps the
    given `rank` in every resample. With rank 0 nothing is identified, and all ends are zero.
    """
    groups = cells.split_own_cells()
    if rank == 0:
        return np.zeros((2, groups[0].shape[1] - 1))
    rng = np.random.default_rng(seed)
    resamples = [
        environment_moments([rng.choice(group, len(group)) for group in groups])
        for _ in range(EFFECT_RESAMPLES)
    ]
    effects = estimate_span_of_rank(Moments.stack(resamples), rank).identified
    return np.asarray(np.quantile(effects, [0.025, 0.975], axis=0))


def estimate_span_of_rank(moments: Moments, rank: int) -> Span:
    """Return the span of the training shifts, with a given `rank` in place of a tested one.

    It is what `mean_span` gives if its tests keep so many directions: those in which the
    environments' means scatter most, relative to the controls' covariance.
    """
    weights = environment_weights(moments.n)
    between = moments.between(weights)
    x = moments.without_target()
    scatter = between[..., :-1, :-1] - outer((weights[..., None] * x.mean).sum(-2))
    whiten, colour = whitening(x.reference.covariance, abs_diagonal(between)[..., :-1])
    directions = colour @ np.linalg.eigh(whiten @ scatter @ whiten.mT).eigenvectors[..., -rank:]
    keep = np.ones((*directions.shape[:-2], rank), bool)
    return Span.from_directions(directions, keep, between, predictor_scales(moments))
