"""How much of each test shift did training show?"""

from typing import TYPE_CHECKING

import numpy as np

from ..study.evaluated_task import EvaluatedTask
from ..study.split import KINDS, REGIMES
from .shared.drawing import Plot, canvas
from .shared.measurements import StudyMeasurements, Table
from .shared.result_tables import ResultTables
from .shared.rows import Rows, long
from .shared.words import KIND_TITLES
from .tasks import draw_columns

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TABLES = ("shifts.parquet", "overlaps.tsv")
EDGES = np.linspace(0, 1, 51)


def measure(trial: EvaluatedTask) -> dict[str, Rows]:
    split, shifts = trial.split, trial.experiment.shifts
    labels = trial.experiment.cells.perturbations.labels
    draw = draw_columns(trial, extra_axes=1)
    every = long(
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
    counts = [
        np.histogram(
            split.overlap[(split.kind == kind) & split.in_main_regime], len(EDGES) - 1, (0, 1)
        )[0]
        for kind in range(len(KINDS))
    ]
    bins = {"kind": KINDS, "overlap_from": EDGES[:-1]}
    return {
        "shifts": every.drop_columns(["draw", "shift"]),
        "overlaps": long(bins, overlap_to=EDGES[1:], n_shifts=np.array(counts)),
    }


def tabulate(measured: StudyMeasurements) -> dict[str, Table]:
    bins = measured.frame("overlaps").groupby(["kind", "overlap_from", "overlap_to"], sort=False)
    return {
        "shifts.parquet": measured.rows["shifts"],
        "overlaps.tsv": bins["n_shifts"].sum().reset_index(),
    }


def draw_overlaps(findings: ResultTables) -> "Figure":
    heading = findings.mark()
    figure, grid = canvas(1, 2, 2.7, heading)
    threshold = findings.about.settings.overlap_threshold
    for axes, (kind, title) in zip(grid[0], KIND_TITLES.items(), strict=True):
        rows = findings.table("overlaps", kind=kind)
        total = rows["n_shifts"].sum()
        edges = [*rows["overlap_from"], 1]
        axes.stairs(100 * rows["n_shifts"] / max(total, 1), edges, fill=True, color="0.55")
        axes.axvline(threshold, color="black", linestyle="--", linewidth=0.8)
        place = {"transform": axes.get_xaxis_transform(), "ha": "right", "va": "top"}
        axes.text(threshold, 1, f"threshold {threshold:g} ", fontsize="small", **place)
        axes.set(title=f"{title} ({total:,})", xlabel="Overlap with the training span")
        axes.set(ylabel="Shifts (%)", xlim=(0, 1), ylim=(0, 1.1 * axes.get_ylim()[1]))
    return figure


FIGURES = {
    "overlaps": Plot(
        "Distribution of overlaps",
        "overlaps",
        draw_overlaps,
        "The share of a test shift's squared length that lies in the training span, over all "
        "draws. Shifts from the threshold upwards are identifiable.",
    ),
}
