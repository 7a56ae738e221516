"""How did the fits go, and what are their coefficients?"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import listing
from ..methods.fit import Status
from ..methods.registry import ConfiguredMethod
from ..study.evaluated_task import EvaluatedTask
from ..study.split import MAIN_ROWS
from .shared.measurements import StudyMeasurements, Table, mark_as_fixed, rows_where
from .shared.result_tables import ResultTables
from .shared.rows import Rows, long
from .shared.section import Grid, Section
from .tasks import identify_draws

TABLES = ("statuses.tsv", "failures.tsv", "coefficients.parquet")
FAILED_IN_GRID = "failed_in_grid"
STATUSES = [status.label for status in Status]
NOT_FITTED = [Status.FAILED.label, Status.SKIPPED.label]
MIN_INFLATION = 1.1  # times the error without the indefinite fits
INDEFINITE_MARK = "‡"
INDEFINITE_NOTE = f"{INDEFINITE_MARK} Driven up by fits in which DRIG's loss has no minimum."


def measure(task: EvaluatedTask) -> dict[str, Rows]:
    """Return how one target's fits ended, and the coefficients of its linear fits."""
    return {"statuses": _count_statuses(task), "coefficients": _list_coefficients(task)}


def _count_statuses(task: EvaluatedTask) -> Rows:
    """Return how many of each method's fits at the fixed setting have each status.

    Failures at the other settings of its grid are counted too, as `FAILED_IN_GRID`.
    """
    by_method = []
    for fits in task.fits.values():
        failed_in_grid = (fits.status[1:] == Status.FAILED).sum()
        at_fixed_setting = np.bincount(fits.status[0].ravel(), minlength=len(Status))
        by_method.append([failed_in_grid, *at_fixed_setting])
    counts = np.array(by_method)
    explained = np.array([True, *(status >= Status.SKIPPED for status in Status)])
    messages = ["", *(fits.message for fits in task.fits.values())]
    message_of_method = np.arange(1, len(messages))
    return long(
        {"method": list(task.fits), "status": [FAILED_IN_GRID, *STATUSES]},
        counts > 0,
        n_fits=counts,
        message=(np.where(explained, message_of_method[:, None], 0), messages),
    )


def _list_coefficients(task: EvaluatedTask) -> Rows:
    """Return a row for each linear method and draw, with its coefficients at the fixed setting."""
    draws = len(task.experiment.draws)
    d = len(task.experiment.predictors)
    linear = {name: fits for name, fits in task.fits.items() if fits.coef.size and fits.complete[0]}
    status = np.array([fits.status[0, :, 0] for fits in linear.values()], int).reshape(-1, draws)
    coef = np.array([fits.coef[0] for fits in linear.values()], float).ravel()
    axes = {"method": list(linear), "draw": np.arange(draws)}
    rows = long(axes, **identify_draws(task), status=(status, STATUSES))
    lists = pa.ListArray.from_arrays(np.arange(0, len(coef) + 1, d, dtype=np.int32), coef)
    return rows.select(["trained_on", "repeat", "method", "status"]).append_column("coef", lists)


def tabulate(measurements: StudyMeasurements) -> dict[str, Table]:
    """Return the tables of each status's share, of the failed fits, and of all coefficients."""
    statuses = measurements.frame("statuses")
    attempted = statuses[~statuses["status"].isin([Status.NOT_SAMPLED.label, FAILED_IN_GRID])]
    shares = attempted.groupby(["method", "status"], sort=False)["n_fits"].sum().reset_index()
    shares["share"] = shares["n_fits"] / shares.groupby("method")["n_fits"].transform("sum")
    failures = statuses[statuses["status"].isin([*NOT_FITTED, FAILED_IN_GRID])]
    return {
        "statuses.tsv": mark_as_fixed(with_knowledge(shares, measurements.about.methods)),
        "failures.tsv": measurements.lead_with_symbol(failures),
        "coefficients.parquet": mark_as_fixed(measurements.rows["coefficients"]),
    }


def explain_unranked(measurements: StudyMeasurements) -> dict[str, str]:
    """Return, for each method that lacks a fit at its fixed setting, on which targets and why."""
    statuses = measurements.frame("statuses")
    reasons = {}
    for name, rows in statuses[statuses["status"].isin(NOT_FITTED)].groupby("method"):
        first = rows.iloc[0]
        targets = listing(rows["target"].map(measurements.cells.panel.symbols), 4)
        reasons[name] = f"unranked: {first['status']} on {targets} ({first['message']})"
    return reasons


def find_inflated_errors(results: ResultTables, rule: str) -> list[tuple[str, str, str]]:
    """Return the method, kind and regime of each mean error that indefinite fits have raised.

    An error counts as raised if it is over `MIN_INFLATION` times the error without those fits. For
    a target on which no fit is definite, the best method's error takes the place of the latter.
    """
    driven_up = []
    targets = results.table_or_empty("targets", selection=rule)
    for kind, regime in MAIN_ROWS if len(targets) else ():
        rows = rows_where(targets, kind=kind, regime=regime)
        best = rows.groupby("target")["mse"].transform("min")
        rows = rows.assign(without=rows["definite_mse"].fillna(best))
        means = rows.groupby("method")[["mse", "without", "indefinite_share"]].mean()
        raised = (means["indefinite_share"] > 0) & (means["mse"] > MIN_INFLATION * means["without"])
        driven_up += [(name, kind, regime) for name in means.index[raised]]
    return driven_up


def with_knowledge(table: pd.DataFrame, methods: Sequence[ConfiguredMethod]) -> pd.DataFrame:
    """Return the table with `extra_knowledge`: what each method knows of the test shift."""
    knows = {m.name: m.description.knows if m.informed else "none" for m in methods}
    return table.assign(extra_knowledge=table["method"].map(knows))


def section(results: ResultTables) -> Section:
    """Return the page's section on the fits that failed or ended in an unusual way."""
    table = results.table("statuses").query("status != 'ok'")
    shares = {
        "Method": table["method"].map(results.method_labels),
        "Status": table["status"],
        "Share of fits": table["share"].map("{:.1%}".format),
    }
    text = (
        'Rob-ID "abstains" when it ignores the unseen directions altogether. DRIG is "indefinite" '
        "when its stationary point is no minimum. ICP predicts the control mean when the accepted "
        'sets share no predictor ("empty") or all are "rejected".'
    )
    failures = results.table("failures").drop(columns="target")
    grids = [Grid.of("", pd.DataFrame(shares)), Grid.of("Failed or skipped fits", failures)]
    return Section("Unusual fits", [text], grids=grids, folded=True, at_fixed_settings=True)
