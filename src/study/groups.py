"""Test shifts fall into groups by kind and regime."""

from dataclasses import dataclass

import numpy as np

from ..shifts.linalg import Array

KINDS = ("predictor", "other")
REGIMES = ("identifiable", "non_identifiable", "no_shift", "no_span")
MAIN_REGIMES = REGIMES[:2]
IDENTIFIABLE, NON_IDENTIFIABLE, NO_SHIFT, NO_SPAN = range(len(REGIMES))
GROUPS = [(kind, regime) for kind in KINDS for regime in REGIMES]
UNTESTED = len(GROUPS)  # training used up all of the perturbation's cells


@dataclass(frozen=True)
class Split:
    """For each draw and shift, the overlap and the position in GROUPS, or UNTESTED."""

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


def group_means(values: Array, group: Array, groups: int) -> Array:
    """The mean of (..., shifts) values in each group, NaN for an empty one.

    Shifts whose group number is `groups` are left out.
    """
    counts = group_sizes(group, groups)
    flat = values.reshape(-1, group.size)
    sums = [np.bincount(group.ravel(), row, groups + 1)[:groups] for row in flat]
    means = np.reshape(sums, (*values.shape[: values.ndim - group.ndim], groups))
    return np.asarray(means / np.where(counts > 0, counts, np.nan))


def group_sizes(group: Array, groups: int) -> Array:
    return np.bincount(group.ravel(), minlength=groups + 1)[:groups]
