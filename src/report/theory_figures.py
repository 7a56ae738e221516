"""Figures of the simulations in the linear model."""

from collections.abc import Callable

import pandas as pd
from matplotlib.figure import Figure

from ..analyses.shared.charts import draw_band, measure_bars
from ..analyses.shared.drawing import add_legend, make_figure, set_log_axis, use_log_if_wide
from ..analyses.shared.measurements import rows_where
from ..analyses.shared.styles import assign_styles
from ..errors import listing
from ..methods.registry import ConfiguredMethod

HEADING = "Simulated data from the linear model."
SIMULATED_METHODS = ("ols", "anchor", "drig", "rob_id")
METHOD_STYLES = assign_styles([ConfiguredMethod(name, name) for name in SIMULATED_METHODS])
MINIMAX = {"color": "black", "ls": ":", "label": "Minimax risk", "zorder": 3}


def draw_strength(table: pd.DataFrame, guests: pd.DataFrame) -> Figure:
    """Plot each method's error against the shift's strength, beside the minimax risk.

    `guests` is `methods.tsv`: the methods beyond the default ones, with a note if one was left out.
    """
    ran = guests[guests["note"].isna()]
    built_in = [name if isinstance(name, str) else None for name in ran["built_in"]]
    styles = METHOD_STYLES | assign_styles(list(map(ConfiguredMethod, ran["method"], built_in)))
    indefinite = rows_where(table, method="drig")["indefinite_share"].mean()
    heading = (
        f"{HEADING} Each fit is tested in its worst equivalent model. "
        f"DRIG is indefinite in {indefinite:.0%} of its fits."
    )
    if len(ran):
        heading += f" At their fixed settings, whatever γ: {listing(ran['method'])}."
    if len(ran) < len(guests):
        heading += f" Left out: {listing(guests['method'].drop(ran.index))}."
    figure, grid = make_figure(1, 2, 3.5, heading)
    titles = {"identifiable": "Identifiable", "partially_identifiable": "Partially identifiable"}
    for axes, (case, title) in zip(grid[0], titles.items(), strict=True):
        for name, style in styles.items():
            rows = rows_where(table, case=case, method=name).sort_values("strength")
            draw_band(axes, rows, "strength", "mse", style)
        axes.plot(rows["strength"], rows["minimax_risk"], **MINIMAX)
        axes.set(title=title, xlabel="Shift strength γ", ylabel="Test mean squared error")
        use_log_if_wide(axes, "y", rows_where(table, case=case)["mse"], 100)
    add_legend(figure, styles | {"minimax risk": MINIMAX})
    return figure


def draw_risk_interval(table: pd.DataFrame) -> Figure:
    """Plot the interval for the robust risk against the rank of the training shifts."""
    figure, [[axes]] = make_figure(1, 1, 3.2, f"{HEADING} The predictor is OLS on the controls.")
    colour = METHOD_STYLES["ols"]["color"]
    rank = table["rank"]
    lower, upper = table["lower"], table["upper"]
    axes.vlines(rank, lower, upper, colour, lw=7, alpha=0.4, label="Risk interval")
    axes.plot(rank, table["true_risk"], "_", color=colour, markersize=14, label="True robust risk")
    axes.plot(rank, table["minimax_risk"], **MINIMAX)
    axes.set(xlabel="Rank of the training shifts", ylabel="Robust risk", ylim=(0, None))
    axes.locator_params(axis="x", integer=True)
    axes.legend()
    return figure


def draw_abstention(table: pd.DataFrame) -> Figure:
    """Plot the size of the coefficients in unseen directions against the strength there."""
    figure, [[axes]] = make_figure(1, 1, 3.2, f"{HEADING} Population moments.")
    for name, style in METHOD_STYLES.items():
        rows = rows_where(table, method=name)
        axes.plot(rows["gamma_unseen"], rows["unseen_norm"], **style, markevery=4)
    threshold = table["threshold"].iloc[0]
    line = {"color": "0.4", "ls": ":", "label": f"Threshold {threshold:.3g}"}
    axes.axvline(threshold, **line)
    axes.set(xlabel="Strength γ′ of the unseen shifts", ylabel="Unseen coefficients, ‖Rᵀβ‖")
    add_legend(figure, METHOD_STYLES | {"threshold": line})
    return figure


def draw_sample_size(table: pd.DataFrame) -> Figure:
    """Plot Rob-ID's excess over the minimax risk against the number of training cells."""
    risk = table["minimax_risk"].iloc[0]
    figure, [[axes]] = make_figure(1, 1, 3.2, f"{HEADING} The minimax risk is {risk:.3g}.")
    table = table.sort_values("n")
    bars = measure_bars(table, "excess")
    axes.errorbar(table["n"], table["excess"], bars, **METHOD_STYLES["rob_id"])
    set_log_axis(axes, "x", table["n"])
    set_log_axis(axes, "y", pd.concat([table["excess"], table["excess_low"], table["excess_high"]]))
    axes.set_xlabel("Cells in each training environment")
    axes.set_ylabel("Rob-ID's excess over minimax risk")
    return figure


FIGURES: dict[str, Callable[..., Figure]] = {
    "strength": draw_strength,
    "interval": draw_risk_interval,
    "abstention": draw_abstention,
    "sample_size": draw_sample_size,
}
