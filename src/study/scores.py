"""The mean error of every setting in every group of shifts."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..shifts.linalg import Array, outer
from ..shifts.moments import residual_weights
from .fits import Fits
from .groups import GROUPS, UNTESTED, group_means, group_sizes
from .held_out import HeldOut, flat


@dataclass(frozen=True)
class Scores:
    """One target's groups' `sizes` (G), and for each method the `mse` (S, G).

    An empty group has NaN, and so has a setting for which `complete` (S) is false.
    """

    sizes: Array
    complete: dict[str, Array]
    mse: dict[str, Array]


def score(cells: HeldOut, group: Array, fits: Mapping[str, Fits]) -> Scores:
    sizes, summed = group_sizes(group, len(GROUPS)), _summed_moments(cells, group)
    mse = {}
    for name, own in fits.items():
        mse[name] = np.full((len(own.status), len(GROUPS)), np.nan)
        for setting in np.flatnonzero(own.complete):
            if own.coef.size:
                total = outer(residual_weights(own.coef[setting])).ravel() @ summed
                mse[name][setting] = np.maximum(total, 0) / np.where(sizes > 0, sizes, np.nan)
            else:
                mse[name][setting] = group_means(own.errors[setting], group, len(GROUPS))
    return Scores(sizes, {name: own.complete for name, own in fits.items()}, mse)


def _summed_moments(cells: HeldOut, group: Array) -> Array:
    """An error is linear in the second moment, so each draw's are summed by group first."""
    member = (group[:, None] == np.arange(UNTESTED + 1)[:, None]) & ~cells.seen[:, None]
    summed = member.astype(float) @ flat(cells.whole.second)
    np.add.at(summed, (cells.draw, group[cells.draw, cells.place]), flat(cells.rest.second))
    return np.asarray(summed[:, :UNTESTED].mT.reshape(-1, len(GROUPS)))
