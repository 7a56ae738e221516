"""How does the error grow with the strength of a shift, and with its unseen share?"""

import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa

from ..study.choice import SELECTIONS
from ..study.groups import GROUPS, MAIN_REGIMES
from ..study.statistics import intervals
from ..study.trial import Trial
from .drawing import (
    Plot,
    canvas,
    legend,
    log_if_wide,
    plain_looks,
    say,
)
from .findings import Findings
from .measured import Measured, Table, rows_where
from .rankings import with_notes
from .rows import Rows, long

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TABLES = ("curves.tsv",)


def measure(trial: Trial) -> dict[str, Rows]:
    return {"curves": pa.concat_tables(_rows(trial, rule) for rule in SELECTIONS)}


def _rows(trial: Trial, rule: str) -> Rows:
    """Pool each regime's kept cells within a draw, then average the draws that have both."""
    shifts, settings = trial.experiment.shifts, trial.settings(rule)
    groups = [GROUPS.index(("predictor", regime)) for regime in MAIN_REGIMES]
    cells = [(trial.split.group[:, shifts.own, None] == g) * shifts.curves.n for g in groups]
    both = cells[0].any(axis=(1, 2)) & cells[1].any(axis=(1, 2))
    means = np.full((len(groups), len(settings), len(shifts.strengths)), np.nan)
    for m, (name, by_group) in enumerate(settings.items() if both.any() else ()):
        for r, (g, n) in enumerate(zip(groups, cells, strict=True)):
            errors = trial.fits[name].strength_errors(by_group[g], shifts)
            means[r, m] = ((n * errors)[both].sum(1) / n[both].sum(1)).mean(0)
    return long(
        {"selection": [rule], "method": list(settings), "strength": shifts.strengths},
        **dict(zip(MAIN_REGIMES, means, strict=True)),
        n_draws=both.sum(),
        n_left_out=(~both).sum(),
    )


def tabulate(measured: Measured) -> dict[str, Table]:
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


def draw_curves(findings: Findings) -> "Figure":
    heading = findings.heading(findings.selection)
    table, styles = findings.table("curves"), plain_looks(findings)
    shares = list(dict.fromkeys(table["unseen"])) or [0.0]
    if len(table):
        first = table.iloc[0]
        heading += (
            f" Targets: {first['n_targets']}. "
            f"Draws left out for lack of a regime: {first['n_left_out']:,}."
        )
    lines = math.ceil(len(shares) / 4)
    figure, grid = canvas(lines, min(len(shares), 4), 1 + 2.1 * lines, heading, sharey=True)
    for axes, share in zip(grid.flat, shares, strict=False):
        axes.set(title=f"Unseen share {share:.0%}", xlabel="Strength\n(quantile of cells)")
        for i, (name, look) in enumerate(styles.items()):
            rows = rows_where(table, unseen=share, method=name).sort_values("strength")
            axes.plot(rows["strength"], rows["mse"], **look, markersize=3)
            last = rows.tail(1)
            place = last["strength"] + 0.08 + 0.2 * i / len(styles)
            axes.vlines(place, last["mse_low"], last["mse_high"], look["color"], linewidth=0.8)
        axes.set_xticks([0.1, 0.5, 0.9])
        if table["mse"].isna().all():
            say(axes, "no draw has\nboth regimes")
    for axes in grid.flat[len(shares) :]:
        axes.set_axis_off()
    grid[0, 0].set_ylabel("Test mean squared error")
    if table["mse"].max() > 0:
        top = np.clip(table["mse_high"].fillna(0).max(), *table["mse"].max() * np.array([1, 1.4]))
        grid[0, 0].set_ylim(0, 1.03 * top)
    log_if_wide(grid[0, 0], "y", table["mse"])
    legend(figure, styles)
    return figure


FIGURES = {
    "curves": Plot(
        "Error against shift strength",
        "curves",
        draw_curves,
        "Predictor shifts, mixed so that the stated share is non-identifiable. Strength s keeps "
        "the share s of a perturbation's test cells that lie closest to the control mean on the "
        "perturbed gene: it is a quantile of cells, not a dose. The bars on the right are 95 % "
        "t intervals over targets at the largest strength, cut at the top of the panel. They "
        "are wide because targets differ in scale; the verdicts compare within targets.",
    ),
}
