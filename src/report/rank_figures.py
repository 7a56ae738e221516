"""Figures of ranks."""

from collections.abc import Sequence

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..study.groups import MAIN_REGIMES
from ..study.instances import Instance
from .results import KIND_TITLES, REGIME_TITLES, Results, rows_where
from .style import bars, canvas, looks, say

FACTORS = {"scale": "scale", "training_cells": "cells", "weights": "weights"}


def ranks(results: Results, heading: str) -> Figure:
    return _rank_grid(results.ranking, results.plain, results.methods, heading)


def ranks_informed(results: Results, heading: str) -> Figure:
    heading += " † uses extra knowledge of the test shift."
    return _rank_grid(results.table("informed"), results.methods, results.methods, heading)


def _rank_grid(
    table: pd.DataFrame, methods: Sequence[Instance], everyone: Sequence[Instance], heading: str
) -> Figure:
    styles = looks(everyone)
    regimes = list(MAIN_REGIMES)
    regimes += ["no_span"] if rows_where(table, regime="no_span")["n_targets"].any() else []
    height = 0.7 + len(regimes) * (0.35 + 0.17 * len(methods))
    figure, grid = canvas(len(regimes), 2, height, heading, sharex=True, sharey=True)
    for row, regime in zip(grid, regimes, strict=True):
        for axes, (kind, title) in zip(row, KIND_TITLES.items(), strict=True):
            rows = rows_where(table, kind=kind, regime=regime)
            targets = rows["n_targets"].max()
            axes.set_title(f"{title}, {REGIME_TITLES[regime]} ({targets} targets)")
            axes.grid(axis="x", color="0.92")
            for y, method in enumerate(methods):
                own = rows_where(rows, method=method.name)
                if own["n_targets"].any():
                    look = styles[method.name] | {"ls": "none", "markersize": 5}
                    axes.errorbar(own["rank"], [y], xerr=bars(own, "rank"), **look)
                elif targets:
                    axes.text(1, y, "unranked", va="center", color="0.4")
            if not targets:
                say(axes, "no shifts")
    grid[0, 0].set_yticks(range(len(methods)), [styles[m.name]["label"] for m in methods])
    grid[0, 0].set(ylim=(len(methods) - 0.5, -0.5), xlim=(0.7, len(methods) + 0.3))
    grid[0, 0].set_xticks(range(1, len(methods) + 1))
    figure.supxlabel("Mean rank (1 is best), with 95 % interval over targets")
    return figure


def sensitivity(results: Results, heading: str) -> Figure:
    table = results.table("sensitivity")
    names = [
        f"{FACTORS[f]}: {level}" for f, level in zip(table["factor"], table["level"], strict=True)
    ]
    return rank_tables(table.assign(row=names), results.plain, heading)


def rank_tables(table: pd.DataFrame, methods: Sequence[Instance], heading: str) -> Figure:
    """A heat map of mean ranks for each kind and regime, with one line for each `row`."""
    names, styles = list(dict.fromkeys(table["row"])), looks(methods)
    figure, grid = canvas(2, 2, 1.9 + 0.42 * len(names), heading)
    for row, regime in zip(grid, MAIN_REGIMES, strict=True):
        for axes, (kind, title) in zip(row, KIND_TITLES.items(), strict=True):
            rows = rows_where(table, kind=kind, regime=regime)
            values = rows.pivot(index="row", columns="method", values="rank").astype(float)
            values = values.reindex(index=names, columns=list(styles))
            _heat_map(axes, values.rename(columns=lambda name: styles[name]["label"]))
            axes.set(title=f"{title}, {REGIME_TITLES[regime]}", xlabel="", ylabel="")
            axes.tick_params(
                length=0, labelleft=axes is row[0], labelbottom=regime != MAIN_REGIMES[0]
            )
    figure.supxlabel("Mean rank (1 is best, and lightest); blank where there are no shifts")
    return figure


def _heat_map(axes: Axes, values: pd.DataFrame) -> None:
    if values.empty:
        axes.set(xticks=[], yticks=[])
        say(axes, "not run")
        return
    sns.heatmap(
        values,
        ax=axes,
        vmin=1,
        vmax=max(values.shape[1], 2),
        cmap="cividis_r",
        cbar=False,
        annot=True,
        fmt=".1f",
        annot_kws={"fontsize": "small", "in_layout": False},
        linewidths=0.5,
        xticklabels=False,
        yticklabels=False,
    )
    centres = [[i + 0.5 for i in range(size)] for size in values.shape]
    axes.set_yticks(centres[0], values.index)
    axes.set_xticks(centres[1], values.columns, rotation=35, ha="right", rotation_mode="anchor")
