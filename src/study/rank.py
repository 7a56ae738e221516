"""The rank stage: recompute errors shift by shift for the chosen settings, and rank them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from ..files import PathLike
from ..methods.result import Status
from ..shifts.linalg import Array
from ..tables import write_parquet
from .cells import PanelInfo
from .groups import (
    GROUPS,
    KINDS,
    MAIN_REGIMES,
    UNTESTED,
    group_means,
    group_sizes,
)
from .instances import SELECTIONS, Instance, roles
from .selection import NONE, Choice
from .shard import Task
from .statistics import ranks

Row = dict[str, Any]
INFORMED = "informed"
FAILED_IN_GRID = "failed_in_grid"
OVERLAP_BINS = 10
COLUMNS = {
    "errors": [
        *("selection", "target", "kind", "regime", "method", "n_shifts", "mse", "rank"),
        *("control_mean_mse", "definite_mse", "indefinite_share", "abstain_share"),
    ],
    "curves": ["selection", "target", "method", "strength", *MAIN_REGIMES, "n_draws", "n_left_out"],
    "by_overlap": ["selection", "target", "kind", "overlap", "method", "mse", "control_mean_mse"],
    "statuses": ["target", "method", "status", "n_fits", "message"],
    "coefficients": ["target", "trained_on", "repeat", "method", "status", "coef"],
}


def rank_shard(
    info: PanelInfo,
    tasks: Iterable[Task],
    methods: Sequence[Instance],
    choices: Iterable[Choice],
    outputs: Mapping[str, PathLike],
) -> None:
    """Write a few rows for each target. The errors of single shifts are never stored."""
    chosen = {choice.target: choice.setting for choice in choices}
    tables = defaultdict(list)
    for task in tasks:
        for table, row in _task_rows(info, task, methods, chosen[task.draws.target]):
            tables[table].append({"target": task.draws.target, **row})
    for name, columns in COLUMNS.items():
        write_parquet(outputs[name], pd.DataFrame(tables[name], columns=columns))


def _task_rows(
    info: PanelInfo, task: Task, methods: Sequence[Instance], chosen: Array
) -> Iterator[tuple[str, Row]]:
    plain = [method.name for method in methods if not method.informed]
    rules = {
        selection: {name: row for name, row in zip(plain, settings, strict=True) if row[0] != NONE}
        for selection, settings in zip(SELECTIONS, chosen.swapaxes(0, 1), strict=True)
    }
    informed = [method.name for method in methods if method.informed]
    available = [name for name in informed if task.fits[name].complete[0]]
    rules[INFORMED] = rules["fixed"] | dict.fromkeys(available, np.zeros(len(GROUPS), dtype=int))
    errors_of = cache(lambda name, setting: task.fits[name].shift_errors(setting, task.shifts))
    for selection, settings in rules.items():
        if not settings:
            continue
        errors, status = chosen_results(task, settings, errors_of)
        # Ranks among fewer methods would not be comparable with the other targets' ranks.
        partial = {"rank": np.nan} if selection == INFORMED and available != informed else {}
        for row in error_rows(task, list(settings), errors, status, roles(methods).get("drig")):
            yield "errors", {"selection": selection, **row, **partial}
        if selection != INFORMED:
            for row in _curve_rows(task, settings):
                yield "curves", {"selection": selection, **row}
            for row in _overlap_rows(task, list(settings), errors):
                yield "by_overlap", {"selection": selection, **row}
    yield from _fit_rows(info, task)


def chosen_results(
    task: Task, settings: Mapping[str, Array], errors_of: Callable[[str, int], Array]
) -> tuple[Array, Array]:
    """Errors and statuses (methods, D, E), each shift under the setting chosen for its group."""
    group = task.split.group
    errors = np.empty((len(settings), *group.shape))
    status = np.empty(errors.shape, np.int8)
    for m, (name, by_group) in enumerate(settings.items()):
        for i, setting in enumerate(np.unique(by_group)):
            # The first setting fills every shift, and later ones overwrite their own groups.
            where = np.append(by_group == setting, False)[group] if i else True
            np.copyto(errors[m], errors_of(name, setting), where=where)
            np.copyto(status[m], task.fits[name].shift_status(setting, task.shifts), where=where)
    return errors, status


def control_mean_errors(task: Task) -> Array:
    return np.asarray(task.shifts.moments.second[:, -1, -1][task.shifts.index])


def error_rows(
    task: Task, names: list[str], errors: Array, status: Array, drig: str | None = None
) -> Iterator[Row]:
    """Means within each group. `definite_mse` omits the draws in which `drig` is indefinite."""
    group = task.split.group.astype(np.intp)
    definite = group
    if drig in names:
        definite = np.where(status[names.index(drig)] == Status.INDEFINITE, UNTESTED, group)
    columns = {
        "mse": group_means(errors, group, len(GROUPS)),
        "rank": group_means(ranks(errors), group, len(GROUPS)),
        "definite_mse": group_means(errors, definite, len(GROUPS)),
        "indefinite_share": group_means(status == Status.INDEFINITE, group, len(GROUPS)),
        "abstain_share": group_means(status == Status.ABSTAINS, group, len(GROUPS)),
    }
    baseline = group_means(control_mean_errors(task), group, len(GROUPS))
    for g, size in enumerate(group_sizes(group, len(GROUPS))):
        kind, regime = GROUPS[g]
        shared = {"kind": kind, "regime": regime, "n_shifts": size, "control_mean_mse": baseline[g]}
        for m, name in enumerate(names if size else ()):
            yield shared | {"method": name} | {key: values[m, g] for key, values in columns.items()}


def _curve_rows(task: Task, settings: Mapping[str, Array]) -> Iterator[Row]:
    """Pool each regime's kept cells within a draw, then average the draws that have both."""
    shifts = task.shifts
    groups = [GROUPS.index(("predictor", regime)) for regime in MAIN_REGIMES]
    cells = [(task.split.group[:, shifts.own, None] == g) * shifts.curves.n for g in groups]
    both = cells[0].any(axis=(1, 2)) & cells[1].any(axis=(1, 2))
    counts = {"n_draws": both.sum(), "n_left_out": (~both).sum()}
    for name, by_group in settings.items():
        means = np.full((2, len(shifts.strengths)), np.nan)
        for r, (g, n) in enumerate(zip(groups, cells, strict=True) if both.any() else ()):
            errors = task.fits[name].strength_errors(by_group[g], shifts)
            means[r] = ((n * errors)[both].sum(1) / n[both].sum(1)).mean(0)
        for strength, pair in zip(shifts.strengths, means.T, strict=True):
            by_regime = dict(zip(MAIN_REGIMES, pair, strict=True))
            yield {"method": name, "strength": strength, **by_regime, **counts}


def _overlap_rows(task: Task, names: list[str], errors: Array) -> Iterator[Row]:
    split, total = task.split, len(KINDS) * OVERLAP_BINS
    step = np.minimum((split.overlap * OVERLAP_BINS).astype(np.intp), OVERLAP_BINS - 1)
    place = np.where(split.in_main_regime, split.kind * OVERLAP_BINS + step, total)
    means = group_means(errors, place, total)
    baseline = group_means(control_mean_errors(task), place, total)
    for i in np.flatnonzero(~np.isnan(baseline)):
        where = {
            "kind": KINDS[i // OVERLAP_BINS],
            "overlap": (i % OVERLAP_BINS + 0.5) / OVERLAP_BINS,
        }
        for name, mse in zip(names, means[:, i], strict=True):
            yield where | {"method": name, "mse": mse, "control_mean_mse": baseline[i]}


def _fit_rows(info: PanelInfo, task: Task) -> Iterator[tuple[str, Row]]:
    """The statuses and coefficients at the fixed setting, and failures at the others."""
    for name, fits in task.fits.items():
        counts = np.bincount(fits.status[0].ravel(), minlength=len(Status))
        if in_grid := (fits.status[1:] == Status.FAILED).sum():
            row = {"status": FAILED_IN_GRID, "n_fits": in_grid, "message": fits.message}
            yield "statuses", {"method": name, **row}
        for code in np.flatnonzero(counts).tolist():
            message = fits.message if code >= Status.SKIPPED else ""
            row = {"status": Status(code).label, "n_fits": counts[code], "message": message}
            yield "statuses", {"method": name, **row}
        if fits.coef.size and not fits.version.size and fits.complete[0]:
            for i, repeat in enumerate(task.draws.repeat):
                draw = {"trained_on": info.labels[task.draws.trained_on[i, 0]], "repeat": repeat}
                fit = {"status": Status(fits.status[0, i, 0]).label, "coef": fits.coef[0, i, 0]}
                yield "coefficients", {"method": name, **draw, **fit}
