"""Give each test shift its kind and its regime. Only the predictors' moments are read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..settings.study import Splitting
from ..shifts.linalg import Array
from ..shifts.overlap import hotelling_p_value, overlap
from .experiment import Experiment
from .groups import (
    GROUPS,
    IDENTIFIABLE,
    MAIN_REGIMES,
    NO_SHIFT,
    NO_SPAN,
    NON_IDENTIFIABLE,
    REGIMES,
    UNTESTED,
    Grouping,
)


@dataclass(frozen=True)
class Split:
    """For each draw and shift (D, E), the overlap and the position in GROUPS, or UNTESTED."""

    overlap: Array
    group: Array

    @cached_property
    def groups(self) -> Grouping:
        return Grouping.of(self.group, len(GROUPS))

    @cached_property
    def tested(self) -> Array:
        return np.asarray(self.group != UNTESTED)

    @cached_property
    def kind(self) -> Array:
        return self.group // len(REGIMES)

    @cached_property
    def regime(self) -> Array:
        return np.asarray(self.group - self.kind * len(REGIMES))

    @cached_property
    def in_main_regime(self) -> Array:
        """Where both training and the test showed a shift, so that the overlap has a meaning."""
        return np.asarray(self.tested & (self.regime < len(MAIN_REGIMES)))


def split(experiment: Experiment, rule: Splitting) -> Split:
    shifts, span = experiment.shifts, experiment.draws.training.span
    cells, control = shifts.cells, shifts.reference.without_target()
    whole, rest = cells.whole.without_target(), cells.rest.without_target()
    shifted = [hotelling_p_value(control, own) < rule.shift_alpha for own in (whole, rest)]
    share = overlap(experiment.shown, whole.mean)
    share[cells.draw, cells.place] = overlap(experiment.shown[cells.draw], rest.mean[:, None])[:, 0]
    regime = np.full(share.shape, NON_IDENTIFIABLE, np.int8)
    regime[(share >= rule.overlap_threshold) | cells.seen] = IDENTIFIABLE
    regime[~cells.by_draw(*shifted)] = NO_SHIFT
    regime[span.rank == 0] = NO_SPAN
    regime += len(REGIMES) * ~shifts.direct
    regime[cells.n == 0] = UNTESTED
    return Split(share, regime)
