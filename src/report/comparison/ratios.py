"""Each method's error over that of one method: for each study, and pooled over screens."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...analyses.shared.measurements import rows_where
from ...analyses.shared.result_tables import ResultTables
from ...analyses.shared.words import joined
from ...errors import InputError
from ...study.split import MAIN_ROWS
from ...study.statistics import Estimate

POOLED, SIMULATED = "pooled", "simulated"
NO_SHIFTS = "no shifts"
FEWEST_SCREENS = 3  # for an interval over them
KEYS = ["tag", "kind", "regime", "method"]


def ratio_table(
    studies: Sequence[ResultTables], rules: Sequence[str], methods: Sequence[str], focus: str
) -> pd.DataFrame:
    """The table `ratios.tsv`. `note` explains every blank, and every screen that a pool lacks.

    `status` is what a table shows in place of a blank ratio.
    """
    rows = [
        _row(study, rule, kind, regime, method, focus)
        for study, rule in zip(studies, rules, strict=True)
        for kind, regime in MAIN_ROWS
        for method in methods
    ]
    by_study = pd.DataFrame(rows)
    pools = [
        dict(zip(KEYS, key, strict=True)) | _pooled(group)
        for key, group in by_study.groupby(KEYS, sort=False)
    ]
    table = pd.concat([by_study, pd.DataFrame(pools)], ignore_index=True)
    return table.assign(versus=focus)


def _row(
    study: ResultTables, rule: str, kind: str, regime: str, method: str, focus: str
) -> dict[str, object]:
    """One study's mean log ratio over its targets."""
    metadata = study.about
    targets = study.table("targets", selection=rule, kind=kind, regime=regime)
    ours, theirs = (
        rows_where(targets, method=name).set_index("target")["mse"] for name in (method, focus)
    )
    estimate = Estimate.paired(ours, theirs.reindex(ours.index))
    if absent := [name for name in (method, focus) if name not in study.method_labels]:
        status = "not run"
        note = f"{absent[0]} was not run"
    elif targets.empty:
        status = note = NO_SHIFTS
    elif np.isnan(estimate.mean):
        status = "unranked"
        note = f"{focus if len(ours) else method} is unranked"
    else:
        status = "ok"
        note = "one target, so no interval" if np.isnan(estimate.low) else ""
    return {
        "dataset": metadata.dataset,
        "panel": metadata.folder,
        "tag": metadata.tag,
        "kind": kind,
        "regime": regime,
        "method": method,
        "selection": rule,
        "mse": ours.mean(),
        **estimate.as_ratio(),
        "n_targets": estimate.n,
        "n_screens": int(not np.isnan(estimate.mean)),
        "note": note,
        "data": SIMULATED if metadata.simulated else "",
        "status": status,
    }


def _pooled(rows: pd.DataFrame) -> dict[str, object]:
    """Screens weigh the same, and a screen's panels are averaged first."""
    if rows["selection"].nunique() > 1:
        raise InputError(
            f"Studies under {joined(list(rows['selection'].unique()))} settings cannot be pooled. "
            "Pass one rule as `selection`, or give the studies different tags."
        )
    known = rows.dropna(subset="ratio")
    means = np.log(known[["ratio", "mse"]].clip(lower=1e-300)).groupby(known["dataset"]).mean()
    ratio = Estimate.of(means["ratio"].to_numpy()).as_ratio()
    enough = len(means) >= FEWEST_SCREENS
    lacking = rows[rows["ratio"].isna()]
    notes = [f"without {row.dataset}, {row.panel} ({row.note})" for row in lacking.itertuples()]
    if len(means) and not enough:
        notes.append(f"an interval needs {FEWEST_SCREENS} screens")
    tag = rows["tag"].iloc[0]
    return {
        "dataset": POOLED,
        "panel": f"all.{tag}" if tag else "all",
        "selection": rows["selection"].iloc[0],
        "mse": np.exp(means["mse"].mean()),
        **(ratio if enough else {"ratio": ratio["ratio"]}),
        "n_targets": known["n_targets"].sum(),
        "n_screens": len(means),
        "note": "; ".join(notes),
        "data": SIMULATED if SIMULATED in set(rows["data"]) else "",
        "status": "ok" if len(means) else "none",
    }


def with_titles(ratios: pd.DataFrame) -> pd.DataFrame:
    """The table with `study`: a short name for each study and each pool."""
    panels = ratios.groupby("dataset")["panel"].transform("nunique")
    title = ratios["dataset"].where(panels == 1, ratios["dataset"] + ", " + ratios["panel"])
    return ratios.assign(study=title.where(ratios["data"] != SIMULATED, title + " (simulated)"))
