"""The select stage: pick each method's setting by three rules."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..files import PathLike
from ..shifts.linalg import Array
from ..tables import write_tsv
from .groups import GROUPS, KINDS, MAIN_REGIMES, REGIMES
from .instances import SELECTIONS, Instance, describe
from .records import write_records
from .score import Scores
from .statistics import TIE

NONE = -1
PATH_COLUMNS = ["method", "kind", "setting", "fixed", *MAIN_REGIMES, "n_targets", "line", "step"]


@dataclass(frozen=True)
class Choice:
    """One target's setting numbers (methods, SELECTIONS, GROUPS). NONE leaves a method unranked."""

    target: str
    setting: Array


def choose(mse: Array, sizes: Array, usable: Array) -> Array:
    """From `mse` (targets, settings, groups) to setting numbers (targets, SELECTIONS, groups).

    A setting is `usable` only if it has a fit for every draw of every target: otherwise a method
    could gain by failing on the hard ones.
    """
    targets = len(mse)
    if not usable.any():
        return np.full((targets, len(SELECTIONS), len(GROUPS)), NONE)
    mse = np.where(usable[:, None], np.nan_to_num(mse), 0)
    by_kind = (targets, -1, len(KINDS), len(REGIMES))
    totals = (mse * sizes[:, None]).reshape(by_kind).sum(-1)
    pooled = totals / np.maximum(sizes.reshape(by_kind).sum(-1), 1)
    # Each sum leaves its own target out, rather than subtracting it: not a bit of it may remain.
    others = np.array([np.delete(pooled, t, axis=0).sum(0) for t in range(targets)])
    fixed = np.full((targets, len(GROUPS)), 0 if usable[0] else NONE)
    cross_target = np.repeat(_best(others, usable), len(REGIMES), axis=-1)
    return np.stack([fixed, cross_target, _best(mse, usable)], axis=1)


def _best(errors: Array, usable: Array) -> Array:
    """The first setting that ties with the best. The fixed setting comes first."""
    errors = np.where(usable[:, None], errors, np.inf)
    return np.asarray((errors <= errors.min(1, keepdims=True) * (1 + TIE)).argmax(1))


def select(
    scores: Iterable[Scores],
    methods: Sequence[Instance],
    simulated: bool,
    outputs: Mapping[str, PathLike],
) -> None:
    ordered = sorted(scores, key=lambda scored: scored.target)
    targets = np.array([scored.target for scored in ordered], dtype=object)
    sizes = np.array([scored.sizes for scored in ordered])
    cuts = np.cumsum([len(method.settings) for method in methods])[:-1]
    every_mse = np.split(np.array([scored.mse for scored in ordered]), cuts, axis=1)
    every_usable = np.split(np.all([scored.complete for scored in ordered], axis=0), cuts)
    chosen, tables, paths = [], [], []
    for method, mse, usable in zip(methods, every_mse, every_usable, strict=True):
        chosen.append(choose(mse, sizes, usable))
        tables.append(_chosen_table(method, targets, sizes, chosen[-1]))
        paths += _path(method, mse, sizes, usable)
    write_records(outputs["choices"], map(Choice, targets, np.stack(chosen, axis=1)))
    write_tsv(outputs["selected"], pd.concat(tables), simulated)
    write_tsv(outputs["paths"], pd.DataFrame(paths, columns=PATH_COLUMNS), simulated)


def _chosen_table(method: Instance, targets: Array, sizes: Array, chosen: Array) -> pd.DataFrame:
    target, selection, group = np.nonzero((chosen != NONE) & (sizes[:, None] > 0))
    setting, groups = chosen[target, selection, group], np.array(GROUPS)
    edges = np.array([_at_edge(method, values) for values in method.settings])
    return pd.DataFrame(
        {
            "method": method.name,
            "target": targets[target],
            "selection": np.array(SELECTIONS)[selection],
            "kind": groups[group, 0],
            "regime": groups[group, 1],
            "setting": np.array([describe(values) for values in method.settings])[setting],
            "at_grid_edge": edges[setting] & (selection > 0),
        }
    )


def _at_edge(method: Instance, setting: Mapping[str, Any]) -> bool:
    """Whether a value is the first or last of a numeric grid, short of its range's own limit."""
    limits = (0, 1) if method.method == "icp" else (0, np.inf)
    for name, grid in method.grid.items():
        values = [*grid, method.fixed[name]]
        numeric = all(isinstance(value, int | float) for value in values)
        if numeric and setting[name] in {min(values), max(values)} - set(limits):
            return True
    return False


def _path(method: Instance, mse: Array, sizes: Array, usable: Array) -> list[tuple[Any, ...]]:
    """Each setting's error in the two regimes, over the targets that have both.

    Along a `line` only the grid's last setting by name varies, and `step` is its place there.
    """
    rows, settings = [], method.settings
    moving = max(method.grid, default="")
    values = method.grid.get(moving, [])
    for kind in KINDS:
        pair = [GROUPS.index((kind, regime)) for regime in MAIN_REGIMES]
        both = (sizes[:, pair] > 0).all(-1)
        for g in np.flatnonzero(usable & both.any()):
            line, step = "fixed", 0
            if settings[g].get(moving) in values:
                line = describe({**settings[g], moving: "any"})
                step = values.index(settings[g][moving])
            errors = mse[both, g][:, pair].mean(0)
            setting = describe(settings[g])
            rows.append((method.name, kind, setting, g == 0, *errors, both.sum(), line, step))
    return rows
