"""How does the error change with a shift's overlap with the training span?"""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa

from ..study.evaluated_task import EvaluatedTask
from ..study.selection import SELECTIONS
from ..study.split import KINDS, Grouping
from ..study.statistics import intervals
from .rankings import with_notes, with_relative_mse
from .shared.drawing import RELATIVE, Plot, canvas, legend, plain_looks, relative_errors
from .shared.measurements import StudyMeasurements, Table, rows_where
from .shared.result_tables import ResultTables
from .shared.rows import Rows, long
from .shared.words import KIND_TITLES

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TABLES = ("error_by_overlap.tsv",)
BINS = 10


def measure(trial: EvaluatedTask) -> dict[str, Rows]:
    split, total = trial.split, len(KINDS) * BINS
    step = np.minimum((split.overlap * BINS).astype(np.intp), BINS - 1)
    bins = Grouping.of(np.where(split.in_main_regime, split.kind * BINS + step, total), total)
    baseline = bins.means(trial.control_mean_errors).reshape(len(KINDS), BINS, 1)
    axes, parts = {"kind": KINDS, "overlap": (np.arange(BINS) + 0.5) / BINS}, []
    for rule in SELECTIONS:
        names, errors = trial.outcome(rule).names, trial.outcome(rule).errors
        mse = bins.means(errors).T.reshape(len(KINDS), BINS, len(names))
        every = {"selection": [rule], **axes, "method": names}
        parts.append(long(every, ~np.isnan(baseline), mse=mse, control_mean_mse=baseline))
    return {"by_overlap": pa.concat_tables(parts)}


def tabulate(measured: StudyMeasurements) -> dict[str, Table]:
    keys, selection = ["kind", "overlap", "method"], measured.about.settings.selection
    errors = with_relative_mse(measured.frame("by_overlap", selection=selection))
    parts = [intervals(errors, keys, "mse"), intervals(errors, keys, "relative_mse")]
    sizes = errors.groupby(keys, sort=False).size().rename("n_targets")
    table = pd.concat([*parts, sizes], axis=1).reset_index()
    table = table.sort_values(keys[:2], ascending=[False, True], kind="stable")
    return {"error_by_overlap.tsv": with_notes(table, {}).assign(selection=selection)}


def draw_error_by_overlap(findings: ResultTables) -> "Figure":
    heading = findings.mark(findings.about.plain_methods)
    table, styles = findings.table("error_by_overlap"), plain_looks(findings)
    figure, grid = canvas(1, 2, 3.2, heading)
    for axes, (kind, title) in zip(grid[0], KIND_TITLES.items(), strict=True):
        rows = rows_where(table, kind=kind)
        rows = rows[rows["n_targets"] >= min(rows["n_targets"].max(), 3)]
        relative_errors(axes, rows, "overlap", 0.1, styles)
        axes.axvline(
            findings.about.settings.overlap_threshold, color="0.6", linewidth=0.8, zorder=0
        )
        axes.set(title=title, xlabel="Overlap with the training span", xlim=(0, 1), ylabel=RELATIVE)
    legend(figure, styles)
    return figure


FIGURES = {
    "error_by_overlap": Plot(
        "Error against overlap",
        "error_by_overlap",
        draw_error_by_overlap,
        "Shifts in bins of their overlap with the training span, without those of the regimes "
        "no_shift and no_span. Each target's error is divided by the control mean's on the same "
        "shifts. Bars are 95 % t intervals over the targets that reach the bin, cut at the "
        "frame. A bin that fewer than three of them reach is left out.",
        follows_selection=True,
    ),
}
