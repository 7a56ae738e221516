"""The sensitivity and coverage studies: the fixed settings again, under other designs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby

import numpy as np
import pandas as pd

from ..files import PathLike
from ..shifts.linalg import Array
from ..tables import write_tsv
from .design import Variant
from .groups import GROUPS, IDENTIFIABLE, KINDS, NO_SHIFT, group_means
from .rank import COLUMNS, Row, chosen_results, control_mean_errors, error_rows
from .rankings import ranking, with_notes, with_relative_mse
from .shard import Task
from .statistics import intervals, log_ratio

SUBSETS = ("all", "trained", "never_trained")
KEYS = ["k", "kind", "shifts", "method"]
NO_TASK = "no task can be trained this way"


def summarise_variants(
    tasks: Iterable[Task],
    methods: Sequence[str],
    variants: Sequence[Variant],
    simulated: bool,
    outputs: Mapping[str, PathLike],
) -> None:
    coverage = [variant for variant in variants if variant.design.perturbations]
    sensitivity = [variant for variant in variants if not variant.design.perturbations]
    coverage_designs = {variant.design.name for variant in coverage}
    rows: dict[str, list[Row]] = {}
    unranked: dict[str, dict[str, str]] = {}
    no_span: dict[str, float] = {}
    for design, alike in groupby(tasks, lambda task: task.draws.design):
        batch = list(alike)
        unranked[design] = {
            name: f"unranked: {fits.message}"
            for task in batch
            for name, fits in task.fits.items()
            if not fits.complete[0]
        }
        names = [name for name in methods if name not in unranked[design]]
        rows_of = _coverage_rows if design in coverage_designs else _sensitivity_rows
        rows[design] = [
            {"target": task.draws.target, **row} for task in batch for row in rows_of(task, names)
        ]
        no_span[design] = np.concatenate([t.draws.training.span.rank == 0 for t in batch]).mean()

    def reasons(variant: Variant) -> Mapping[str, str]:
        return unranked.get(variant.design.name, dict.fromkeys(methods, NO_TASK))

    def rankings_of(variant: Variant) -> pd.DataFrame:
        errors = pd.DataFrame(rows.get(variant.design.name), columns=COLUMNS["errors"])
        table = ranking(errors, methods, reasons(variant))
        table.insert(0, "level", variant.level)
        table.insert(0, "factor", variant.factor)
        return table.assign(no_span_share=no_span.get(variant.design.name, np.nan))

    table = pd.DataFrame(columns=["factor", "level", "kind", "regime", "method", "rank"])
    if sensitivity:
        table = pd.concat(map(rankings_of, sensitivity))
    write_tsv(outputs["sensitivity"], table, simulated)
    by_target = [{"k": v.level, **row} for v in coverage for row in rows.get(v.design.name, [])]
    table = _coverage_table(by_target, methods, {v.level: reasons(v) for v in coverage})
    write_tsv(outputs["coverage"], table, simulated)


def _fixed_results(task: Task, names: list[str]) -> tuple[Array, Array]:
    settings = dict.fromkeys(names, np.zeros(len(GROUPS), dtype=int))
    return chosen_results(task, settings, lambda m, g: task.fits[m].shift_errors(g, task.shifts))


def _sensitivity_rows(task: Task, names: list[str]) -> Iterator[Row]:
    return error_rows(task, names, *_fixed_results(task, names))


def _coverage_rows(task: Task, names: list[str]) -> Iterator[Row]:
    """Errors over all regimes: k moves shifts between regimes, which is the point of it."""
    split, seen = task.split, task.shifts.seen
    errors, _ = _fixed_results(task, names)
    for subset, member in zip(SUBSETS, (True, seen, ~seen), strict=True):
        kind = np.where(split.tested & member, split.kind, len(KINDS))
        shifted = np.where(split.regime == NO_SHIFT, len(KINDS), kind)
        share = group_means(split.regime == IDENTIFIABLE, shifted, len(KINDS))
        baseline = group_means(control_mean_errors(task), kind, len(KINDS))
        means = group_means(errors, kind, len(KINDS))
        for i in np.flatnonzero(~np.isnan(baseline)):
            shared = {"kind": KINDS[i], "shifts": subset, "identifiable_share": share[i]}
            for name, mse in zip(names, means[:, i], strict=True):
                yield shared | {"method": name, "mse": mse, "control_mean_mse": baseline[i]}


def _coverage_table(
    rows: list[Row], methods: Sequence[str], unranked: Mapping[str | int, Mapping[str, str]]
) -> pd.DataFrame:
    """`log_change` compares each target's error with its own at the smallest k."""
    columns = ["target", *KEYS, "mse", "control_mean_mse", "identifiable_share"]
    errors = with_relative_mse(pd.DataFrame(rows, columns=columns)).astype({"mse": float})
    first = errors.groupby(["target", *KEYS[1:]])["mse"].transform("first")
    errors["log_change"] = log_ratio(errors["mse"], first)
    parts = [
        intervals(errors, KEYS, "mse"),
        intervals(errors, KEYS, "relative_mse"),
        intervals(errors, KEYS, "log_change", low=-np.inf),
        intervals(errors, KEYS, "identifiable_share", high=1),
        errors.groupby(KEYS).size().rename("n_targets"),
    ]
    every = pd.MultiIndex.from_product([list(unranked), KINDS, SUBSETS, methods], names=KEYS)
    table = pd.concat([part.reindex(every) for part in parts], axis=1).reset_index()
    table["n_targets"] = table["n_targets"].fillna(0).astype(int)
    noted = [with_notes(table[table["k"] == k], reasons) for k, reasons in unranked.items()]
    return pd.concat(noted) if noted else table.assign(note="")
