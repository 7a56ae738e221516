"""Which targets were predicted from which genes, and on what each draw was trained?"""

from typing import Any

import numpy as np
import pandas as pd

from ..screens.normalise import LARGE_SHARE
from ..study.evaluated_task import EvaluatedTask
from ..study.split import MAIN_ROWS
from .shared.dropped import describe_dropped
from .shared.measurements import StudyMeasurements, Table, rows_where
from .shared.result_tables import ResultTables
from .shared.rows import Rows, long
from .shared.section import Grid, Section
from .shared.words import group_title

TABLES = ("tasks.tsv", "skipped.tsv", "draws.tsv")


def identify_draws(task: EvaluatedTask, extra_axes: int = 0) -> dict[str, Any]:
    """Return the columns `trained_on` and `repeat`, which identify a draw, as values for `long`.

    `extra_axes` is the number of axes that come after that of the draws.
    """
    draws = task.experiment.draws
    labels = task.experiment.cells.perturbations.labels
    sets, which = np.unique(draws.trained_on, axis=0, return_inverse=True)
    shape = (len(draws),) + (1,) * extra_axes
    names = [",".join(labels[label] for label in training_set) for training_set in sets]
    return {"trained_on": (which.reshape(shape), names), "repeat": draws.repeat.reshape(shape)}


def measure(task: EvaluatedTask) -> dict[str, Rows]:
    """Return a row for each of one target's draws, with its span's rank and numbers of cells."""
    draws = task.experiment.draws
    sizes = task.experiment.cells.perturbations.sizes
    rows = long(
        {"draw": np.arange(len(draws))},
        **identify_draws(task),
        span_rank=draws.training.span.rank,
        training_cells=draws.training.moments.n[:, 1:].sum(-1).astype(int),
        available_cells=np.take(sizes, draws.trained_on).sum(-1),
    )
    return {"draws": rows.drop_columns("draw")}


def tabulate(measurements: StudyMeasurements) -> dict[str, Table]:
    """Return the tables of the targets with their predictors, of what was skipped, and of draws."""
    symbols = measurements.cells.panel.symbols
    count = measurements.about.settings.predictors
    chosen = {target: order[:count] for target, order in measurements.tasks.orders.items()}
    rows = [
        (target, ",".join(genes), symbols[target], ",".join(symbols[gene] for gene in genes))
        for target, genes in chosen.items()
    ]
    tasks = pd.DataFrame(rows, columns=["target", "predictors", "symbol", "predictor_symbols"])
    tasks["count_share"] = tasks["target"].map(measurements.cells.count_share)
    tasks["leak_corrected"] = tasks["target"].map(measurements.cells.leaks)
    skipped = pd.DataFrame(measurements.tasks.skipped, columns=["target", "item", "reason"])
    return {
        "tasks.tsv": tasks,
        "skipped.tsv": measurements.lead_with_symbol(skipped),
        "draws.tsv": measurements.frame("draws"),
    }


def find_large_targets(results: ResultTables) -> list[str]:
    """Return the symbols of the targets that were left out of their predictors' known totals."""
    tasks = results.table("tasks")
    return list(tasks["symbol"][tasks["count_share"] > LARGE_SHARE])


def find_leaks_without_totals(results: ResultTables) -> list[str]:
    """Return the symbols of the targets whose leak was corrected though the totals are unknown."""
    tasks = results.table("tasks")
    return list(tasks["symbol"][tasks["leak_corrected"].eq(True) & tasks["count_share"].isna()])


def section(results: ResultTables) -> Section:
    """Return the page's section with each target's predictors and errors, and what was skipped."""
    errors = results.table("targets", selection=results.selection)
    predictors = results.table("tasks").set_index("target")["predictor_symbols"]
    grids = [Grid.of("Skipped", results.table("skipped").drop(columns="target"))]
    for kind, regime in MAIN_ROWS:
        rows = rows_where(errors, kind=kind, regime=regime)
        wide = rows.pivot(index=["target", "symbol"], columns="method", values="mse")
        wide = wide[rows["method"].unique()].rename(columns=results.method_labels)
        wide = wide.reset_index("symbol")
        wide.insert(1, "predictors", predictors.str.replace(",", ", "), allow_duplicates=True)
        grids.append(Grid.of(group_title(kind, regime), wide.sort_values("symbol")))
    text = [dropped.text for dropped in describe_dropped(results)]
    return Section("The genes one by one", text, figures=["targets"], grids=grids)
