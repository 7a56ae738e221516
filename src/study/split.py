"""Give each test shift its kind and its regime. Only the predictors' moments are read."""

from dataclasses import dataclass

import numpy as np

from ..settings.study import Scoring
from ..shifts.linalg import Array
from ..shifts.overlap import hotelling_p_value, overlap
from .experiment import Experiment
from .groups import (
    IDENTIFIABLE,
    MAIN_REGIMES,
    NO_SHIFT,
    NO_SPAN,
    NON_IDENTIFIABLE,
    REGIMES,
    UNTESTED,
)


@dataclass(frozen=True)
class Split:
    """For each draw and shift (D, E), the overlap and the position in GROUPS, or UNTESTED."""

    overlap: Array
    group: Array

    @property
    def tested(self) -> Array:
        return np.asarray(self.group != UNTESTED)

    @property
    def kind(self) -> Array:
        return self.group // len(REGIMES)

    @property
    def regime(self) -> Array:
        return self.group % len(REGIMES)

    @property
    def in_main_regime(self) -> Array:
        """Where both training and the test showed a shift, so that the overlap has a meaning."""
        return np.asarray(self.tested & (self.regime < len(MAIN_REGIMES)))


def split(experiment: Experiment, rule: Scoring) -> Split:
    shifts, span = experiment.shifts, experiment.draws.training.span
    cells, control = shifts.cells, shifts.reference.without_target()
    whole, rest = cells.whole.without_target(), cells.rest.without_target()
    p_values = cells.by_draw(hotelling_p_value(control, whole), hotelling_p_value(control, rest))
    share = overlap(experiment.shown, cells.by_draw(whole.mean, rest.mean))
    regime = np.where(
        (share >= rule.overlap_threshold) | cells.seen, IDENTIFIABLE, NON_IDENTIFIABLE
    )
    regime[~(p_values < rule.shift_alpha)] = NO_SHIFT
    regime[span.rank == 0] = NO_SPAN
    regime[:, ~shifts.direct] += len(REGIMES)
    regime[cells.n == 0] = UNTESTED
    return Split(share, regime)
