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
    """Shifts in groups: each group's `sizes`, and a row of `members` for each that has any."""

    sizes: Array
    members: Array

    @classmethod
    def of(cls, group: Array, groups: int) -> "Grouping":
        """From the group (D, E) of each shift. Those whose number is `groups` are left out."""
        members = group.astype(np.int8).ravel() == np.arange(groups, dtype=np.int8)[:, None]
        sizes = np.array([np.count_nonzero(own) for own in members])
        return cls(sizes, members[sizes > 0].astype(float))

    def means(self, values: Array) -> Array:
        """The mean (…, groups) of finite values (…, D, E) in each group, NaN for an empty one."""
        sums, filled = np.zeros((*values.shape[:-2], len(self.sizes))), self.sizes > 0
        for row in np.ndindex(values.shape[:-2]):  # so that no bit depends on the other rows
            if values.dtype != bool or values[row].any():  # most statuses never occur
                sums[row][filled] = self.members @ values[row].ravel().astype(float, copy=False)
        return np.asarray(sums / np.where(filled, self.sizes, np.nan))
