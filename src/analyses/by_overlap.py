"""How much of each test shift did training show, and how does the error change with that?"""

import numpy as np
import pandas as pd
import pyarrow as pa

from ..study.evaluated_task import EvaluatedTask
from ..study.split import KINDS, REGIMES, Grouping
from ..study.statistics import mean_intervals
from .rankings import with_notes, with_relative_mse
from .shared.charts import RELATIVE_LABEL, draw_relative_errors, mark_driven_up, note_off_scale
from .shared.drawing import Figure, add_legend, make_figure
from .shared.measurements import StudyMeasurements, Table, rows_where
from .shared.result_tables import ResultTables
from .shared.rows import Rows, long
from .shared.section import Plot
from .shared.styles import get_styles
from .shared.words import KIND_TITLES
from .tasks import identify_draws

TABLES = ("error_by_overlap.tsv", "shifts.parquet", "overlaps.tsv")
OVERLAP_LABEL = "Overlap with the training span"
ERROR_BINS = 10
OVERLAP_EDGES = np.linspace(0, 1, 51)  # shifts are counted in finer bins than errors


def measure(task: EvaluatedTask) -> dict[str, Rows]:
    """Return one target's test shifts, their overlaps' histogram, and its errors by overlap."""
    return {
        "shifts": _list_shifts(task),
        "overlaps": _count_overlaps(task),
        "by_overlap": _average_errors_in_bins(task),
    }


def _list_shifts(task: EvaluatedTask) -> Rows:
    """Return a row for each draw and test shift, with its kind, regime, overlap and cells."""
    split = task.split
    shifts = task.experiment.shifts
    labels = task.experiment.cells.perturbations.labels
    draw = identify_draws(task, extra_axes=1)
    rows = long(
        {"draw": np.arange(shifts.cells.draws), "shift": shifts.labels},
        split.tested,
        trained_on=draw["trained_on"],
        repeat=np.asarray(draw["repeat"], np.int32),
        perturbation=(shifts.labels, labels),
        seen=shifts.cells.seen,
        kind=(split.kind, KINDS),
        regime=(split.regime, REGIMES),
        overlap=split.overlap,
        n_cells=shifts.cells.n.astype(np.int32),
    )
    return rows.drop_columns(["draw", "shift"])


def _count_overlaps(task: EvaluatedTask) -> Rows:
    """Return how many identifiable or non-identifiable shifts of each kind fall in each bin."""
    split = task.split
    counts = []
    for kind in range(len(KINDS)):
        overlaps = split.overlap[(split.kind == kind) & split.in_main_regime]
        counts.append(np.histogram(overlaps, bins=len(OVERLAP_EDGES) - 1, range=(0, 1))[0])
    bins = {"kind": KINDS, "overlap_from": OVERLAP_EDGES[:-1]}
    return long(bins, overlap_to=OVERLAP_EDGES[1:], n_shifts=np.array(counts))


def _average_errors_in_bins(task: EvaluatedTask) -> Rows:
    """Return one target's mean error for each selection rule, kind, bin of overlap and method."""
    split = task.split
    total = len(KINDS) * ERROR_BINS
    step = np.minimum((split.overlap * ERROR_BINS).astype(np.intp), ERROR_BINS - 1)
    bins = Grouping.of(np.where(split.in_main_regime, split.kind * ERROR_BINS + step, total), total)
    baseline = bins.means(task.control_mean_errors).reshape(len(KINDS), ERROR_BINS, 1)
    axes = {"kind": KINDS, "overlap": (np.arange(ERROR_BINS) + 0.5) / ERROR_BINS}
    parts = []
    for rule in task.study.rules:
        outcome = task.outcome(rule)
        mse = bins.means(outcome.errors).T.reshape(len(KINDS), ERROR_BINS, len(outcome.names))
        row_axes = {"selection": [rule], **axes, "method": outcome.names}
        parts.append(long(row_axes, ~np.isnan(baseline), mse=mse, control_mean_mse=baseline))
    return pa.concat_tables(parts)


def tabulate(measurements: StudyMeasurements) -> dict[str, Table]:
    """Return the tables of errors by overlap, of all test shifts, and of the overlaps' counts."""
    keys = ["kind", "overlap_from", "overlap_to"]
    bins = measurements.frame("overlaps").groupby(keys, sort=False)
    return {
        "error_by_overlap.tsv": _average_over_targets(measurements),
        "shifts.parquet": measurements.rows["shifts"],
        "overlaps.tsv": bins["n_shifts"].sum().reset_index(),
    }


def _average_over_targets(measurements: StudyMeasurements) -> pd.DataFrame:
    """Return the mean error over targets, with its interval, by kind, bin of overlap and method."""
    keys = ["kind", "overlap", "method"]
    selection = measurements.about.settings.selection
    errors = with_relative_mse(measurements.frame("by_overlap", selection=selection))
    parts = [mean_intervals(errors, keys, "mse"), mean_intervals(errors, keys, "relative_mse")]
    sizes = errors.groupby(keys, sort=False).size().rename("n_targets")
    table = pd.concat([*parts, sizes], axis=1).reset_index()
    table = table.sort_values(keys[:2], ascending=[False, True], kind="stable")
    return with_notes(table, {}).assign(selection=selection)


def draw_error_by_overlap(results: ResultTables) -> Figure:
    """Plot each method's relative error against the overlap, in a panel for each kind of shift."""
    table = mark_driven_up(results.table("error_by_overlap"), results.about.methods)
    styles = get_styles(results, results.about.uninformed_methods)
    figure, grid = make_figure(1, 2, 3.2, results.mark(results.about.uninformed_methods))
    for axes, (kind, title) in zip(grid[0], KIND_TITLES.items(), strict=True):
        rows = rows_where(table, kind=kind)
        rows = rows[rows["n_targets"] >= min(rows["n_targets"].max(), 3)]
        draw_relative_errors(axes, rows, "overlap", 0.1, styles)
        axes.axvline(results.about.settings.overlap_threshold, color="0.6", linewidth=0.8, zorder=0)
        axes.set(title=title, xlabel=OVERLAP_LABEL, xlim=(0, 1), ylabel=RELATIVE_LABEL)
    add_legend(figure, note_off_scale(styles, table, "relative_mse"))
    return figure


def draw_overlaps(results: ResultTables) -> Figure:
    """Draw a histogram of the test shifts' overlaps with the training span, for each kind."""
    figure, grid = make_figure(1, 2, 2.7, results.mark())
    threshold = results.about.settings.overlap_threshold
    for axes, (kind, title) in zip(grid[0], KIND_TITLES.items(), strict=True):
        rows = results.table("overlaps", kind=kind)
        total = rows["n_shifts"].sum()
        edges = [*rows["overlap_from"], 1]
        axes.stairs(100 * rows["n_shifts"] / max(total, 1), edges, fill=True, color="0.55")
        axes.axvline(threshold, color="black", linestyle="--", linewidth=0.8)
        place = {"transform": axes.get_xaxis_transform(), "ha": "right", "va": "top"}
        axes.text(threshold, 1, f"threshold {threshold:g} ", fontsize="small", **place)
        axes.set(title=f"{title} ({total:,})", xlabel=OVERLAP_LABEL)
        axes.set(ylabel="Shifts (%)", xlim=(0, 1), ylim=(0, 1.1 * axes.get_ylim()[1]))
    return figure


FIGURES = {
    "error_by_overlap": Plot(
        "Error against overlap",
        "error_by_overlap",
        draw_error_by_overlap,
        "A test shift's overlap is the share of it that lies in directions which training showed. "
        "Each predicted gene's error is divided by the control mean's on the same shifts. Bars are "
        "95% intervals over the genes that reach the bin, cut at the frame. A bin that fewer than "
        "three of them reach is left out, and so are perturbations that shift nothing.",
        settings="selected",
    ),
    "overlaps": Plot(
        "Distribution of overlaps",
        "overlaps",
        draw_overlaps,
        "The share of a test shift's squared length that lies in the training span, over all "
        "draws. Shifts from the threshold upwards are identifiable.",
        settings="any",
    ),
}
