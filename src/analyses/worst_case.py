"""How large is the error under the hardest perturbation? That is what Rob-ID is built for."""

import pandas as pd

from ..study.held_out import MIN_TEST_CELLS_FOR_WORST_CASE
from .comparisons import make_ratio_grid
from .shared.charts import mark_driven_up, select_on_scale
from .shared.drawing import Axes, Figure, add_legend, set_log_axis
from .shared.ranges import draw_ranges
from .shared.result_tables import ResultTables
from .shared.section import Plot, Section
from .shared.words import SELECTION_TITLES, capitalise

RULE_STYLES = {
    "fixed": {"color": "#0072B2", "marker": "o"},
    "training": {"color": "#009E73", "marker": "s"},
    "cross_target": {"color": "#D55E00", "marker": "^"},
    "oracle": {"color": "#CC79A7", "marker": "v"},
}


def draw_worst_case(results: ResultTables) -> Figure:
    """Draw a line from each method's mean error to its worst-case error, for each rule."""
    methods = results.about.uninformed_methods
    labels = {method.name: method.label for method in methods}
    styles = {
        rule: RULE_STYLES[rule] | {"ms": 3, "lw": 0.8, "label": capitalise(SELECTION_TITLES[rule])}
        for rule in results.about.settings.rules
    }
    table = mark_driven_up(results.table("rankings_by_selection"), methods)
    # The mean error may be the larger one, since it also covers perturbations with few cells.
    ends = table[["mse", "worst_mse"]]
    table = table.assign(worst_mse_low=ends.min(axis=1), worst_mse_high=ends.max(axis=1))

    def set_axis(axes: Axes, rows: pd.DataFrame) -> None:
        """Give one panel a log axis that holds its mean and worst-case errors."""
        shown = select_on_scale(rows, "worst_mse")
        set_log_axis(axes, "x", pd.concat([shown["mse"], shown["worst_mse"]]))

    mark, xlabel = results.mark(methods), "From the mean error to the worst-case error"
    figure = draw_ranges(
        table,
        "worst_mse",
        labels,
        "selection",
        styles,
        set_axis,
        mark,
        xlabel,
        if_empty="no worst case",
    )
    add_legend(figure, styles, columns=2)
    return figure


def section(results: ResultTables) -> Section | None:
    """Return the page's section on worst-case errors, or None if the results have none."""
    if results.ranking["worst_mse"].isna().all():
        return None
    title = f"Worst-case error over that of {results.about.focus.prose}"
    if results.selection != "fixed":
        title += f", with {SELECTION_TITLES[results.selection]}"
    grid = make_ratio_grid(results, "worst_ratio", title)
    text = (
        "A predicted gene's worst case is the test perturbation under which its error is largest, "
        f"among those with at least {MIN_TEST_CELLS_FOR_WORST_CASE} test cells."
    )
    return Section("The worst case", [text], grids=[grid], folded=True)


FIGURES = {
    "worst_case": Plot(
        "The worst case",
        "rankings_by_selection",
        draw_worst_case,
        "A marker is the error under a predicted gene's hardest perturbation with at least "
        f"{MIN_TEST_CELLS_FOR_WORST_CASE} test cells, averaged over the genes. Its line starts at "
        "the mean error. A largest value is biased upwards, the more so among many perturbations, "
        "so compare methods within one kind and regime only. "
        "The oracle chooses by the mean error.",
        settings="any",
    ),
}
