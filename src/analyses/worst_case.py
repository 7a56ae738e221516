"""How large is the error under the hardest perturbation? That is what Rob-ID is built for."""

import numpy as np
import pandas as pd

from ..study.held_out import FEWEST_TEST_CELLS
from ..study.split import MAIN_ROWS
from .comparisons import ratio_grid
from .shared.drawing import Figure, Plot, canvas, legend, log_if_wide, say
from .shared.measurements import rows_where
from .shared.result_tables import ResultTables
from .shared.section import Section
from .shared.words import SELECTION_TITLES, capitalised, group_title

RULE_LOOKS = {
    "fixed": {"color": "#0072B2", "marker": "o"},
    "training": {"color": "#009E73", "marker": "s"},
    "cross_target": {"color": "#D55E00", "marker": "^"},
    "oracle": {"color": "#CC79A7", "marker": "v"},
}


def draw_worst_case(results: ResultTables) -> Figure:
    methods = results.about.plain_methods
    lines = {method.name: line for line, method in enumerate(methods)}
    styles = {
        rule: RULE_LOOKS[rule] | {"ls": "none", "label": capitalised(SELECTION_TITLES[rule])}
        for rule in results.about.settings.rules
    }
    offsets = np.linspace(-0.28, 0.28, len(styles))
    figure, grid = canvas(2, 2, 2 + 0.56 * len(methods), results.mark(methods), sharey=True)
    for axes, (kind, regime) in zip(grid.T.flat, MAIN_ROWS, strict=True):
        table = results.table("rankings_by_selection", kind=kind, regime=regime)
        table = table.dropna(subset="worst_mse")
        axes.set_title(group_title(kind, regime))
        if table.empty:
            say(axes, "no shifts")
            continue
        for line in range(0, len(methods), 2):
            axes.axhspan(line - 0.5, line + 0.5, color="0.95", linewidth=0, zorder=0)
        for offset, (rule, look) in zip(offsets, styles.items(), strict=True):
            rows = rows_where(table, selection=rule)
            places = rows["method"].map(lines) + offset
            axes.hlines(places, rows["mse"], rows["worst_mse"], look["color"], linewidth=0.8)
            axes.plot(rows["worst_mse"], places, **look, markersize=3)
        log_if_wide(axes, "x", pd.concat([table["mse"], table["worst_mse"]]), ratio=4)
    grid[0, 0].set_yticks(range(len(methods)), [method.label for method in methods])
    grid[0, 0].set_ylim(len(methods) - 0.5, -0.5)
    for axes in grid[1]:
        axes.set_xlabel("From the mean error to the worst-case error")
    legend(figure, styles, columns=2)
    return figure


def section(results: ResultTables) -> Section | None:
    if "worst_mse" not in results.ranking:
        return None
    title = f"Worst-case error over that of {results.about.focus.prose}"
    if results.selection != "fixed":
        title += f", with {SELECTION_TITLES[results.selection]}"
    grid = ratio_grid(results, "worst_ratio", title)
    return Section("The worst case", figures=["worst_case"], grids=[grid])


FIGURES = {
    "worst_case": Plot(
        "The worst case",
        "rankings_by_selection",
        draw_worst_case,
        "A marker is the error under a target's hardest perturbation with at least "
        f"{FEWEST_TEST_CELLS} test cells, averaged over targets. Its line starts at the mean "
        "error. A largest value is biased upwards, the more so among many perturbations, so "
        "compare methods within one kind and regime only. The oracle chooses by the mean error.",
        settings="any",
        column="worst_mse",
    ),
}
