"""How large is the error under each perturbation, and which ones are hardest?"""

import numpy as np
import pandas as pd

from ..study.evaluated_task import INFORMED, EvaluatedTask
from ..study.split import KINDS
from .shared.measurements import StudyMeasurements, Table, at_fixed_settings, rows_where
from .shared.result_tables import ResultTables
from .shared.rows import Rows, long
from .shared.section import Grid, Section

TABLES = ("errors.parquet", "hardest.tsv")
HARDEST, ON_THE_PAGE = 10, 3


def measure(task: EvaluatedTask) -> dict[str, Rows]:
    """Means over the draws that test a perturbation, at the fixed settings."""
    shifts = task.experiment.shifts
    perturbations = task.experiment.cells.perturbations
    tested = task.split.tested
    outcome = task.outcome(INFORMED)
    share = tested / np.maximum(tested.sum(0), 1)
    kind = np.where(shifts.direct, KINDS.index("predictor"), KINDS.index("other"))
    rows = long(
        {"shift": shifts.labels, "method": outcome.names},
        np.any(tested, axis=0, keepdims=True).T,
        perturbation=(shifts.labels[:, None], perturbations.labels),
        kind=(kind[:, None], KINDS),
        n_cells=shifts.cells.whole.n.astype(np.int32)[:, None],
        mse=np.einsum("mde,de->em", outcome.errors, share),
        overlap=(task.split.overlap * share).sum(0)[:, None],
    )
    return {
        "by_perturbation": rows.select(
            ["perturbation", "method", "kind", "n_cells", "mse", "overlap"]
        )
    }


def tabulate(measurements: StudyMeasurements) -> dict[str, Table]:
    rows = measurements.rows["by_perturbation"]
    keys = ["kind", "method", "perturbation"]
    aggregates = [("mse", "mean"), ("overlap", "mean"), ("n_cells", "max"), ("mse", "count")]
    needed = rows.select([*keys, "mse", "overlap", "n_cells"])
    groups = needed.unify_dictionaries().group_by(keys, use_threads=False)
    names = [*keys, "mse", "overlap", "n_cells", "n_targets"]
    means = groups.aggregate(aggregates).rename_columns(names).to_pandas()
    means = means.astype(dict.fromkeys(keys, object))
    means = means.sort_values(["mse", "perturbation"], ascending=[False, True])
    parts = []
    for kind in KINDS:
        for method in measurements.about.methods:
            hardest = rows_where(means, kind=kind, method=method.name).head(HARDEST)
            hardest.insert(2, "place", range(1, len(hardest) + 1))
            parts.append(hardest)
    return {
        "errors.parquet": at_fixed_settings(rows),
        "hardest.tsv": at_fixed_settings(pd.concat(parts)),
    }


def section(results: ResultTables) -> Section | None:
    """Those of one method, the focus if it has any, and how many methods agree."""
    if (table := results.optional("hardest")).empty:
        return None
    plain = [method.name for method in results.about.plain_methods]
    table = table[(table["place"] <= ON_THE_PAGE) & table["method"].isin(plain)]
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
        f"The {ON_THE_PAGE} hardest of each kind for {method.prose}. The last column counts the "
        "methods that have it among theirs."
    )
    grid = Grid.of("", pd.DataFrame(columns))
    return Section("The hardest perturbations", [text], grids=[grid], at_fixed_settings=True)
