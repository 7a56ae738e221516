"""Average per-target results over targets, with intervals."""

from collections.abc import Mapping, Sequence

import pandas as pd

from .groups import KINDS, REGIMES
from .statistics import EXACT, intervals

KEYS = ["kind", "regime", "method"]


def with_relative_mse(table: pd.DataFrame) -> pd.DataFrame:
    baseline = table["control_mean_mse"].astype(float).clip(lower=EXACT)
    return table.assign(relative_mse=table["mse"].astype(float).clip(lower=EXACT) / baseline)


def ranking(
    errors: pd.DataFrame, methods: Sequence[str], unranked: Mapping[str, str]
) -> pd.DataFrame:
    """One row for each kind, regime and method. `note` explains every blank.

    `unranked` gives the reason for each method that has no errors.
    """
    errors = with_relative_mse(errors.dropna(subset="rank"))
    groups = errors.groupby(KEYS, sort=False)
    parts = [
        intervals(errors, KEYS, "mse"),
        intervals(errors, KEYS, "rank", 1, errors["method"].nunique()),
        groups.size().rename("n_targets"),
        intervals(errors, KEYS, "relative_mse"),
        groups["n_shifts"].sum(),
        groups[["indefinite_share", "abstain_share"]].mean().astype(float),
    ]
    every = pd.MultiIndex.from_product([KINDS, REGIMES, methods], names=KEYS)
    table = pd.concat([part.reindex(every) for part in parts], axis=1).reset_index()
    counts = ["n_targets", "n_shifts"]
    table[counts] = table[counts].astype(float).fillna(0).astype(int)
    return with_notes(table, {m: unranked[m] for m in set(unranked) - set(errors["method"])})


def with_notes(table: pd.DataFrame, unranked: Mapping[str, str]) -> pd.DataFrame:
    few = {0: "no shifts", 1: "one target, so no interval"}
    rows = zip(table["method"], table["n_targets"], strict=True)
    return table.assign(note=[unranked.get(method, few.get(n, "")) for method, n in rows])


def curves(by_target: pd.DataFrame, shares: Sequence[float]) -> pd.DataFrame:
    """The error against strength, for each unseen share."""
    keys, parts = ["strength", "method"], []
    for share in shares:
        mse = (1 - share) * by_target["identifiable"] + share * by_target["non_identifiable"]
        mixed = by_target.assign(mse=mse.astype(float))
        counts = mixed.groupby(keys, sort=False).agg(
            n_targets=("mse", "count"), n_draws=("n_draws", "sum"), n_left_out=("n_left_out", "sum")
        )
        part = intervals(mixed, keys, "mse").join(counts).reset_index()
        part.insert(0, "unseen", float(share))
        parts.append(part)
    table = with_notes(pd.concat(parts), {})
    return table.replace({"note": {"no shifts": "no draw has both regimes"}})


def by_overlap(by_target: pd.DataFrame) -> pd.DataFrame:
    keys, errors = ["kind", "overlap", "method"], with_relative_mse(by_target)
    parts = [intervals(errors, keys, "mse"), intervals(errors, keys, "relative_mse")]
    sizes = errors.groupby(keys, sort=False).size().rename("n_targets")
    table = pd.concat([*parts, sizes], axis=1).reset_index()
    return with_notes(table.sort_values(keys[:2], ascending=[False, True], kind="stable"), {})
