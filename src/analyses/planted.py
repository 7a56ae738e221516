"""Does the focus method stay ahead when the predictors truly affect the target?"""

import pandas as pd

from ..methods.registry import names_by_built_in
from ..study.split import MAIN_REGIMES
from ..study.statistics import Estimate
from .rankings import tabulate_ranking
from .sensitivity import ERROR_COLUMNS, explain_unranked_in, list_variants
from .shared.charts import mark_driven_up, note_off_scale, select_on_scale
from .shared.drawing import Figure, add_legend, annotate_empty, make_figure, set_log_axis
from .shared.measurements import StudyMeasurements, Table, mark_as_fixed, rows_where
from .shared.result_tables import ResultTables
from .shared.section import Grid, Plot, Section
from .shared.styles import get_styles
from .shared.words import count_genes, format_estimate, group_title, join_names

SIDE_TABLES = ("planted.tsv",)
TITLE = "If the predictors truly affect the predicted gene"
RIVALS = ("anchor", "ols")
COLUMNS = [
    *("size", "kind", "regime", "method", "mse", "mse_low", "mse_high"),
    *("ratio", "ratio_low", "ratio_high", "versus", "n_targets", "indefinite_share", "note"),
]
PLANTING = (
    "As a check, artificial causal effects were added to the data. At a size of 0.25, a change of "
    "one standard deviation in a predictor moves the predicted gene by a further 0.25 standard "
    "deviations."
)
REASON = (
    "If the predictors have next to no causal effect on the predicted gene, any method that "
    "shrinks its coefficients towards zero looks good. OLS, DRIG and anchor regression without a "
    "penalty do not shrink, so their errors do not depend on the size of the effects."
)


def tabulate_side(measurements: StudyMeasurements) -> dict[str, Table]:
    """Return `planted.tsv`: the errors under predictor shifts, for each size of planted effects."""
    names = [method.name for method in measurements.about.uninformed_methods]
    parts = []
    for variant in list_variants(measurements, "planted"):
        errors = measurements.frame("side_errors", ERROR_COLUMNS, variant=variant.name)
        errors = rows_where(errors, kind="predictor")
        table = tabulate_ranking(errors, names, explain_unranked_in(variant, measurements))
        table = table[(table["kind"] == "predictor") & table["regime"].isin(MAIN_REGIMES)]
        focus = measurements.about.focus.name
        ratios = [
            _estimate_ratio(rows_where(errors, regime=regime), method, focus)
            for regime, method in zip(table["regime"], table["method"], strict=True)
        ]
        table = table.join(pd.DataFrame(ratios, table.index))
        parts.append(table.assign(size=variant.level, versus=focus)[COLUMNS])
    table = pd.concat(parts) if parts else pd.DataFrame(columns=COLUMNS)
    return {"planted.tsv": mark_as_fixed(table)}


def _estimate_ratio(errors: pd.DataFrame, method: str, focus: str) -> dict[str, float]:
    """Return the ratio of a method's error to the focus's, with its interval over the targets."""
    ours = rows_where(errors, method=method).set_index("target")["mse"]
    theirs = rows_where(errors, method=focus).set_index("target")["mse"].reindex(ours.index)
    return Estimate.paired(ours, theirs).as_ratio()


def describe_lead(results: ResultTables) -> str:
    """Return sentences on the planted sizes at which the focus is ahead of anchor and OLS.

    It is ahead if, under non-identifiable shifts, both have a ratio to it above 1. The result is ""
    if there is nothing to compare.
    """
    table = results.table_or_empty("planted", regime="non_identifiable")
    focus = results.about.focus
    names = names_by_built_in(results.about.methods)
    rivals = [names[role] for role in RIVALS if names.get(role, focus.name) != focus.name]
    if table.empty or (table := table[table["method"].isin(rivals)].dropna(subset="ratio")).empty:
        return ""
    lowest = table.groupby("size")[["ratio", "ratio_low"]].min()
    sizes = [f"{size:g}" for size in lowest.index]
    ahead = [size for size, ratio in zip(sizes, lowest["ratio"], strict=True) if ratio > 1]
    others = [results.method(name).prose for name in rivals if name in set(table["method"])]
    of_them = f"ahead of {'both ' if len(others) > 1 else ''}{join_names(others)}"
    if len(sizes) == 1:
        finding = f"is {'' if ahead else 'not '}{of_them} at a size of {sizes[0]}"
    elif not ahead:
        finding = f"was never {of_them}, at any size from {sizes[0]} to {sizes[-1]}"
    elif ahead == sizes:
        finding = f"stays {of_them} up to the largest size, {sizes[-1]}"
    elif ahead == sizes[: len(ahead)]:
        until = "without them" if ahead == ["0"] else f"up to a size of {ahead[-1]}"
        finding = f"is {of_them} {until}, and stops being ahead at a size of {sizes[len(ahead)]}"
    else:
        finding = f"is {of_them} only at a size of {join_names(ahead)}"
    clear = [size for size, low in zip(sizes, lowest["ratio_low"], strict=True) if low > 1]
    if ahead and not clear:
        finding += ", though its lead could be chance"
    elif unclear := [size for size in ahead if size not in clear]:
        finding += f". At a size of {join_names(unclear, 'or')}, its lead could be chance"
    fixed = "" if results.selection == "fixed" else " and with fixed settings"
    sampled, genes = results.about.settings.sample_targets, len(results.table("tasks"))
    sample = ""
    if sampled < genes:
        sample = f" This rests on a sample of {sampled} of the {count_genes(genes)}."
    return (
        f"{PLANTING} When a predictor is perturbed in a new direction{fixed}, {focus.prose} "
        f"{finding}.{sample}"
    )


def draw_planted(results: ResultTables) -> Figure:
    """Plot each method's error against the size of the planted effects, in each regime."""
    table = mark_driven_up(results.table("planted").dropna(subset="mse"), results.about.methods)
    methods = results.about.uninformed_methods
    styles = get_styles(results, methods)
    # The focus has a thick line below all others, so that it stays visible where methods tie.
    styles[results.about.focus.name] |= {"linewidth": 2.8, "markersize": 7, "zorder": 1.5}
    # Each size takes the place of the main study's `planted_effect`, so that is not mentioned.
    simulated = "Simulated data.  " if results.about.simulated else ""
    mark = simulated + results.mark(methods, data=False)
    figure, [panels] = make_figure(1, 2, 3.7, mark, sharey=True)
    for axes, regime in zip(panels, MAIN_REGIMES, strict=True):
        rows = rows_where(table, regime=regime)
        if rows.empty:
            annotate_empty(axes, "no shifts")
        for name, style in styles.items():
            line = rows_where(rows, method=name)
            axes.plot(line["size"], line["mse"], **style)
        set_log_axis(axes, "y", select_on_scale(table, "mse")["mse"])
        axes.set(title=group_title("predictor", regime), xlabel="Size of the planted effects")
    panels[0].set_ylabel("Mean squared test error")
    add_legend(figure, note_off_scale(styles, table, "mse"))
    return figure


def section(results: ResultTables) -> Section | None:
    """Return the page's section on the planted effects, or None if that study has not run."""
    if (table := results.table_or_empty("planted")).empty:
        return None
    grids = []
    for regime, rows in table.dropna(subset="ratio").groupby("regime", sort=False):
        rows = rows[rows["method"] != rows["versus"]]
        ratios: dict[str, dict[str, str]] = {}
        for _, row in rows.iterrows():
            of_size = ratios.setdefault(f"size {row['size']:g}", {})
            of_size[row["method"]] = format_estimate(row, "ratio")
        title = (
            f"{group_title('predictor', regime)}: error over that of {results.about.focus.prose}"
        )
        grids.append(Grid.by_method(title, pd.DataFrame(ratios), results.method_labels))
    text = [REASON, describe_lead(results) or PLANTING]
    return Section(TITLE, text, figures=["planted"], grids=grids, at_fixed_settings=True)


FIGURES = {
    "planted": Plot(
        "Planted effects",
        "planted",
        draw_planted,
        "Mean errors over the predicted genes, after causal effects of the predictors were added "
        "to each. Size 0 is the unchanged screen. planted.tsv has the intervals.",
    ),
}
