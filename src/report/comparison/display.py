"""The table of ratios as a reader sees it: in grids of methods by studies, and as a forest plot."""

from collections.abc import Mapping
from itertools import cycle
from typing import TYPE_CHECKING, Any

import pandas as pd

from ...analyses.shared.drawing import bars, canvas, legend, plain_log, say
from ...analyses.shared.measurements import rows_where
from ...analyses.shared.words import group_title, with_interval
from ...study.split import MAIN_ROWS
from .ratios import OK, POOLED

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#999933")
MARKERS = "os^v<>Ph"


def wide_tables(
    table: pd.DataFrame, texts: pd.Series, labels: Mapping[str, str]
) -> dict[str, pd.DataFrame]:
    """For each kind and regime by its title, the rows' `texts` by method in `labels` and study."""
    table = table.assign(text=texts)
    return {
        group_title(kind, regime): rows_where(table, kind=kind, regime=regime)
        .pivot(index="method", columns="study", values="text")
        .reindex(index=list(labels), columns=table["study"].unique())
        .rename(index=labels)
        for kind, regime in MAIN_ROWS
    }


def ratio_texts(table: pd.DataFrame, ratio: str, to: str = " to ") -> pd.Series:
    """Each row's `ratio` with its interval, or else why it has none."""
    texts = table.apply(with_interval, axis=1, name=ratio, to=to)
    return texts.where(table[ratio].notna(), table["status"].replace(OK, "none"))


def draw_forest(
    table: pd.DataFrame, ratio: str, labels: Mapping[str, str], xlabel: str, mark: str
) -> "Figure":
    """A line for each method in `labels`, with the pooled `ratio` above each study's."""
    table = table[table["method"].isin(list(labels))]
    styles = _study_looks(table)
    height = 1.6 + 2 * len(labels) * (0.06 + 0.055 * len(styles))
    figure, grid = canvas(2, 2, height, mark, sharey=True)
    for axes, (kind, regime) in zip(grid.T.flat, MAIN_ROWS, strict=True):
        known = rows_where(table, kind=kind, regime=regime).dropna(subset=ratio)
        axes.set_title(group_title(kind, regime))
        if known.empty:
            say(axes, "nothing to compare")
            continue
        for line in range(0, len(labels), 2):
            axes.axhspan(line - 0.5, line + 0.5, color="0.95", linewidth=0, zorder=0)
        for place, (study, look) in enumerate(styles.items()):
            rows = rows_where(known, study=study)
            lines = rows["method"].map(list(labels).index) + 0.8 * (
                (place + 0.5) / len(styles) - 0.5
            )
            axes.errorbar(rows[ratio], lines, xerr=bars(rows, ratio), **look)
        axes.axvline(1, color="0.4", linewidth=0.8, zorder=1)
        low, high = min(known[ratio].min(), 1), max(known[ratio].max(), 1)
        ends = pd.concat([known[f"{ratio}_low"], known[f"{ratio}_high"]]).clip(low / 2, high * 2)
        plain_log(axes, "x", pd.concat([ends, pd.Series([low, high])]))
    grid[0, 0].set_yticks(range(len(labels)), list(labels.values()))
    grid[0, 0].set_ylim(max(len(labels), 1) - 0.5, -0.5)
    for axes in grid[1]:
        axes.set_xlabel(xlabel)
    legend(figure, styles)
    return figure


def _study_looks(table: pd.DataFrame) -> dict[str, dict[str, Any]]:
    looks = {}
    shapes = zip(cycle(COLOURS), cycle(MARKERS))
    greys = cycle(("black", "0.45", "0.7"))
    datasets = dict(zip(table["study"], table["dataset"], strict=True))
    for study in sorted(datasets, key=lambda study: datasets[study] != POOLED):
        is_pool = datasets[study] == POOLED
        colour, marker = (next(greys), "D") if is_pool else next(shapes)
        looks[study] = {
            "color": colour,
            "marker": marker,
            "markersize": 4 if is_pool else 2.2,
            "linewidth": 1.5 if is_pool else 0.6,
            "ls": "none",
            "label": study,
        }
    return looks
