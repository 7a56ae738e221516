"""How large is the error under each perturbation, and which ones are hardest?"""

import numpy as np
import pandas as pd

from ..study.evaluated_task import INFORMED, EvaluatedTask
from ..study.split import KINDS
from .shared.measurements import StudyMeasurements, Table, rows_where
from .shared.result_tables import ResultTables
from .shared.rows import Rows, long
from .shared.section import Grid, Section
from .shared.words import KIND_TITLES, number

TABLES = ("errors.parquet", "hardest.tsv")
HARDEST = 10


def measure(trial: EvaluatedTask) -> dict[str, Rows]:
    """Means over the draws that test a perturbation, at the fixed settings."""
    shifts, known = trial.experiment.shifts, trial.experiment.cells.perturbations
    tested, outcome = trial.split.tested, trial.outcome(INFORMED)
    share = tested / np.maximum(tested.sum(0), 1)
    rows = long(
        {"shift": shifts.labels, "method": outcome.names},
        np.any(tested, axis=0, keepdims=True).T,
        perturbation=(shifts.labels[:, None], known.labels),
        kind=(~shifts.direct[:, None], KINDS),
        n_cells=shifts.cells.whole.n.astype(np.int32)[:, None],
        mse=np.einsum("mde,de->em", outcome.errors, share),
        overlap=(trial.split.overlap * share).sum(0)[:, None],
    )
    return {
        "by_perturbation": rows.select(
            ["perturbation", "method", "kind", "n_cells", "mse", "overlap"]
        )
    }


def tabulate(measured: StudyMeasurements) -> dict[str, Table]:
    rows, keys = measured.rows["by_perturbation"], ["kind", "method", "perturbation"]
    wanted = [("mse", "mean"), ("overlap", "mean"), ("n_cells", "max"), ("mse", "count")]
    groups = (
        rows.select([*keys, "mse", "overlap", "n_cells"])
        .unify_dictionaries()
        .group_by(keys, use_threads=False)
    )
    means = groups.aggregate(wanted).to_pandas().astype(dict.fromkeys(keys, object))
    means = means.rename(
        columns={"mse_count": "n_targets"} | {f"{a}_{b}": a for a, b in wanted[:3]}
    )
    means = means.sort_values(["mse", "perturbation"], ascending=[False, True])
    parts = []
    for kind in KINDS:
        for method in measured.about.methods:
            parts.append(
                means[(means["kind"] == kind) & (means["method"] == method.name)].head(HARDEST)
            )
            parts[-1].insert(2, "place", range(1, len(parts[-1]) + 1))
    return {"errors.parquet": rows, "hardest.tsv": pd.concat(parts)}


def section(findings: ResultTables) -> Section | None:
    if (table := findings.optional("hardest")).empty:
        return None
    table = table[
        (table["place"] <= 3) & table["method"].isin([m.name for m in findings.about.plain_methods])
    ]
    table["text"] = [
        f"{r.perturbation_symbol} ({number(r.mse)}; {r.overlap:.2f})" for r in table.itertuples()
    ]
    grids = []
    for kind, title in KIND_TITLES.items():
        own = rows_where(table, kind=kind)
        wide = own.pivot(index="method", columns="place", values="text").reindex(
            own["method"].unique()
        )
        wide = wide.rename(
            index=findings.method_labels, columns={1: "Hardest", 2: "Second", 3: "Third"}
        )
        grids.append(Grid.of(title, wide.rename_axis("Method").reset_index()))
    text = "In brackets are the mean error over targets, and the overlap with the training span."
    return Section("The hardest perturbations", [text], grids=grids)
