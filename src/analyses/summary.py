"""Which method has the lowest error where? One coloured table, from the other analyses' tables."""

import numpy as np
import pandas as pd

from ..study.selection import TIE
from ..study.split import MAIN_ROWS
from .comparisons import compute_regret, divide_by_best
from .selection import describe_unseen_term_off
from .shared.charts import draw_heat_map, find_centres
from .shared.drawing import Figure, annotate_empty, make_figure, room_for_labels
from .shared.result_tables import ResultTables
from .shared.section import Plot
from .shared.words import (
    REGIME_TITLES,
    describe_origins,
    format_number,
    format_regret,
)
from .statuses import INDEFINITE_MARK, INDEFINITE_NOTE, find_inflated_errors

PERTURBED = {"predictor": "A predictor", "other": "Another gene"}
ROW_TITLES = [
    f"{PERTURBED[kind]}\nis perturbed,\n{REGIME_TITLES[regime]}" for kind, regime in MAIN_ROWS
]
DARKEST_RATIO = 3  # an error of this many times the best one gets the darkest shade


def tabulate_main_errors(results: ResultTables, column: str = "mse") -> pd.DataFrame:
    """Return the mean errors, with a row for each ranked method and a column for each `MAIN_ROWS`.

    The method with the lowest regret comes first. `column` may also be "worst_mse".
    """
    errors = results.ranking.pivot(index="method", columns=["kind", "regime"], values=column)
    names = [method.name for method in results.about.uninformed_methods]
    errors = errors.reindex(names)[MAIN_ROWS].dropna(how="all")
    return errors.loc[compute_regret(errors).sort_values(kind="stable").index]


def draw_summary(results: ResultTables) -> Figure:
    """Draw a table of each method's mean errors and regret, shaded by the distance to the best."""
    errors = tabulate_main_errors(results)
    mark = results.mark([results.method(name) for name in errors.index])
    width = 6.6 + room_for_labels(errors.index.map(results.method_labels))
    figure, [[axes]] = make_figure(1, 1, 1.4 + 0.32 * max(len(errors), 2), mark, width)
    axes.spines[:].set_visible(False)
    if errors.empty:
        axes.set(xticks=[], yticks=[])
        annotate_empty(axes, "no shift is identifiable or non-identifiable")
        return figure
    ratios = divide_by_best(errors).set_axis(ROW_TITLES, axis=1)
    ratios["Furthest\nbehind\nthe best"] = compute_regret(errors)
    numbers = errors.map(format_number).replace("", "no shifts")
    driven_up = find_inflated_errors(results, results.selection)
    for name, kind, regime in driven_up:
        numbers.loc[name, (kind, regime)] += INDEFINITE_MARK
    texts = np.column_stack([numbers, compute_regret(errors).map(format_regret)])
    shades = np.sqrt(np.log(ratios.fillna(1)) / np.log(DARKEST_RATIO)).clip(upper=1)
    draw_heat_map(axes, shades.rename_axis(index=None), texts)
    axes.set_xticks(find_centres(ratios.columns), ratios.columns)
    axes.set_yticks(find_centres(ratios.index), ratios.index.map(results.method_labels))
    lowest = np.ravel(ratios <= ratios.min() * (1 + TIE))
    for text, is_lowest in zip(axes.texts, lowest, strict=True):
        text.set(weight="bold" if is_lowest else "normal")
    axes.axvline(len(MAIN_ROWS), color="0.2", linewidth=0.8)
    axes.tick_params(labeltop=True, labelbottom=False)
    legend = "Mean squared test error. Bold is lowest; darker is further behind."
    axes.set_xlabel(f"{legend}\n{INDEFINITE_NOTE}" if driven_up else legend, size="small")
    return figure


def _write_caption(results: ResultTables) -> str:
    """Return the caption of the summary figure, with any caveats on the methods that it shows."""
    text = (
        "Each method's mean squared error on cells that it was not trained on, averaged over the "
        "predicted genes. The first two columns are for perturbations of one of a gene's "
        "predictors, and the next two for perturbations of any other gene. The last column says "
        "by how much a method's error exceeds the lowest, in its worst column. Compare only within "
        "a column, since the columns have different cells."
    )
    origins = describe_origins(results.about.methods)
    return " ".join([text, *origins, *describe_unseen_term_off({"": results}, results.selection)])


FIGURES = {
    "summary": Plot(
        "Summary", "rankings_by_selection", draw_summary, _write_caption, settings="selected"
    ),
}
