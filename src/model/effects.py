"""Intervals for β^S, by resampling cells within their environments."""

import numpy as np

from ..shifts.linalg import Array, diagonal, outer, whitening
from ..shifts.moments import Moments, environment_moments, environment_weights
from ..shifts.span import Span, predictor_units
from .recipe import LabelledCells

EFFECT_RESAMPLES = 400


def bootstrap_effects(cells: LabelledCells, rank: int, seed: int) -> Array:
    """The ends (2, d) of each entry's 95 % percentile interval, with the span's `rank` held."""
    groups = cells.split_own_cells()
    if rank == 0:
        return np.zeros((2, groups[0].shape[1] - 1))
    rng = np.random.default_rng(seed)
    resamples = [
        environment_moments([rng.choice(group, len(group)) for group in groups])
        for _ in range(EFFECT_RESAMPLES)
    ]
    effects = span_of_rank(Moments.stack(resamples), rank).identified
    return np.asarray(np.quantile(effects, [0.025, 0.975], axis=0))


def span_of_rank(moments: Moments, rank: int) -> Span:
    """The span that `mean_span` gives if its tests keep so many directions.

    They are those in which the environments' means scatter most, for the controls' covariance.
    """
    weights = environment_weights(moments.n)
    between = moments.between(weights)
    x = moments.without_target()
    scatter = between[..., :-1, :-1] - outer((weights[..., None] * x.mean).sum(-2))
    whiten, colour = whitening(x.reference.covariance, diagonal(between)[..., :-1])
    directions = colour @ np.linalg.eigh(whiten @ scatter @ whiten.mT).eigenvectors[..., -rank:]
    keep = np.ones((*directions.shape[:-2], rank), bool)
    return Span.from_directions(directions, keep, between, predictor_units(moments))
