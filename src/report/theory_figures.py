"""Figures of the simulations in the linear model."""

from collections.abc import Callable

import pandas as pd
from matplotlib.figure import Figure

from ..analyses.shared.charts import draw_band, measure_bars
from ..analyses.shared.drawing import Axes, add_legend, make_figure, set_log_axis, use_log_if_wide
from ..analyses.shared.measurements import rows_where
from ..analyses.shared.styles import assign_styles
from ..errors import listing
from ..methods.registry import ConfiguredMethod

HEADING = "Simulated data from the linear model."
SIMULATED_METHODS = ("ols", "anchor", "drig", "rob_id")
METHOD_STYLES = assign_styles([ConfiguredMethod(name, name) for name in SIMULATED_METHODS])
MINIMAX = {"color": "black", "ls": ":", "label": "Minimax risk (best guarantee)", "zorder": 3}
CASE_TITLES = {
    "identifiable": "Shifts in directions that training showed\n(identifiable)",
    "partially_identifiable": "Shifts in new directions too\n(partially identifiable)",
}


def draw_strength(table: pd.DataFrame, extra_methods: pd.DataFrame) -> Figure:
    """Plot each method's error against the shift's strength, beside the minimax risk.

    `extra_methods` has a row for each method beyond the defaults, with a note if it was left out.
    """
    ran = extra_methods[extra_methods["note"].isna()]
    built_in = [name if isinstance(name, str) else None for name in ran["built_in"]]
    styles = METHOD_STYLES | assign_styles(list(map(ConfiguredMethod, ran["method"], built_in)))
    indefinite = rows_where(table, method="drig")["indefinite_share"].mean()
    heading = f"{HEADING} Each method is tested in the worst case that training cannot rule out."
    if indefinite:
        heading += (
            f" DRIG is indefinite (it has no minimum) in {100 * indefinite:.2g}% of its fits, "
            "and its line may leave the frame there."
        )
    if len(ran):
        heading += f" At their fixed settings, whatever γ: {listing(ran['method'])}."
    if len(ran) < len(extra_methods):
        heading += f" Left out: {listing(extra_methods['method'].drop(ran.index))}."
    table = table.copy()
    table.loc[table["indefinite_share"] > 0, ["mse_low", "mse_high"]] = None  # too wide to shade
    figure, grid = make_figure(1, 2, 3.7, heading)
    for axes, (case, title) in zip(grid[0], CASE_TITLES.items(), strict=True):
        for name, style in styles.items():
            rows = rows_where(table, case=case, method=name).sort_values("strength")
            draw_band(axes, rows, "strength", "mse", style)
        axes.plot(rows["strength"], rows["minimax_risk"], **MINIMAX)
        axes.set(title=title, xlabel="Shift strength γ", ylabel="Test mean squared error")
        _set_error_axis(axes, rows_where(table, case=case))
    add_legend(figure, styles | {"minimax risk": MINIMAX})
    return figure


def _set_error_axis(axes: Axes, rows: pd.DataFrame) -> None:
    """Fit the y axis to the errors and the minimax risk, leaving out means of indefinite fits."""
    rows = rows[rows["indefinite_share"].fillna(0) == 0]
    values = pd.concat([rows["mse"], rows["minimax_risk"]])
    margin = 0.08 * (values.max() - values.min()) or 0.1
    axes.set_ylim(max(values.min() - margin, 0), values.max() + margin)
    use_log_if_wide(axes, "y", values, 100)


def draw_risk_interval(table: pd.DataFrame) -> Figure:
    """Plot the interval for the robust risk against the rank of the training shifts."""
    figure, [[axes]] = make_figure(1, 1, 3.2, f"{HEADING} The predictor is OLS on the controls.")
    colour = METHOD_STYLES["ols"]["color"]
    rank = table["rank"]
    lower, upper = table["lower"], table["upper"]
    axes.vlines(rank, lower, upper, colour, lw=7, alpha=0.4, label="Risk interval")
    axes.plot(rank, table["true_risk"], "_", color=colour, markersize=14, label="True robust risk")
    axes.plot(rank, table["minimax_risk"], **MINIMAX)
    axes.set(
        xlabel="Number of directions that training shifted", ylabel="Robust risk", ylim=(0, None)
    )
    axes.locator_params(axis="x", integer=True)
    axes.legend()
    return figure


def draw_abstention(table: pd.DataFrame) -> Figure:
    """Plot the size of the coefficients in unseen directions against the strength there."""
    figure, [[axes]] = make_figure(1, 1, 3.2, f"{HEADING} Fitted as if on infinitely many cells.")
    for name, style in METHOD_STYLES.items():
        rows = rows_where(table, method=name)
        axes.plot(rows["gamma_unseen"], rows["unseen_norm"], **style, markevery=4)
    threshold = table["threshold"].iloc[0]
    line = {"color": "0.4", "ls": ":", "label": f"Threshold {threshold:.3g}"}
    axes.axvline(threshold, **line)
    axes.set_xlabel("Strength γ′ of the shifts in new directions")
    axes.set_ylabel("Coefficients in\nnew directions, ‖Rᵀβ‖")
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
