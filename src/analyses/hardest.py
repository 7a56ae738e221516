"""How large is the error under each perturbation, and which ones are hardest?"""

import numpy as np
import pandas as pd
import pyarrow as pa

from ..shifts.linalg import Array
from ..study.evaluated_task import INFORMED, EvaluatedTask
from ..study.held_out import MIN_TEST_CELLS_FOR_WORST_CASE
from ..study.split import KINDS
from .shared.measurements import StudyMeasurements, Table, mark_as_fixed, rows_where
from .shared.result_tables import ResultTables
from .shared.rows import Rows, long
from .shared.section import Grid, Section

TABLES = ("errors.parquet", "hardest.tsv")
HARDEST_IN_TABLE, HARDEST_ON_PAGE = 10, 3


def measure(task: EvaluatedTask) -> dict[str, Rows]:
    """Return each perturbation's mean errors over the draws that test it.

    Only the draws that leave it enough test cells can make it one of the hardest. For most
    perturbations that is all draws or none, so only the others get a second set of rows.
    """
    tested = task.split.tested
    counted = task.experiment.shifts.can_be_hardest
    all_count = (counted == tested).all(axis=0)
    return {
        "by_perturbation": _average_over_draws(task, tested, can_be_hardest=all_count[:, None]),
        "partly_counted": _average_over_draws(task, counted & ~all_count, can_be_hardest=True),
    }


def _average_over_draws(task: EvaluatedTask, among: Array, can_be_hardest: Array | bool) -> Rows:
    """Return the mean error and overlap of each shift and method, over the draws in `among`.

    `among` is a mask (draws, shifts). `can_be_hardest` is passed on as a column.
    """
    shifts = task.experiment.shifts
    perturbations = task.experiment.cells.perturbations
    outcome = task.outcome(INFORMED)
    share = among / np.maximum(among.sum(0), 1)
    kind = np.where(shifts.direct, KINDS.index("predictor"), KINDS.index("other"))
    rows = long(
        {"shift": shifts.labels, "method": outcome.names},
        np.any(among, axis=0, keepdims=True).T,
        perturbation=(shifts.labels[:, None], perturbations.labels),
        kind=(kind[:, None], KINDS),
        n_cells=shifts.cells.whole.n.astype(np.int32)[:, None],
        mse=np.einsum("mde,de->em", outcome.errors, share),
        overlap=(task.split.overlap * share).sum(0)[:, None],
        can_be_hardest=can_be_hardest,
    )
    first = ["perturbation", "method"]
    return rows.select([*first, "kind", "n_cells", "mse", "overlap", "can_be_hardest"])


def tabulate(measurements: StudyMeasurements) -> dict[str, Table]:
    """Return the errors under every perturbation, and the ten hardest for each kind and method."""
    rows = measurements.rows["by_perturbation"]
    partly_counted = measurements.rows["partly_counted"]
    both = pa.concat_tables([rows, partly_counted], promote_options="permissive")
    keys = ["kind", "method", "perturbation"]
    aggregates = [("mse", "mean"), ("overlap", "mean"), ("n_cells", "max"), ("mse", "count")]
    # The rows may take gigabytes, so they are filtered after they were grouped.
    needed = both.drop_columns("target").unify_dictionaries()
    groups = needed.group_by([*keys, "can_be_hardest"], use_threads=False)
    names = [*keys, "can_be_hardest", "mse", "overlap", "n_cells", "n_targets"]
    means = groups.aggregate(aggregates).rename_columns(names).to_pandas()
    means = means[means.pop("can_be_hardest")]
    means = means.astype(dict.fromkeys(keys, object))
    means = means.sort_values(["mse", "perturbation"], ascending=[False, True])
    parts = []
    for kind in KINDS:
        for method in measurements.about.methods:
            hardest = rows_where(means, kind=kind, method=method.name).head(HARDEST_IN_TABLE)
            hardest.insert(2, "place", range(1, len(hardest) + 1))
            parts.append(hardest)
    return {
        "errors.parquet": mark_as_fixed(rows.drop_columns("can_be_hardest")),
        "hardest.tsv": mark_as_fixed(pd.concat(parts)),
    }


def section(results: ResultTables) -> Section | None:
    """Return the page's section on the perturbations with the largest errors.

    It lists those of the focus method, or else of the first method that has any, and counts the
    methods that agree.
    """
    if (table := results.table_or_empty("hardest")).empty:
        return None
    uninformed = [method.name for method in results.about.uninformed_methods]
    table = table[(table["place"] <= HARDEST_ON_PAGE) & table["method"].isin(uninformed)]
    if not (methods := list(table["method"].unique())):
        return None
    focus = results.about.focus.name
    method = results.method(focus if focus in methods else methods[0])
    table["agreeing"] = table.groupby(["kind", "perturbation"])["method"].transform("size")
    rows = rows_where(table, method=method.name)
    columns = {
        "Kind of shift": rows["kind"],
        "Perturbation": rows["perturbation_symbol"],
        "Mean error": rows["mse"],
        "Mean overlap with the span": rows["overlap"].map("{:.2f}".format),
        "Methods": rows["agreeing"].map(lambda count: f"{count} of {len(methods)}"),
    }
    text = (
        f"The {HARDEST_ON_PAGE} hardest of each kind for {method.prose}, among the perturbations "
        f"with at least {MIN_TEST_CELLS_FOR_WORST_CASE} test cells. The last column counts the "
        "methods that have it among theirs."
    )
    grid = Grid.of("", pd.DataFrame(columns))
    return Section(
        "The hardest perturbations", [text], grids=[grid], folded=True, at_fixed_settings=True
    )
