"""How does the error grow with the strength of a shift, and with its unseen share?"""

import math
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..methods.registry import roles
from ..study.evaluated_task import EvaluatedTask
from ..study.selection import SELECTIONS
from ..study.split import GROUPS, MAIN_REGIMES
from ..study.statistics import intervals
from .rankings import with_notes
from .shared.drawing import Axes, Figure, Plot, canvas, legend, looks_of, plain_log, say
from .shared.measurements import StudyMeasurements, Table, rows_where
from .shared.result_tables import ResultTables
from .shared.rows import Rows, long
from .shared.section import Section

TABLES = ("curves.tsv",)


def measure(task: EvaluatedTask) -> dict[str, Rows]:
    return {"curves": pa.concat_tables(_rows(task, rule) for rule in SELECTIONS)}


def _rows(task: EvaluatedTask, rule: str) -> Rows:
    """Pool each regime's kept cells within a draw, then average the draws that have both."""
    experiment = task.experiment
    settings = task.settings(rule)
    groups = [GROUPS.index(("predictor", regime)) for regime in MAIN_REGIMES]
    group_of_shift = task.split.group[:, experiment.shifts.of_one_predictor, None]
    cells = [np.where(group_of_shift == group, experiment.curves.n, 0) for group in groups]
    both = cells[0].any(axis=(1, 2)) & cells[1].any(axis=(1, 2))
    means = np.full((len(groups), len(settings), len(experiment.strengths)), np.nan)
    if both.any():
        for method, (name, by_group) in enumerate(settings.items()):
            for regime, (group, n) in enumerate(zip(groups, cells, strict=True)):
                errors = task.fits[name].strength_errors(by_group[group], experiment.curves)
                means[regime, method] = ((n * errors)[both].sum(1) / n[both].sum(1)).mean(0)
    return long(
        {"selection": [rule], "method": list(settings), "strength": experiment.strengths},
        **dict(zip(MAIN_REGIMES, means, strict=True)),
        n_draws=both.sum(),
        n_left_out=(~both).sum(),
    )


def tabulate(measurements: StudyMeasurements) -> dict[str, Table]:
    settings = measurements.about.settings
    keys = ["strength", "method"]
    parts = []
    by_target = measurements.frame("curves", selection=settings.selection)
    for share in settings.unseen_shares:
        mse = (1 - share) * by_target["identifiable"] + share * by_target["non_identifiable"]
        mixed = by_target.assign(mse=mse)
        counts = mixed.groupby(keys, sort=False).agg(
            n_targets=("mse", "count"), n_draws=("n_draws", "sum"), n_left_out=("n_left_out", "sum")
        )
        curve = intervals(mixed, keys, "mse").join(counts).reset_index()
        curve.insert(0, "unseen", share)
        parts.append(curve)
    table = with_notes(pd.concat(parts), {}, no_targets="no draw has both regimes")
    return {"curves.tsv": table.assign(selection=settings.selection)}


def draw_curves(results: ResultTables) -> Figure:
    """The poster's figure, and so without this project's additions."""
    methods = [method for method in results.about.plain_methods if not method.description.addition]
    table = results.table("curves")
    styles = looks_of(results, methods)
    table = table[table["method"].isin(list(styles))]
    shares = list(dict.fromkeys(table["unseen"])) or [0.0]
    lines = math.ceil(len(shares) / 4)
    rob_id = roles(methods).get("rob_id")
    figure, grid = canvas(
        lines, min(len(shares), 4), 0.9 + 2.5 * lines, results.mark(), sharey=True
    )
    for axes, share in zip(grid.flat, shares, strict=False):
        axes.set(title=f"Unseen share {share:.0%}", xlabel="Strength", xticks=[0.1, 0.5, 0.9])
        for i, (name, look) in enumerate(styles.items()):
            rows = rows_where(table, unseen=share, method=name).sort_values("strength")
            _draw_curve(axes, rows, look, (i + 0.5) / len(styles), wide=name == rob_id)
        if table["mse"].isna().all():
            say(axes, "no draw has\nboth regimes")
    for axes in grid.flat[len(shares) :]:
        axes.set_axis_off()
    grid[0, 0].set_ylabel("Test mean squared error")
    if table["mse"].max() > 12 * table["mse"].min():  # one wild method would flatten the others
        plain_log(grid[0, 0], "y", pd.concat([table["mse"], table["mse_high"]]))
    legend(figure, styles)
    return figure


def _draw_curve(
    axes: Axes, rows: pd.DataFrame, look: dict[str, Any], turn: float, wide: bool
) -> None:
    """A line, with its marker and its interval at the share `turn` of its length.

    Methods that tie stay visible: they take turns, broken lines lie on top, and a `wide` one below.
    """
    if rows.empty:
        return
    at = int(turn * len(rows))
    colour = look["color"]
    depth = 1.5 if wide else {"-": 2, ":": 4}.get(look["ls"], 3)
    line: dict[str, Any] = look | {"marker": "", "zorder": depth, "linewidth": 2.8 if wide else 1.1}
    axes.plot(rows["strength"], rows["mse"], **line)
    row = rows.iloc[at]
    bar = {"color": colour, "marker": look["marker"], "markevery": [1], "linewidth": 0.7}
    bar |= {"markerfacecolor": look.get("markerfacecolor", colour), "markersize": 5, "zorder": 5}
    axes.plot([row["strength"]] * 3, [row["mse_low"], row["mse"], row["mse_high"]], **bar)


def _caption(results: ResultTables) -> str:
    text = (
        "Predictor shifts, mixed so that the stated share is non-identifiable. Strength s keeps "
        "the share s of a perturbation's test cells that lie closest to the control mean on the "
        "perturbed gene: it is a quantile of cells, not a dose. Bars are 95 % t intervals over "
        "targets, which are wide because targets differ in scale; the paired ratios compare "
        "methods more sharply. Each method has its bar at one strength, and curves.tsv has all."
    )
    table = results.table("curves")
    if table.empty or table["n_draws"].iloc[0] == 0:
        return text
    row = table.iloc[0]  # the counts are the same in every row
    text += f" {row['n_targets']} targets and {row['n_draws']:,} draws"
    if row["n_left_out"]:
        text += f"; {row['n_left_out']:,} more lack one of the regimes"
    return f"{text}."


def section(results: ResultTables) -> Section:
    return Section("The poster's figure", figures=["curves"])


FIGURES = {
    "curves": Plot(
        "Error against shift strength", "curves", draw_curves, _caption, settings="selected"
    )
}
