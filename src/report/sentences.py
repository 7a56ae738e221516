"""The result tables in plain sentences."""

from typing import Any

import numpy as np
import pandas as pd

from ..analyses.findings import REGIME_TITLES, SELECTION_TITLES, Findings
from ..analyses.measured import rows_where
from ..methods.instance import roles
from ..methods.registry import description
from ..study.groups import MAIN_REGIMES
from .doubts import warnings_of

TIE_BOUND = np.log(1.1)


def number(value: float) -> str:
    if pd.isna(value):
        return "–"
    return f"{value:#.3g}".removesuffix(".") if abs(value) < 1000 else f"{value:,.0f}"


def with_interval(row: Any, value: str) -> str:
    low, high = row[f"{value}_low"], row[f"{value}_high"]
    return number(row[value]) + ("" if pd.isna(low) else f" ({number(low)} to {number(high)})")


def _times(estimate: float, low: float, high: float) -> str:
    """A log ratio as a factor."""
    ends = np.exp(np.clip([low, high], -50, 50))
    interval = "" if pd.isna(low) else f" ({number(ends[0])} to {number(ends[1])})"
    return f"{number(np.exp(estimate))} times{interval}"


def verdict(claim: pd.Series) -> str:
    """The evidence for one row of claims.tsv."""
    reason = "" if pd.isna(claim["reason"]) else f" No verdict: {claim['reason']}."
    if not claim["n_targets"]:
        return reason.strip()
    first, second = description(claim["first"]).label, description(claim["second"]).label
    second = "the control mean" if claim["second"] == "mean" else second
    factor = _times(claim["estimate"], claim["low"], claim["high"])
    count = f"the claim holds for {claim['targets_won']} of {claim['n_targets']} targets"
    if claim["test"] in ("lower", "not_lower"):
        if claim["low"] < 0 < claim["high"] and max(-claim["low"], claim["high"]) < TIE_BOUND:
            reason += " This is a tie to within 10 %."
        return (
            f"Under non-identifiable shifts {first}'s error is {factor} that of {second}; "
            f"{count}.{reason}"
        )
    seen, unseen = (_times(claim[r], claim[f"{r}_low"], claim[f"{r}_high"]) for r in MAIN_REGIMES)
    return (
        f"{first}'s error is {seen} that of {second} under identifiable shifts and {unseen} "
        f"under non-identifiable ones, a change of {factor}; {count}.{reason}"
    )


def leaders(results: Findings, kind: str) -> str:
    parts = []
    for regime in MAIN_REGIMES:
        rows = rows_where(results.ranking, kind=kind, regime=regime).dropna(subset="rank")
        if rows.empty:
            parts.append(f"There are no {REGIME_TITLES[regime]} shifts.")
            continue
        best = rows[rows["rank"] <= rows["rank"].min() + 1e-9]
        names = " and ".join(best["method"].map(results.labels))
        parts.append(
            f"Best mean rank under {REGIME_TITLES[regime]} shifts: {names}, "
            f"{with_interval(best.iloc[0], 'rank')}."
        )
    return " ".join(parts)


def coverage(results: Findings) -> list[str]:
    """How Rob-ID fares on all predictor shifts as training takes in more perturbations."""
    name = roles(results.about.methods).get("rob_id")
    rows = results.table("coverage", kind="predictor", shifts="all", method=name)
    rows = rows[rows["n_targets"] > 0]
    found = []
    for i, (_, row) in enumerate(rows.iterrows()):
        change = _times(row["log_change"], row["log_change_low"], row["log_change_high"])
        found.append(
            f"With k = {row['k']}, Rob-ID's error averages {with_interval(row, 'relative_mse')} "
            "of the control mean's"
            + (f", and {change} its own at k = {rows['k'].iloc[0]}." if i else ".")
        )
    return found


def unranked(results: Findings) -> list[str]:
    rows = results.ranking.dropna(subset="note").drop_duplicates(["method", "note"])
    notes = zip(rows["method"].map(results.labels), rows["note"], strict=True)
    return [f"{name} is {note}" for name, note in notes if note.startswith("unranked")]


def headline(results: Findings) -> str:
    """What a run prints when it ends."""
    lines = [f"{results.about.title}: predictor shifts, {SELECTION_TITLES[results.selection]}"]
    width = max(len(results.labels[method.name]) for method in results.about.plain_methods)
    for regime in MAIN_REGIMES:
        rows = rows_where(results.ranking, kind="predictor", regime=regime).dropna(subset="rank")
        count = f"{rows['n_targets'].max()} targets" if len(rows) else "no shifts"
        lines.append(f"  {REGIME_TITLES[regime]} ({count})")
        for _, row in rows.sort_values("rank", kind="stable").iterrows():
            name, rank = results.labels[row["method"]], with_interval(row, "rank")
            lines.append(f"    {name:<{width}}  rank {rank:<20} error {number(row['mse'])}")
    return "\n".join([*lines, *(f"  Warning: {doubt}" for doubt in warnings_of(results))])
