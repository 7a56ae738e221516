"""How did the fits go, and what are their coefficients?"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import listing
from ..methods.fit import Status
from ..methods.registry import ConfiguredMethod
from ..study.evaluated_task import EvaluatedTask
from .shared.measurements import StudyMeasurements, Table
from .shared.result_tables import ResultTables
from .shared.rows import Rows, long
from .shared.section import Grid, Section
from .tasks import draw_columns

TABLES = ("statuses.tsv", "failures.tsv", "coefficients.parquet")
FAILED_IN_GRID = "failed_in_grid"
STATUSES = [status.label for status in Status]
MISSING = [Status.FAILED.label, Status.SKIPPED.label]


def measure(trial: EvaluatedTask) -> dict[str, Rows]:
    return {"statuses": _status_rows(trial), "coefficients": _coefficient_rows(trial)}


def _status_rows(trial: EvaluatedTask) -> Rows:
    """The failures anywhere in the grid, and the statuses at the fixed setting."""
    counts = np.array(
        [
            [
                (own.status[1:] == Status.FAILED).sum(),
                *np.bincount(own.status[0].ravel(), None, len(Status)),
            ]
            for own in trial.fits.values()
        ]
    )
    explained = np.array([True, *(status >= Status.SKIPPED for status in Status)])
    messages = ["", *(own.message for own in trial.fits.values())]
    return long(
        {"method": list(trial.fits), "status": [FAILED_IN_GRID, *STATUSES]},
        counts > 0,
        n_fits=counts,
        message=(np.arange(1, len(messages))[:, None] * explained, messages),
    )


def _coefficient_rows(trial: EvaluatedTask) -> Rows:
    draws, d = len(trial.experiment.draws), len(trial.experiment.predictors)
    linear = {name: own for name, own in trial.fits.items() if own.coef.size and own.complete[0]}
    status = np.array([own.status[0, :, 0] for own in linear.values()], int).reshape(-1, draws)
    coef = np.array([own.coef[0] for own in linear.values()], float).ravel()
    axes = {"method": list(linear), "draw": np.arange(draws)}
    rows = long(axes, **draw_columns(trial), status=(status, STATUSES))
    lists = pa.ListArray.from_arrays(np.arange(0, len(coef) + 1, d, dtype=np.int32), coef)
    return rows.select(["trained_on", "repeat", "method", "status"]).append_column("coef", lists)


def tabulate(measured: StudyMeasurements) -> dict[str, Table]:
    statuses = measured.frame("statuses")
    attempted = statuses[~statuses["status"].isin([Status.NOT_SAMPLED.label, FAILED_IN_GRID])]
    shares = attempted.groupby(["method", "status"], sort=False)["n_fits"].sum().reset_index()
    shares["share"] = shares["n_fits"] / shares.groupby("method")["n_fits"].transform("sum")
    failures = statuses[statuses["status"].isin([*MISSING, FAILED_IN_GRID])]
    return {
        "statuses.tsv": with_knowledge(shares, measured.about.methods),
        "failures.tsv": measured.with_symbol(failures),
        "coefficients.parquet": measured.rows["coefficients"],
    }


def unranked_reasons(measured: StudyMeasurements) -> dict[str, str]:
    """For each method that lacks a fit at its fixed setting, where and why."""
    statuses, found = measured.frame("statuses"), {}
    for name, rows in statuses[statuses["status"].isin(MISSING)].groupby("method"):
        first, targets = rows.iloc[0], listing(rows["target"].map(measured.cells.panel.symbols), 4)
        found[name] = f"unranked: {first['status']} on {targets} ({first['message']})"
    return found


def with_knowledge(table: pd.DataFrame, methods: Sequence[ConfiguredMethod]) -> pd.DataFrame:
    knows = {
        method.name: method.description.knows if method.informed else "none" for method in methods
    }
    return table.assign(extra_knowledge=table["method"].map(knows))


def section(findings: ResultTables) -> Section:
    table = findings.table("statuses").query("status != 'ok'")
    shares = {
        "Method": table["method"].map(findings.method_labels),
        "Status": table["status"],
        "Share of fits": table["share"].map("{:.1%}".format),
    }
    text = (
        'Rob-ID "abstains" when it ignores the unseen directions altogether. DRIG is "indefinite" '
        "when its stationary point is no minimum. ICP predicts the control mean when the accepted "
        'sets share no predictor ("empty") or all are "rejected".'
    )
    failures = findings.table("failures").drop(columns="target")
    grids = [Grid.of("", pd.DataFrame(shares)), Grid.of("Failed or skipped fits", failures)]
    return Section("Unusual fits", [text], grids=grids, folded=True)
