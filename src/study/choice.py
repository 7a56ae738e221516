"""Pick each method's setting by three rules."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from ..shifts.linalg import Array
from .groups import GROUPS, KINDS, REGIMES
from .scores import Scores

SELECTIONS = ("fixed", "cross_target", "oracle")
NONE = -1
TIE = 1e-6  # errors within this ratio count as equal


@dataclass(frozen=True)
class Choice:
    """For one target and method, the `setting` (SELECTIONS, G) of each rule, or NONE.

    A setting is `usable` (S) only if it has a fit for every draw of every target: otherwise a
    method could gain by failing on the hard ones.
    """

    setting: Array
    usable: Array


def choose_all(scores: Mapping[str, Scores]) -> dict[str, dict[str, Choice]]:
    """From each target's scores to each target's choice for each method."""
    targets = sorted(scores)
    sizes = np.array([scores[target].sizes for target in targets])
    found: dict[str, dict[str, Choice]] = {target: {} for target in targets}
    for method in scores[targets[0]].mse:
        usable = np.all([scores[target].complete[method] for target in targets], axis=0)
        mse = np.array([scores[target].mse[method] for target in targets])
        for target, setting in zip(targets, choose(mse, sizes, usable), strict=True):
            found[target][method] = Choice(setting, usable)
    return found


def keep_fixed(complete: Iterable[Array]) -> Choice:
    """The choice among a single setting, which needs no scores, from each target's `complete`."""
    usable = np.all(list(complete), axis=0)
    return Choice(np.full((len(SELECTIONS), len(GROUPS)), 0 if usable[0] else NONE), usable)


def choose(mse: Array, sizes: Array, usable: Array) -> Array:
    """From `mse` (targets, S, G) to setting numbers (targets, SELECTIONS, G)."""
    targets = len(mse)
    if not usable.any():
        return np.full((targets, len(SELECTIONS), len(GROUPS)), NONE)
    mse = np.where(usable[:, None], np.nan_to_num(mse), 0)
    fixed = np.full((targets, len(GROUPS)), 0 if usable[0] else NONE)
    best = _best(_others_error(mse, sizes)[..., None], usable)
    cross_target = np.repeat(best, len(GROUPS), axis=-1)
    return np.stack([fixed, cross_target, _best(mse, usable)], axis=1)


def _others_error(mse: Array, sizes: Array) -> Array:
    """For each target and setting, the other targets' mean error, summed over the kinds.

    One setting must serve both kinds: to know the kind is to know if a predictor is knocked down.
    """
    by_kind = (len(mse), -1, len(KINDS), len(REGIMES))
    shifts = sizes.reshape(by_kind).sum(-1)
    pooled = (mse * sizes[:, None]).reshape(by_kind).sum(-1) / np.maximum(shifts, 1)
    others = _sum_of_others((shifts > 0).astype(int))
    return np.asarray((_sum_of_others(pooled) / np.maximum(others, 1)).sum(-1))


def _sum_of_others(values: Array) -> Array:
    """Each sum leaves its own row out, rather than subtracting it: not a bit of it may remain."""
    others = np.zeros_like(values)
    others[1:] += values.cumsum(0)[:-1]
    others[:-1] += values[::-1].cumsum(0)[::-1][1:]
    return others


def _best(errors: Array, usable: Array) -> Array:
    """The first setting that ties with the best. The fixed setting comes first."""
    errors = np.where(usable[:, None], errors, np.inf)
    return np.asarray((errors <= errors.min(1, keepdims=True) * (1 + TIE)).argmax(1))
