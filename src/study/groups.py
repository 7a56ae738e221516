"""Test shifts fall into groups by kind and regime."""

import numpy as np

from ..shifts.linalg import Array

KINDS = ("predictor", "other")
REGIMES = ("identifiable", "non_identifiable", "no_shift", "no_span")
MAIN_REGIMES = REGIMES[:2]
IDENTIFIABLE, NON_IDENTIFIABLE, NO_SHIFT, NO_SPAN = range(len(REGIMES))
GROUPS = [(kind, regime) for kind in KINDS for regime in REGIMES]
# The groups by which methods are judged overall. Identifiable `other` shifts are rare.
MAIN_ROWS = [GROUPS[0], GROUPS[1], ("other", "non_identifiable")]
UNTESTED = len(GROUPS)  # training used up all of the perturbation's cells


def group_means(values: Array, group: Array, groups: int) -> Array:
    """The mean of (..., shifts) values in each group, NaN for an empty one.

    Shifts whose group number is `groups` are left out.
    """
    counts = group_sizes(group, groups)
    flat = values.reshape(values.size // group.size, group.size)
    sums = [np.bincount(group.ravel(), row, groups + 1)[:groups] for row in flat]
    means = np.reshape(sums, (*values.shape[: values.ndim - group.ndim], groups))
    return np.asarray(means / np.where(counts > 0, counts, np.nan))


def group_sizes(group: Array, groups: int) -> Array:
    return np.bincount(group.ravel(), minlength=groups + 1)[:groups]
