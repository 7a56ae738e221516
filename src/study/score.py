"""The score stage: the mean error of every setting in every group of shifts."""

from dataclasses import dataclass

import numpy as np

from ..shifts.linalg import Array, outer
from ..shifts.moments import residual_weights
from .fits import flat
from .groups import GROUPS, group_means, group_sizes
from .shard import Task


@dataclass(frozen=True)
class Scores:
    """One target's `mse` (settings of all methods in turn, groups), and the groups' `sizes`.

    An empty group has NaN, and so has a setting for which `complete` is false.
    """

    target: str
    sizes: Array
    complete: Array
    mse: Array


def score(task: Task) -> Scores:
    """An error is linear in the second moment, so a group's moments are summed first."""
    group, index = task.split.group, task.shifts.index
    sizes = group_sizes(group, len(GROUPS))
    member = np.zeros((len(index), len(GROUPS) + 1, len(task.shifts.moments.n)))
    member[np.arange(len(index))[:, None], group, index] = 1
    summed = (member[:, :-1] @ flat(task.shifts.moments.second)).mT.reshape(-1, len(GROUPS))
    rows = []
    for fits in task.fits.values():
        if fits.errors.size:
            mse = group_means(fits.errors, group, len(GROUPS))
        else:
            weights = outer(residual_weights(fits.coef)).reshape(len(fits.coef), -1)
            mse = np.maximum(weights @ summed, 0) / np.where(sizes > 0, sizes, np.nan)
        rows.append(np.where(fits.complete[:, None], mse, np.nan))
    complete = np.concatenate([fits.complete for fits in task.fits.values()])
    return Scores(task.draws.target, sizes, complete, np.concatenate(rows))
