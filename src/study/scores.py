"""The mean error of every setting in every group of shifts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from ..methods.instance import Instance
from ..shifts.linalg import Array, outer
from ..shifts.moments import residual_weights
from .experiment import Experiment
from .fits import Fits
from .groups import GROUPS, UNTESTED
from .held_out import HeldOut, flat
from .split import Split


@dataclass(frozen=True)
class Scores:
    """One target's groups' `sizes` (G), and for each method the `mse` (S, G).

    An empty group has NaN, and so has a setting for which `complete` (S) is false.
    """

    sizes: Array
    complete: dict[str, Array]
    mse: dict[str, Array]


def score(
    experiment: Experiment, split: Split, fits: Mapping[str, Fits], methods: Iterable[Instance]
) -> Scores:
    """Of the methods without extra knowledge."""
    fits = {method.name: fits[method.name] for method in methods if not method.informed}
    sizes, summed = split.groups.sizes, _summed_moments(experiment.shifts.cells, split)
    mse = {}
    for name, own in fits.items():
        mse[name] = np.full((len(own.status), len(GROUPS)), np.nan)
        if own.coef.size:
            weights = residual_weights(own.coef[own.complete]).swapaxes(0, 1)
            totals = sum(
                flat(outer(v)) @ moments for v, moments in zip(weights, summed, strict=True)
            )
            mse[name][own.complete] = np.maximum(totals, 0) / np.where(sizes > 0, sizes, np.nan)
        elif own.complete.any():
            mse[name][own.complete] = split.groups.means(own.errors[own.complete])
    return Scores(sizes, {name: own.complete for name, own in fits.items()}, mse)


def _summed_moments(cells: HeldOut, split: Split) -> Array:
    """An error is linear in the second moment, so it is summed by group first: (D, (d + 1)², G)."""
    whole, group = flat(cells.whole.second), split.group
    summed = np.zeros((cells.draws, UNTESTED + 1, whole.shape[1]))
    for g in np.flatnonzero(split.groups.sizes):
        summed[:, g] = ((group == g) & ~cells.seen).astype(float) @ whole
    np.add.at(summed, (cells.draw, group[cells.draw, cells.place]), flat(cells.rest.second))
    return np.asarray(summed[:, :UNTESTED].mT)
