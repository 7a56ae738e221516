"""The table of ratios as a reader sees it: in grids of methods by studies, and as a forest plot."""

from collections.abc import Mapping
from functools import partial
from itertools import cycle

import pandas as pd

from ...analyses.shared.drawing import Figure, PlotStyles, add_legend
from ...analyses.shared.measurements import rows_where
from ...analyses.shared.ranges import NO_RATIOS, draw_ranges, set_ratio_axis
from ...analyses.shared.words import format_estimate, group_title
from ...study.split import MAIN_ROWS
from .ratios import OK, POOLED

COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#999933")
MARKERS = "os^v<>Ph"


def pivot_by_study(
    table: pd.DataFrame, texts: pd.Series, labels: Mapping[str, str]
) -> dict[str, pd.DataFrame]:
    """Arrange `texts` in a table of methods by studies for each kind and regime, keyed by title.

    `texts` has an entry for each row of `table`. Only the methods in `labels` are shown.
    """
    table = table.assign(text=texts)
    return {
        group_title(kind, regime): rows_where(table, kind=kind, regime=regime)
        .pivot(index="method", columns="study", values="text")
        .reindex(index=list(labels), columns=table["study"].unique())
        .rename(index=labels)
        for kind, regime in MAIN_ROWS
    }


def format_ratios(table: pd.DataFrame, ratio: str, to: str = " to ") -> pd.Series:
    """Return each row's `ratio` with its interval as text, or else the reason why it has none."""
    texts = table.apply(format_estimate, axis=1, name=ratio, to=to)
    return texts.where(table[ratio].notna(), table["status"].replace(OK, "none"))


def draw_forest(
    table: pd.DataFrame, ratio: str, labels: Mapping[str, str], xlabel: str, mark: str
) -> Figure:
    """Draw each method's `ratio` with its interval, pooled and for each study, as a forest plot.

    Only the methods in `labels` are shown. `mark` is printed at the top left.
    """
    styles = _assign_study_styles(table)
    set_axis = partial(set_ratio_axis, ratio=ratio, reach=2)
    figure = draw_ranges(
        table, ratio, labels, "study", styles, set_axis, mark, xlabel, if_empty=NO_RATIOS
    )
    add_legend(figure, styles)
    return figure


def _assign_study_styles(table: pd.DataFrame) -> PlotStyles:
    """Return a plot style for each study's title. Pools come first, as large dark diamonds."""
    is_pool = table["dataset"] == POOLED
    styles = {}
    for pool, grey in zip(table["study"][is_pool].unique(), cycle(("black", "0.45", "0.7"))):
        styles[pool] = {"color": grey, "marker": "D", "ms": 4, "lw": 1.5, "label": pool}
    studies = table["study"][~is_pool].unique()
    for study, colour, marker in zip(studies, cycle(COLOURS), cycle(MARKERS)):
        styles[study] = {"color": colour, "marker": marker, "ms": 2.2, "lw": 0.6, "label": study}
    return styles
