"""How does the error grow with the strength of a shift, and with its unseen share?"""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..methods.registry import roles
from ..study.evaluated_task import EvaluatedTask
from ..study.selection import SELECTIONS
from ..study.split import GROUPS, MAIN_REGIMES
from ..study.statistics import intervals
from .rankings import with_notes
from .shared.drawing import Plot, canvas, legend, looks_of, plain_log, say
from .shared.measurements import StudyMeasurements, Table, rows_where
from .shared.result_tables import ResultTables
from .shared.rows import Rows, long
from .shared.section import Section

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

TABLES = ("curves.tsv",)


def measure(trial: EvaluatedTask) -> dict[str, Rows]:
    return {"curves": pa.concat_tables(_rows(trial, rule) for rule in SELECTIONS)}


def _rows(trial: EvaluatedTask, rule: str) -> Rows:
    """Pool each regime's kept cells within a draw, then average the draws that have both."""
    one, settings = trial.experiment, trial.settings(rule)
    groups = [GROUPS.index(("predictor", regime)) for regime in MAIN_REGIMES]
    cells = [(trial.split.group[:, one.shifts.own, None] == g) * one.curves.n for g in groups]
    both = cells[0].any(axis=(1, 2)) & cells[1].any(axis=(1, 2))
    means = np.full((len(groups), len(settings), len(one.strengths)), np.nan)
    for m, (name, by_group) in enumerate(settings.items() if both.any() else ()):
        for r, (g, n) in enumerate(zip(groups, cells, strict=True)):
            errors = trial.fits[name].strength_errors(by_group[g], one.curves)
            means[r, m] = ((n * errors)[both].sum(1) / n[both].sum(1)).mean(0)
    return long(
        {"selection": [rule], "method": list(settings), "strength": one.strengths},
        **dict(zip(MAIN_REGIMES, means, strict=True)),
        n_draws=both.sum(),
        n_left_out=(~both).sum(),
    )


def tabulate(measured: StudyMeasurements) -> dict[str, Table]:
    settings, keys, parts = measured.about.settings, ["strength", "method"], []
    by_target = measured.frame("curves", selection=settings.selection)
    for share in settings.unseen_shares:
        mse = (1 - share) * by_target["identifiable"] + share * by_target["non_identifiable"]
        mixed = by_target.assign(mse=mse)
        counts = mixed.groupby(keys, sort=False).agg(
            n_targets=("mse", "count"), n_draws=("n_draws", "sum"), n_left_out=("n_left_out", "sum")
        )
        parts.append(intervals(mixed, keys, "mse").join(counts).reset_index())
        parts[-1].insert(0, "unseen", share)
    table = with_notes(pd.concat(parts), {})
    table = table.replace({"note": {"no shifts": "no draw has both regimes"}})
    return {"curves.tsv": table.assign(selection=settings.selection)}


def draw_curves(findings: ResultTables) -> "Figure":
    """The poster's figure, and so without this project's additions."""
    methods = [method for method in findings.about.plain_methods if not method.description.addition]
    table, styles = findings.table("curves"), looks_of(findings, methods)
    table = table[table["method"].isin(list(styles))]
    shares = list(dict.fromkeys(table["unseen"])) or [0.0]
    lines, rob_id = math.ceil(len(shares) / 4), roles(methods).get("rob_id")
    figure, grid = canvas(
        lines, min(len(shares), 4), 0.9 + 2.5 * lines, findings.mark(), sharey=True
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
    axes: "Axes", rows: pd.DataFrame, look: dict[str, Any], turn: float, wide: bool
) -> None:
    """A line, with its marker and its interval at the share `turn` of its length.

    Methods that tie stay visible: they take turns, broken lines lie on top, and a `wide` one below.
    """
    if rows.empty:
        return
    at, colour = int(turn * len(rows)), look["color"]
    depth = 1.5 if wide else {"-": 2, ":": 4}.get(look["ls"], 3)
    line: dict[str, Any] = look | {"marker": "", "zorder": depth, "linewidth": 2.8 if wide else 1.1}
    axes.plot(rows["strength"], rows["mse"], **line)
    row = rows.iloc[at]
    bar = {"color": colour, "marker": look["marker"], "markevery": [1], "linewidth": 0.7}
    bar |= {"markerfacecolor": look.get("markerfacecolor", colour), "markersize": 5, "zorder": 5}
    axes.plot([row["strength"]] * 3, [row["mse_low"], row["mse"], row["mse_high"]], **bar)


def _caption(findings: ResultTables) -> str:
    text = (
        "Predictor shifts, mixed so that the stated share is non-identifiable. Strength s keeps "
        "the share s of a perturbation's test cells that lie closest to the control mean on the "
        "perturbed gene: it is a quantile of cells, not a dose. Bars are 95 % t intervals over "
        "targets, which are wide because targets differ in scale; the paired ratios compare "
        "methods more sharply. Each method has its bar at one strength, and curves.tsv has all."
    )
    for row in findings.table("curves").head(1).itertuples():
        left_out = f"; {row.n_left_out:,} more lack one of the regimes" * bool(row.n_left_out)
        text += f" {row.n_targets} targets and {row.n_draws:,} draws{left_out}." * bool(row.n_draws)
    return text


def section(findings: ResultTables) -> Section:
    return Section("The poster's figure", figures=["curves"])


FIGURES = {
    "curves": Plot(
        "Error against shift strength", "curves", draw_curves, _caption, follows_selection=True
    )
}
