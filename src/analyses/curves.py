"""How does the error grow with the strength of a shift, and with its unseen share?"""

import math
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..study.evaluated_task import EvaluatedTask
from ..study.split import GROUPS, MAIN_REGIMES
from ..study.statistics import EXACT, mean_intervals
from .rankings import with_notes
from .shared.charts import mark_driven_up, note_off_scale, select_on_scale
from .shared.drawing import Axes, Figure, add_legend, annotate_empty, make_figure, use_log_if_wide
from .shared.measurements import StudyMeasurements, Table, rows_where
from .shared.result_tables import ResultTables
from .shared.rows import Rows, long
from .shared.section import Plot, Section
from .shared.styles import get_styles
from .shared.words import count_genes

TABLES = ("curves.tsv",)


def measure(task: EvaluatedTask) -> dict[str, Rows]:
    """Return one target's errors at each strength of shift, under every selection rule."""
    return {"curves": pa.concat_tables(_measure_curves(task, rule) for rule in task.study.rules)}


def _measure_curves(task: EvaluatedTask, rule: str) -> Rows:
    """Return a row for each method and strength, with one target's error in each of two regimes.

    A strength is the share of a predictor shift's test cells that is kept, the least shifted first.
    Within a draw, the kept cells of a regime's shifts are pooled. The errors are means over the
    draws that have both regimes, and the rows also count those draws and the others.
    """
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
    """Return `curves.tsv`: the mean error over targets by unseen share, strength and method.

    An unseen share s mixes the two regimes' errors, with the weight s on the non-identifiable one.
    """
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
        curve = mean_intervals(mixed, keys, "mse").join(counts)
        factor = _compute_band_factor(mixed)
        curve = curve.assign(band_low=curve["mse"] / factor, band_high=curve["mse"] * factor)
        curve = curve.reset_index()
        curve.insert(0, "unseen", share)
        parts.append(curve)
    table = with_notes(pd.concat(parts), {}, no_targets="no draw has both regimes")
    return {"curves.tsv": table.assign(selection=settings.selection)}


def _compute_band_factor(errors: pd.DataFrame) -> pd.Series:
    """Return the factor by which a curve's band reaches above and below it, by strength and method.

    The band is a 95 % interval over targets, after each target's own level of error was taken out.
    That level is its mean log error over the M methods. Taking it out shrinks the variance by (M −
    1) / M, which is put back: this is the within-subject interval of Cousineau and Morey.
    """
    logs = np.log(errors["mse"].astype(float).clip(lower=EXACT))
    levels = logs.groupby([errors["target"], errors["strength"]]).transform("mean")
    methods = errors["method"].nunique()
    correction = math.sqrt(methods / (methods - 1)) if methods > 1 else np.nan
    rest = errors.assign(rest=(logs - levels) * correction)
    interval = mean_intervals(rest, ["strength", "method"], "rest", low=-np.inf)
    return np.exp(interval["rest_high"] - interval["rest"])


def draw_curves(results: ResultTables) -> Figure:
    """Plot each method's error against the shift's strength, in a panel for each unseen share."""
    table = mark_driven_up(results.table("curves"), results.about.methods)
    methods = [m for m in results.about.uninformed_methods if m.name in set(table["method"])]
    methods = methods or results.about.uninformed_methods
    focus = results.about.focus.name
    styles = {
        name: style | {"linewidth": 2.8 if name == focus else 1.1}
        for name, style in get_styles(results, methods).items()
    }
    shares = list(dict.fromkeys(table["unseen"])) or [0.0]
    lines = math.ceil(len(shares) / 4)
    columns = min(len(shares), 4)
    figure, grid = make_figure(
        lines, columns, 1.1 + 2.9 * lines, results.mark(methods), sharey=True
    )
    for axes, share in zip(grid.flat, shares, strict=False):
        axes.set(
            title=f"{share:.0%} in new directions",
            xlabel="Strength of the shift",
            xticks=[0.1, 0.5, 0.9],
        )
        for i, (name, style) in enumerate(styles.items()):
            rows = rows_where(table, unseen=share, method=name).sort_values("strength")
            _draw_curve(axes, rows, style, (i + 0.5) / len(styles), is_focus=name == focus)
        if table["mse"].isna().all():
            annotate_empty(axes, "no draw has\nboth regimes")
    for axes in grid.flat[len(shares) :]:
        axes.set_axis_off()
    grid[0, 0].set_ylabel("Mean squared test error")
    shown = select_on_scale(table, "mse")
    ends = shown[~shown["driven_up"]][["band_low", "band_high"]].to_numpy(float)
    if len(values := pd.Series([*shown["mse"], *ends.flat], dtype=float).dropna()):
        grid[0, 0].set_ylim(values.min() / 1.05, values.max() * 1.05)
    use_log_if_wide(grid[0, 0], "y", shown["mse"], ratio=4)
    add_legend(figure, note_off_scale(styles, table, "mse"))
    return figure


def _draw_curve(
    axes: Axes, rows: pd.DataFrame, style: dict[str, Any], turn: float, is_focus: bool
) -> None:
    """Draw one method's line in its band, with a single marker at the share `turn` of its length.

    Methods that tie stay visible: their markers are at different places, broken lines lie on top of
    solid ones, and the thick line of the focus method lies below all.
    """
    depth = 1.5 if is_focus else {"-": 2, ":": 4}.get(style["ls"], 3)
    marked = [int(turn * len(rows))]
    axes.plot(rows["strength"], rows["mse"], **style, zorder=depth, markevery=marked, markersize=5)
    shade: dict[str, Any] = {"color": style["color"], "alpha": 0.2 if is_focus else 0.07}
    axes.fill_between(rows["strength"], rows["band_low"], rows["band_high"], lw=0, **shade)


def _write_caption(results: ResultTables) -> str:
    """Return the caption of the curves, with the numbers of targets and draws behind them."""
    text = (
        "Errors when a predictor is perturbed. From left to right, a growing share of the test "
        "shifts goes in new directions, and so is non-identifiable. A strength of 0.3 keeps the "
        "30% of a perturbation's cells in which its gene has moved least, so it is a share of "
        "cells and not a dose. The thick line is "
        f"{results.about.focus.prose}."
    )
    table = results.table("curves")
    if table["band_low"].notna().any():
        text += (
            " Bands are 95% intervals over the predicted genes, with each gene's own level of "
            "error taken out. They serve to compare methods; the height of all curves together is "
            "less certain."
        )
    if table.empty or table["n_draws"].iloc[0] == 0:
        return text
    row = table.iloc[0]  # the counts are the same in every row
    text += (
        f" The figure rests on {count_genes(row['n_targets'])} and {row['n_draws']:,} random "
        "draws of training cells"
    )
    if row["n_left_out"]:
        text += f"; {row['n_left_out']:,} more draws lack one of the two kinds of shift"
    return f"{text}."


def section(results: ResultTables) -> Section:
    """Return the page's section that shows the curves."""
    text = (
        "Kostin, Gnecco and Yang introduced Rob-ID with a figure like this, on their poster at "
        "NeurIPS 2024. Here it is drawn from your data."
    )
    return Section(
        "The poster's figure: error against the strength of the shift", [text], figures=["curves"]
    )


FIGURES = {
    "curves": Plot(
        "Error against shift strength", "curves", draw_curves, _write_caption, settings="selected"
    )
}
