"""Give each test shift its kind and its regime. Only the predictors' moments are read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..settings.study import Splitting
from ..shifts.linalg import Array
from ..shifts.overlap import hotelling_p_value, overlap
from .experiment import Experiment

# A shift is of the kind "predictor" if all the genes that it perturbs are predictors of the task.
KINDS = ("predictor", "other")
PREDICTOR, OTHER = range(len(KINDS))
REGIMES = ("identifiable", "non_identifiable", "no_shift", "no_span")
MAIN_REGIMES = REGIMES[:2]
IDENTIFIABLE, NON_IDENTIFIABLE, NO_SHIFT, NO_SPAN = range(len(REGIMES))
GROUPS = [(kind, regime) for kind in KINDS for regime in REGIMES]
# The groups that a method's regret covers.
MAIN_ROWS = [(kind, regime) for kind in KINDS for regime in MAIN_REGIMES]
UNTESTED = len(GROUPS)  # the group number of a shift whose cells were all used for training


@dataclass(frozen=True)
class Grouping:
    """An assignment of each pair of a draw and a shift to a group.

    `sizes` counts the pairs in each group. `members` has a row of D × E zeros and ones for each
    group that is not empty.
    """

    sizes: Array
    members: Array

    @classmethod
    def of(cls, group: Array, groups: int) -> "Grouping":
        """Build the grouping from each pair's group number (D, E), with `groups` groups in all.

        Pairs whose number equals `groups` belong to none.
        """
        members = group.astype(np.int8).ravel() == np.arange(groups, dtype=np.int8)[:, None]
        sizes = np.array([np.count_nonzero(mask) for mask in members])
        return cls(sizes, members[sizes > 0].astype(float))

    def means(self, values: Array) -> Array:
        """Return each group's mean (…, groups) of finite values (…, D, E), NaN if it is empty."""
        sums = np.zeros((*values.shape[:-2], len(self.sizes)))
        filled = self.sizes > 0
        for row in np.ndindex(values.shape[:-2]):  # so that no bit depends on the other rows
            if values.dtype != bool or values[row].any():  # most statuses never occur
                sums[row][filled] = self.members @ values[row].ravel().astype(float, copy=False)
        return np.asarray(sums / np.where(filled, self.sizes, np.nan))

    def worst(self, errors: Array, eligible: Array) -> Array:
        """Return each group's largest error (M, groups) of a shift, from the errors (M, D, E).

        A shift's error is its mean over the draws in which it belongs to the group and is
        `eligible` (D, E). A group without such a shift gets NaN.
        """
        worst = np.full((len(errors), len(self.sizes)), np.nan)
        for group, members in zip(np.flatnonzero(self.sizes), self.members, strict=True):
            members = members.reshape(errors.shape[1:]) * eligible
            draws = members.sum(0)
            if (counted := draws > 0).any():
                sums = np.einsum("mde,de->me", errors, members)
                worst[:, group] = (sums[:, counted] / draws[counted]).max(1)
        return worst


@dataclass(frozen=True)
class Split:
    """How the test shifts of an experiment divide into groups, by kind and regime.

    For each draw and shift (D, E), `overlap` is the share of the shift that lies in the training
    span, and `group` is its position in `GROUPS`, or `UNTESTED`.
    """

    overlap: Array
    group: Array

    @cached_property
    def groups(self) -> Grouping:
        """The shifts by kind and regime."""
        return Grouping.of(self.group, len(GROUPS))

    @cached_property
    def tested(self) -> Array:
        """The mask (D, E) of the shifts that have cells left to test on."""
        return np.asarray(self.group != UNTESTED)

    @cached_property
    def kind(self) -> Array:
        """Each shift's kind (D, E), as a position in `KINDS`, valid only where `tested`."""
        return self.group // len(REGIMES)

    @cached_property
    def regime(self) -> Array:
        """Each shift's regime (D, E), as a position in `REGIMES`, valid only where `tested`."""
        return np.asarray(self.group - self.kind * len(REGIMES))

    @cached_property
    def in_main_regime(self) -> Array:
        """The mask (D, E) of the shifts that are identifiable or non-identifiable.

        There both training and the test showed a shift, so the overlap has a meaning.
        """
        return np.asarray(self.tested & (self.regime < len(MAIN_REGIMES)))


def classify_shifts(experiment: Experiment, rule: Splitting) -> Split:
    """Measure each test shift's overlap with the training span, and assign its kind and regime."""
    shifts = experiment.shifts
    span = experiment.draws.training.span
    cells = shifts.cells
    control = shifts.reference.without_target()
    whole, rest = cells.whole.without_target(), cells.rest.without_target()
    shifted = [hotelling_p_value(control, tested) < rule.shift_alpha for tested in (whole, rest)]
    share = overlap(experiment.population_span, whole.mean)
    spans = experiment.population_span[cells.draw]
    share[cells.draw, cells.place] = overlap(spans, rest.mean[:, None])[:, 0]
    in_span = (share >= rule.overlap_threshold) | cells.seen
    regime = assign_regimes(in_span, cells.by_draw(*shifted), span.rank)
    kind = np.where(shifts.direct, PREDICTOR, OTHER).astype(np.int8)
    group = kind * len(REGIMES) + regime  # the position in GROUPS
    group[cells.n == 0] = UNTESTED
    return Split(share, group)


def assign_regimes(in_span: Array, shifted: Array, span_rank: Array) -> Array:
    """Return each shift's regime (..., E), as a position in `REGIMES`.

    It is `no_span` if the training span's rank (...) is 0, and else `no_shift` unless the test
    cells have `shifted`. For the rest, `in_span` tells identifiable from non-identifiable.
    """
    regime = np.full(in_span.shape, NON_IDENTIFIABLE, np.int8)
    regime[in_span] = IDENTIFIABLE
    regime[~shifted] = NO_SHIFT
    regime[span_rank == 0] = NO_SPAN
    return regime
