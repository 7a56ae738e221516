"""Test shifts fall into groups by kind and regime."""

from dataclasses import dataclass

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


@dataclass(frozen=True)
class Grouping:
    """Shifts sorted into groups: each group's `sizes`, and their places in that `order`."""

    sizes: Array
    order: Array

    @classmethod
    def of(cls, group: Array, groups: int) -> "Grouping":
        """From the group (D, E) of each shift. Those whose number is `groups` are left out."""
        codes = group.astype(np.int8).ravel()
        order = np.argsort(codes, kind="stable")
        starts = codes[order].searchsorted(np.arange(groups + 1, dtype=np.int8))
        return cls(np.diff(starts), order[: starts[-1]])

    def means(self, values: Array) -> Array:
        """The mean (…, groups) of values (…, D, E) in each group, NaN for an empty one."""
        filled, means = np.flatnonzero(self.sizes), np.zeros((*values.shape[:-2], len(self.sizes)))
        starts = (self.sizes.cumsum() - self.sizes)[filled]
        for row in np.ndindex(values.shape[:-2]) if len(filled) else ():
            if values.dtype != bool or values[row].any():  # most statuses never occur
                in_order = values[row].take(self.order)
                means[row][filled] = np.add.reduceat(in_order, starts, dtype=float)
        return np.asarray(means / np.where(self.sizes > 0, self.sizes, np.nan))
