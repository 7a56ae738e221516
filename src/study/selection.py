"""Score every setting of a method in every group of shifts, and select one by each rule."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..methods.fit import Status
from ..methods.registry import ConfiguredMethod
from ..shifts.linalg import Array, outer
from ..shifts.moments import residual_weights
from .experiment import Experiment
from .fitting import BY_DRAW, Fits
from .held_out import HeldOut, flatten
from .split import GROUPS, KINDS, REGIMES, UNTESTED, Split

# The selection rules that choose from `Scores`. The rule `training` chooses earlier, while fitting.
RULES_BY_SCORE = ("fixed", "cross_target", "oracle")
NO_SETTING = -1  # in place of a setting's number, if a rule finds no usable setting
TIE = 1e-6  # errors with at most this relative difference count as equal


@dataclass(frozen=True)
class Scores:
    """The mean test errors on one target, from which the methods' settings are selected.

    `sizes` (G) counts the pairs of a draw and a shift in each group. The other fields are by
    method: `mse` (S, G) is each setting's error in each group, and `complete` (S) and
    `complete_by_draw` are as in `Fits`. An empty group has the error NaN, and so has a setting that
    is not complete.

    Methods with extra knowledge are only in `failed`, which says whether one of their fits did.
    """

    sizes: Array
    complete: dict[str, Array]
    complete_by_draw: dict[str, bool]
    mse: dict[str, Array]
    failed: dict[str, bool]


@dataclass(frozen=True)
class Choice:
    """The settings that were selected for one method on one target.

    `setting` has the setting's number for each group (G), by each rule that ranks the method.

    A setting is `usable` (S) only if it has a fit for every draw of every target: otherwise a
    method could gain by failing on the hard ones. A method with extra knowledge has no `setting`
    by any rule, and needs its fits only on the targets that it runs on.
    """

    setting: dict[str, Array]
    usable: Array


def score_settings(
    experiment: Experiment,
    split: Split,
    fits: Mapping[str, Fits],
    methods: Sequence[ConfiguredMethod],
) -> Scores:
    """Return each setting's mean error in each group, for the methods without extra knowledge."""
    failed = {m.name: Status.FAILED in fits[m.name].status for m in methods if m.informed}
    fits = {method.name: fits[method.name] for method in methods if not method.informed}
    sizes = split.groups.sizes
    summed = _summed_moments(experiment.shifts.cells, split)
    mse = {}
    for name, fitted in fits.items():
        mse[name] = np.full((len(fitted.status), len(GROUPS)), np.nan)
        if fitted.coef.size:
            weights = residual_weights(fitted.coef[fitted.complete]).swapaxes(0, 1)
            totals = sum(
                flatten(outer(v)) @ moments for v, moments in zip(weights, summed, strict=True)
            )
            mse[name][fitted.complete] = np.maximum(totals, 0) / np.where(sizes > 0, sizes, np.nan)
        elif fitted.complete.any():
            mse[name][fitted.complete] = split.groups.means(fitted.errors[fitted.complete])
    complete = {name: fitted.complete for name, fitted in fits.items()}
    by_draw = {name: fitted.complete_by_draw for name, fitted in fits.items()}
    return Scores(sizes, complete, by_draw, mse, failed)


def _summed_moments(cells: HeldOut, split: Split) -> Array:
    """Sum the test cells' second moments over each group's shifts, with shape (D, (d + 1)², G).

    An error is linear in the second moment, so one product with these sums gives a group's total.
    """
    whole = flatten(cells.whole.second)
    group = split.group
    summed = np.zeros((cells.draws, UNTESTED + 1, whole.shape[1]))
    for g in np.flatnonzero(split.groups.sizes):
        summed[:, g] = ((group == g) & ~cells.seen).astype(float) @ whole
    np.add.at(summed, (cells.draw, group[cells.draw, cells.place]), flatten(cells.rest.second))
    return np.asarray(summed[:, :UNTESTED].mT)


def choose_all(scores: Mapping[str, Scores]) -> dict[str, dict[str, Choice]]:
    """Select the settings by every rule, and return a `Choice` for each target and method.

    `scores` has the scores of every target.
    """
    targets = sorted(scores)
    sizes = np.array([scores[target].sizes for target in targets])
    choices: dict[str, dict[str, Choice]] = {target: {} for target in targets}
    for method in scores[targets[0]].mse:
        usable = np.all([scores[target].complete[method] for target in targets], axis=0)
        mse = np.array([scores[target].mse[method] for target in targets])
        by_draw = all(scores[target].complete_by_draw[method] for target in targets)
        for target, settings in zip(targets, choose_settings(mse, sizes, usable), strict=True):
            by_rule = dict(zip(RULES_BY_SCORE, settings, strict=True))
            by_rule["training"] = np.full(len(GROUPS), BY_DRAW if by_draw else NO_SETTING)
            ranked = {rule: chosen for rule, chosen in by_rule.items() if chosen[0] != NO_SETTING}
            choices[target][method] = Choice(ranked, usable)
    for method in scores[targets[0]].failed:
        usable = np.array([not any(scores[target].failed[method] for target in targets)])
        for target in targets:
            choices[target][method] = Choice({}, usable)
    return choices


def keep_fixed(complete: Iterable[Array]) -> Choice:
    """Return the `Choice` of a method that has only its fixed setting, and so needs no scores.

    `complete` has each target's `Fits.complete`. The method is ranked only if it has all its fits.
    """
    usable = np.all(list(complete), axis=0)
    return Choice({"fixed": np.zeros(len(GROUPS), int)} if usable[0] else {}, usable)


def choose_settings(mse: Array, sizes: Array, usable: Array) -> Array:
    """Return the setting (targets, 3, G) that each of the rules in `RULES_BY_SCORE` selects.

    `mse` is (targets, S, G), `sizes` (targets, G) and `usable` (S). `fixed` takes setting 0,
    `cross_target` the best on the other targets, and `oracle` the best for each target and group. A
    rule without a usable setting gives `NO_SETTING`.
    """
    targets = len(mse)
    if not usable.any():
        return np.full((targets, len(RULES_BY_SCORE), len(GROUPS)), NO_SETTING)
    mse = np.where(usable[:, None], np.nan_to_num(mse), 0)
    fixed = np.full((targets, len(GROUPS)), 0 if usable[0] else NO_SETTING)
    best = _best(_error_of_other_targets(mse, sizes)[..., None], usable)
    cross_target = np.repeat(best, len(GROUPS), axis=-1)
    return np.stack([fixed, cross_target, _best(mse, usable)], axis=1)


def _error_of_other_targets(mse: Array, sizes: Array) -> Array:
    """Return, for each target and setting, the other targets' mean error, summed over the kinds.

    One setting must serve both kinds: to know the kind is to know if a predictor is knocked down.
    """
    by_kind = (len(mse), -1, len(KINDS), len(REGIMES))
    shifts = sizes.reshape(by_kind).sum(-1)
    pooled = (mse * sizes[:, None]).reshape(by_kind).sum(-1) / np.maximum(shifts, 1)
    others = _sum_of_others((shifts > 0).astype(int))
    return np.asarray((_sum_of_others(pooled) / np.maximum(others, 1)).sum(-1))


def _sum_of_others(values: Array) -> Array:
    """Return, for each row, the sum of all the other rows.

    Subtracting the row from the total would leave rounding from it, by which a target's own errors
    could affect the setting that is chosen for it.
    """
    others = np.zeros_like(values)
    others[1:] += values.cumsum(0)[:-1]
    others[:-1] += values[::-1].cumsum(0)[::-1][1:]
    return others


def _best(errors: Array, usable: Array) -> Array:
    """Return the first usable setting with the lowest error, along axis 1 of `errors`."""
    return first_best(np.where(usable[:, None], errors, np.inf), axis=1)


def first_best(errors: Array, axis: int = 0) -> Array:
    """Return the position along `axis` of the first error that ties with the lowest.

    The fixed setting comes first, so it wins a tie.
    """
    return np.asarray((errors <= errors.min(axis, keepdims=True) * (1 + TIE)).argmax(axis))
