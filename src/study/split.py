"""The split stage: give each test shift its regime. Only the predictors' moments are read."""

import numpy as np

from ..shifts.overlap import hotelling_p_value, overlap
from .draws import Draws, Shifts
from .groups import IDENTIFIABLE, NO_SHIFT, NO_SPAN, NON_IDENTIFIABLE, REGIMES, UNTESTED, Split


def split(
    draws: Draws, shifts: Shifts, overlap_threshold: float = 0.9, shift_alpha: float = 0.01
) -> Split:
    span, x = draws.training.span, shifts.moments.without_target()
    control = draws.training.moments[0, 0].without_target()
    shifted = hotelling_p_value(control, x) < shift_alpha
    share = overlap(span, x.mean.take(shifts.index, 0))
    regime = np.where(share >= overlap_threshold, IDENTIFIABLE, NON_IDENTIFIABLE).astype(np.int8)
    regime[~shifted[shifts.index]] = NO_SHIFT
    regime[span.rank == 0] = NO_SPAN
    regime[:, ~shifts.direct] += len(REGIMES)
    regime[shifts.n_cells == 0] = UNTESTED
    return Split(share, regime)
