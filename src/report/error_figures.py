"""Figures of errors, and of the overlaps that sort them."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..study.groups import MAIN_REGIMES
from .results import KIND_TITLES, REGIME_TITLES, Results, rows_where
from .style import Looks, band, bars, canvas, legend, log_if_wide, looks, plain_log, say

FAR_OFF = 3  # times the upper quartile, beyond which a setting would flatten the figure
RELATIVE = "Error / control mean's"


def _plain_looks(results: Results) -> Looks:
    styles = looks(results.methods)
    return {method.name: styles[method.name] for method in results.plain}


def curves(results: Results, heading: str) -> Figure:
    table, styles = results.table("curves"), _plain_looks(results)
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


def targets(results: Results, heading: str) -> Figure:
    table, styles = results.table("targets", selection=results.selection), _plain_looks(results)
    table = table[table["regime"].isin(MAIN_REGIMES)]
    table = table.assign(relative=(table["mse"] / table["control_mean_mse"]).clip(1e-3))
    figure, grid = canvas(2, 2, 1.4 + 0.42 * len(styles), heading, sharex=True, sharey=True)
    for row, regime in zip(grid, MAIN_REGIMES, strict=True):
        for axes, (kind, title) in zip(row, KIND_TITLES.items(), strict=True):
            rows = rows_where(table, kind=kind, regime=regime)
            axes.set_title(f"{title}, {REGIME_TITLES[regime]}")
            axes.axvline(1, color="0.8", linewidth=0.8)
            for y, (name, look) in enumerate(styles.items()):
                values = rows_where(rows, method=name)["relative"]
                many = len(values) > 60
                dots = {"ls": "none", "markersize": 1.5 if many else 3.5, "markeredgewidth": 0.4}
                spread = y + np.linspace(-0.3, 0.3, len(values))
                axes.plot(
                    values, spread, **look | dots, alpha=0.4 if many else 0.8, rasterized=many
                )
                axes.vlines(values.median(), y - 0.4, y + 0.4, color="black", linewidth=1, zorder=3)
            if rows.empty:
                say(axes, "no shifts")
    grid[0, 0].set_yticks(range(len(styles)), [look["label"] for look in styles.values()])
    grid[0, 0].set_ylim(len(styles) - 0.5, -0.5)
    plain_log(grid[0, 0], "x", table["relative"])
    figure.supxlabel(f"{RELATIVE}, one point for each target")
    return figure


def error_by_overlap(results: Results, heading: str) -> Figure:
    table, styles = results.table("by_overlap"), _plain_looks(results)
    figure, grid = canvas(1, 2, 3.2, heading)
    for axes, (kind, title) in zip(grid[0], KIND_TITLES.items(), strict=True):
        rows = rows_where(table, kind=kind)
        rows = rows[rows["n_targets"] >= min(rows["n_targets"].max(), 3)]
        _relative_errors(axes, rows, "overlap", 0.1, styles)
        axes.axvline(results.overlap_threshold, color="0.6", linewidth=0.8, zorder=0)
        axes.set(title=title, xlabel="Overlap with the training span", xlim=(0, 1), ylabel=RELATIVE)
    legend(figure, styles)
    return figure


def _relative_errors(axes: Axes, table: pd.DataFrame, x: str, step: float, styles: Looks) -> None:
    """Points with intervals, joined by lines only where they are one `step` apart."""
    values = table["relative_mse"].dropna()
    if values.empty:
        say(axes, "no shifts")
        return
    for i, (name, look) in enumerate(styles.items()):
        rows = rows_where(table, method=name).dropna(subset="relative_mse")
        for _, run in rows.groupby((rows[x].diff() > 1.5 * step).cumsum()):
            places = run[x] + 0.3 * step * ((i + 0.5) / len(styles) - 0.5)
            axes.errorbar(
                places, run["relative_mse"], bars(run, "relative_mse"), elinewidth=0.5, **look
            )
    # Intervals from two or three targets would otherwise set the range.
    margin = 0.25 * (values.max() - values.min()) + 0.02
    axes.set_ylim(max(values.min() - margin, 0), values.max() + margin)
    log_if_wide(axes, "y", values)


def overlaps(results: Results, heading: str) -> Figure:
    figure, grid = canvas(1, 2, 2.7, heading)
    threshold = results.overlap_threshold
    for axes, (kind, title) in zip(grid[0], KIND_TITLES.items(), strict=True):
        rows = results.table("overlaps", kind=kind)
        total = rows["n_shifts"].sum()
        edges = [*rows["overlap_from"], 1]
        axes.stairs(100 * rows["n_shifts"] / max(total, 1), edges, fill=True, color="0.55")
        axes.axvline(threshold, color="black", linestyle="--", linewidth=0.8)
        place = {"transform": axes.get_xaxis_transform(), "ha": "right", "va": "top"}
        axes.text(threshold, 1, f"threshold {threshold:g} ", fontsize="small", **place)
        axes.set(title=f"{title} ({total:,})", xlabel="Overlap with the training span")
        axes.set(ylabel="Shifts (%)", xlim=(0, 1), ylim=(0, 1.1 * axes.get_ylim()[1]))
    return figure


def paths(results: Results, heading: str) -> Figure:
    table, styles = results.table("paths"), _plain_looks(results)
    figure, grid = canvas(1, 2, 3.6, heading)
    for axes, (kind, title) in zip(grid[0], KIND_TITLES.items(), strict=True):
        every = rows_where(table, kind=kind)
        errors = every[list(MAIN_REGIMES)]
        shown = every[(errors <= FAR_OFF * errors.quantile(0.75)).all(axis=1)]
        if hidden := len(every) - len(shown):
            names = ", ".join(dict.fromkeys(every["method"].drop(shown.index).map(results.labels)))
            title += f"\n(too large to show: {hidden} of {names})"
        for method in results.plain:
            rows, look = rows_where(shown, method=method.name), styles[method.name]
            for _, line in rows.groupby("line"):
                line = line.sort_values("step")
                thin = {"markersize": 2, "linewidth": 0.7, "alpha": 0.7}
                axes.plot(line["identifiable"], line["non_identifiable"], **look | thin)
            fixed = rows_where(rows, fixed=True)
            large = {"markersize": 8, "zorder": 3}
            axes.plot(fixed["identifiable"], fixed["non_identifiable"], **look | large)
        axes.set(title=title, xlabel="Error, identifiable", ylabel="Error, non-identifiable")
        if shown.empty:
            say(axes, "no target has both regimes")
    legend(figure, styles)
    return figure


def coverage(results: Results, heading: str) -> Figure:
    table, styles = results.table("coverage"), _plain_looks(results)
    ks = sorted(set(table["k"]))
    table = table.assign(place=table["k"].map(ks.index))
    figure, grid = canvas(2, 2, 5.2, heading, sharex=True)
    panels = {
        "All predictor shifts": ("predictor", "all"),
        "Predictor shifts never trained on": ("predictor", "never_trained"),
        "Other shifts": ("other", "all"),
    }
    share_axes = grid[1, 1]
    for axes, (title, (kind, shifts)), dash in zip(
        grid.flat, panels.items(), ("-", "--", ":"), strict=False
    ):
        rows = rows_where(table, kind=kind, shifts=shifts)
        _relative_errors(axes, rows, "place", 1, styles)
        axes.set(title=title, ylabel=RELATIVE)
        shares = rows.dropna(subset="identifiable_share").drop_duplicates("k")
        look = {"color": "0.25", "ls": dash, "marker": ".", "label": title}
        band(share_axes, shares, "place", "identifiable_share", look)
    share_axes.set(title="Share of identifiable shifts", ylim=(-0.03, 1.03))
    share_axes.legend(fontsize="x-small", loc="upper left")
    for axes in grid[1]:
        axes.set_xticks(range(len(ks)), [str(k) for k in ks])
        axes.set_xlabel("Perturbations in training, k" if ks else "The study was not run")
    legend(figure, styles)
    return figure
