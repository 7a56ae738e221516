"""How do the methods rank in each kind and regime of shift?"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from ..methods.fit import Status
from ..methods.registry import names_by_built_in
from ..study.evaluated_task import INFORMED, EvaluatedTask
from ..study.split import GROUPS, KINDS, MAIN_REGIMES, REGIMES, UNTESTED, Grouping
from ..study.statistics import EXACT, Estimate, mean_intervals
from .shared.charts import RELATIVE_LABEL, list_panels, mark_driven_up, select_on_scale
from .shared.drawing import Axes, Figure, set_log_axis
from .shared.measurements import StudyMeasurements, Table, mark_as_fixed, no_span_share, rows_where
from .shared.ranges import draw_ranges
from .shared.result_tables import ResultTables
from .shared.rows import BY_GROUP, Rows, long, split_groups, with_constant
from .shared.section import Grid, Plot, Section
from .shared.styles import get_styles
from .shared.words import count_genes, format_estimate, group_title
from .statuses import explain_unranked, with_knowledge

TABLES = (
    "rankings.tsv",
    "rankings_informed.tsv",
    "rankings_by_selection.tsv",
    "rankings_by_training.tsv",
    "targets.tsv",
)
SEEN_BY_SUBSET = {"seen": True, "never_trained": False}
KEYS = ["kind", "regime", "method"]
CHOICE_FAILED = "unranked: a setting that the folds chose failed on the whole draw"


def measure(task: EvaluatedTask) -> dict[str, Rows]:
    """Return one target's mean errors and ranks by kind, regime and method.

    "errors" has them under every selection rule. "errors_by_training" has them at the fixed
    settings, apart for the perturbations that were trained on and those that were not.
    """
    seen = task.experiment.shifts.cells.seen
    by_training = (
        with_constant(average_errors(task, "fixed", seen == was_seen), "shifts", name)
        for name, was_seen in SEEN_BY_SUBSET.items()
    )
    by_rule = (average_errors(task, rule) for rule in (*task.study.rules, INFORMED))
    return {
        "errors": pa.concat_tables(by_rule),
        "errors_by_training": pa.concat_tables(by_training),
    }


def average_errors(task: EvaluatedTask, rule: str, among: np.ndarray | bool = True) -> Rows:
    """Return one target's mean error and rank for each kind, regime and method, under `rule`.

    Only the shifts in the mask `among` count. `worst_mse` is the error under the hardest shift, and
    `definite_mse` leaves out the draws in which DRIG, or the method itself, is indefinite.
    """
    outcome = task.outcome(rule)
    drig = names_by_built_in(task.methods).get("drig")

    def grouped(kept: np.ndarray | bool) -> Grouping:
        """Return the grouping by kind and regime of just the shifts in the mask `kept`."""
        if np.all(kept):
            return task.split.groups
        return Grouping.of(np.where(kept, task.split.group, np.int8(UNTESTED)), len(GROUPS))

    groups = grouped(among)
    indefinite = outcome.has(Status.INDEFINITE)
    mse = groups.means(outcome.errors)
    definite_mse = mse.copy()
    definite = np.True_
    if drig in outcome.names and indefinite[outcome.names.index(drig)].any():
        definite = ~indefinite[outcome.names.index(drig)]
        definite_mse = grouped(among & definite).means(outcome.errors)
    for m in np.flatnonzero((indefinite & definite).any(axis=(1, 2))):
        definite_mse[m] = grouped(among & definite & ~indefinite[m]).means(outcome.errors[m])

    def means(values: np.ndarray) -> np.ndarray:
        """Return the mean of each method's values in each kind and regime."""
        return split_groups(groups.means(values))

    # Ranks among fewer methods would not be comparable with the other targets' ranks.
    unranked = set(task.usable_informed) - set(outcome.names)
    partial = rule == INFORMED and bool(unranked)
    sizes = split_groups(groups.sizes[None])
    return long(
        {"selection": [rule], **BY_GROUP, "method": outcome.names},
        sizes > 0,
        n_shifts=sizes,
        mse=split_groups(mse),
        rank=np.nan if partial else means(outcome.ranks),
        control_mean_mse=means(task.control_mean_errors[None]),
        definite_mse=split_groups(definite_mse),
        indefinite_share=means(indefinite),
        abstain_share=means(outcome.has(Status.ABSTAINS)),
        worst_mse=split_groups(groups.worst(outcome.errors, task.experiment.shifts.can_be_hardest)),
    )


def tabulate(measurements: StudyMeasurements) -> dict[str, Table]:
    """Return the four tables of rankings, and `targets.tsv` with the errors of each target."""
    methods = measurements.about.methods
    unranked = explain_unranked(measurements)
    no_span = no_span_share(measurements.frame("draws"))

    def under(rule: str) -> pd.DataFrame:
        """Return the ranking under one selection rule, or that with the informed methods."""
        names = [method.name for method in methods if rule == INFORMED or not method.informed]
        reasons = dict.fromkeys(names if rule == "training" else (), CHOICE_FAILED) | unranked
        table = tabulate_ranking(measurements.frame("errors", selection=rule), names, reasons)
        table = table.assign(no_span_share=no_span, selection="fixed" if rule == INFORMED else rule)
        return with_knowledge(table, methods)

    uninformed = [method.name for method in measurements.about.uninformed_methods]
    by_training = []
    for name in SEEN_BY_SUBSET:
        errors = measurements.frame("errors_by_training", shifts=name)
        subset = tabulate_ranking(errors, uninformed, unranked)
        subset.insert(0, "shifts", name)
        by_training.append(subset)
    ranked = {rule: under(rule) for rule in measurements.about.settings.rules}
    targets = with_knowledge(measurements.frame("errors"), methods)
    return {
        "rankings.tsv": ranked["fixed"],
        "rankings_informed.tsv": under(INFORMED),
        "rankings_by_selection.tsv": pd.concat(ranked.values()),
        "rankings_by_training.tsv": mark_as_fixed(pd.concat(by_training)),
        "targets.tsv": measurements.lead_with_symbol(targets),
    }


def tabulate_ranking(
    errors: pd.DataFrame, methods: Sequence[str], unranked: Mapping[str, str]
) -> pd.DataFrame:
    """Average the targets' errors and ranks into a row for each kind, regime and method.

    Means come with intervals, and `note` explains every blank. `unranked` gives the reason for each
    method that has no errors.
    """
    errors = with_relative_mse(errors.dropna(subset="rank"))
    groups = errors.groupby(KEYS, sort=False)
    parts = [
        mean_intervals(errors, KEYS, "mse"),
        mean_intervals(errors, KEYS, "rank", 1, errors["method"].nunique()),
        groups.size().rename("n_targets"),
        mean_intervals(errors, KEYS, "relative_mse"),
        groups["n_shifts"].sum(),
        groups[["indefinite_share", "abstain_share"]].mean().astype(float),
        mean_intervals(errors, KEYS, "worst_mse"),
    ]
    all_rows = pd.MultiIndex.from_product([KINDS, REGIMES, methods], names=KEYS)
    table = pd.concat([part.reindex(all_rows) for part in parts], axis=1).reset_index()
    counts = ["n_targets", "n_shifts"]
    table[counts] = table[counts].astype(float).fillna(0).astype(int)
    return with_notes(table, {m: unranked[m] for m in set(unranked) - set(errors["method"])})


def with_relative_mse(table: pd.DataFrame) -> pd.DataFrame:
    """Return the table with a column `relative_mse`: each error over that of the control mean."""
    baseline = table["control_mean_mse"].astype(float).clip(lower=EXACT)
    return table.assign(relative_mse=table["mse"].astype(float).clip(lower=EXACT) / baseline)


def read_informed_ranking(results: ResultTables) -> pd.DataFrame:
    """Return the ranking's rows for the methods with extra knowledge, which `ranking` lacks."""
    return results.table("rankings_informed").query("extra_knowledge != 'none'")


def compare_with_control_mean(results: ResultTables, rule: str) -> pd.DataFrame:
    """Return each method's error over the control mean's in each kind and regime, under a rule.

    It is the geometric mean of the targets' ratios, with its interval, as in `comparisons.tsv`. The
    tables' `relative_mse` is their arithmetic mean, which a few large ratios dominate.
    """
    groups = results.table("targets", selection=rule).groupby(KEYS, sort=False)
    ratios = [
        (*keys, *Estimate.paired(rows["mse"], rows["control_mean_mse"]).as_ratio().values())
        for keys, rows in groups
    ]
    return pd.DataFrame(ratios, columns=[*KEYS, "ratio", "ratio_low", "ratio_high"])


def with_notes(
    table: pd.DataFrame, unranked: Mapping[str, str], no_targets: str = "no shifts"
) -> pd.DataFrame:
    """Return the table with a column `note` that says why a row lacks its value or its interval.

    `unranked` has the notes of whole methods, and `no_targets` is that of a row without targets.
    """
    few = {0: no_targets, 1: "one target, so no interval"}
    rows = zip(table["method"], table["n_targets"], strict=True)
    return table.assign(note=[unranked.get(method, few.get(n, "")) for method, n in rows])


def draw_targets(results: ResultTables) -> Figure:
    """Draw a point for each target's error over the control mean's, and each method's median."""
    methods = results.about.uninformed_methods
    labels = {method.name: method.label for method in methods}
    table = results.table("targets", selection=results.selection)
    table = table[table["regime"].isin(MAIN_REGIMES)]
    table = table.assign(relative=(table["mse"] / table["control_mean_mse"]).clip(1e-3))
    table = mark_driven_up(table, methods)
    dots = {"markersize": 3.5, "markeredgewidth": 0.4, "alpha": 0.8}
    if table["target"].nunique() > 60:
        dots |= {"markersize": 1.5, "alpha": 0.4, "rasterized": True}
    styles = {name: style | dots for name, style in get_styles(results, methods).items()}

    def add_medians(axes: Axes, rows: pd.DataFrame) -> None:
        """Mark each method's median in one panel, and give all panels the same log axis."""
        median, y = rows.groupby("method").agg({"relative": "median", "y": "mean"}).to_numpy().T
        axes.vlines(median, y - 0.4, y + 0.4, color="black", linewidth=1, zorder=3)
        axes.axvline(1, color="0.8", linewidth=0.8, zorder=1)
        set_log_axis(axes, "x", select_on_scale(table, "relative")["relative"])

    mark = results.mark(methods)
    figure = draw_ranges(
        table, "relative", labels, "method", styles, add_medians, mark, with_ranges=False
    )
    figure.supxlabel(f"{RELATIVE_LABEL}, one point for each predicted gene")
    return figure


def draw_ranks(results: ResultTables, with_informed: bool = False) -> Figure:
    """Draw each method's mean rank with its interval, in a panel for each kind and regime.

    `with_informed` adds the methods that know something of the test shift, at the fixed settings.
    """
    table = results.table("rankings_informed") if with_informed else results.ranking
    methods = results.about.methods if with_informed else results.about.uninformed_methods
    labels = {method.name: method.label for method in methods}
    has_no_span = rows_where(table, regime="no_span")["n_targets"].any()
    panels = list_panels([*MAIN_REGIMES, "no_span"] if has_no_span else MAIN_REGIMES)

    def set_axis(axes: Axes, rows: pd.DataFrame) -> None:
        """Give one panel its axis of ranks and its number of targets, and mark unranked methods."""
        axes.set_title(f"{axes.get_title()} ({count_genes(rows['n_targets'].max())})")
        axes.set(xticks=range(1, len(labels) + 1), xlim=(0.7, len(labels) + 0.3))
        axes.grid(axis="x", color="0.88")
        for line in np.flatnonzero(~pd.Index(labels).isin(rows["method"])).tolist():
            axes.text(1, line, "unranked", va="center", color="0.4")

    styles, mark = get_styles(results, methods), results.mark(methods)
    figure = draw_ranges(table, "rank", labels, "method", styles, set_axis, mark, panels=panels)
    figure.supxlabel("Mean rank (1 is best), with its 95% interval over the predicted genes")
    return figure


def section(results: ResultTables) -> Section:
    """Return the page's section with a table of ranks and errors for each kind and regime."""
    by_rule = {results.selection: results.ranking, INFORMED: read_informed_ranking(results)}
    parts = [
        rows.merge(compare_with_control_mean(results, rule), on=KEYS)
        for rule, rows in by_rule.items()
    ]
    table = pd.concat([part for part in parts if len(part)] or parts).query("n_targets > 0")
    grids = []
    for (kind, regime), rows in table.groupby(["kind", "regime"], sort=False):
        uninformed = rows["extra_knowledge"] == "none"
        columns = {
            "Method": rows["method"].map(results.method_labels),
            "Mean rank": rows.apply(format_estimate, axis=1, name="rank").where(uninformed),
            "Error": rows.apply(format_estimate, axis=1, name="mse"),
            "Error / control mean's": rows.apply(format_estimate, axis=1, name="ratio"),
            "Indefinite fits": rows["indefinite_share"].map("{:.1%}".format).replace("0.0%", ""),
        }
        title = f"{group_title(kind, regime)} ({count_genes(rows['n_targets'].max())})"
        grids.append(Grid.of(title, pd.DataFrame({k: v.to_numpy() for k, v in columns.items()})))
    return Section("How the methods rank", figures=["ranks"], grids=grids)


FIGURES = {
    "ranks": Plot(
        "Ranks by regime",
        "rankings",
        draw_ranks,
        "The methods are ranked under each test perturbation, and the ranks are averaged for each "
        "predicted gene and then over those genes. A predictor shift perturbs one of a gene's "
        "predictors. An other shift perturbs any other gene, and may move the predicted gene "
        "directly, which Rob-ID's theory does not cover.",
        settings="selected",
    ),
    "targets": Plot(
        "Gene by gene",
        "targets",
        draw_targets,
        "Each point is the error for one predicted gene, divided by that of the control mean. "
        "Left of the grey line, a method beats the control mean. Black bars are medians.",
        settings="selected",
    ),
    "ranks_informed": Plot(
        "Ranks with extra knowledge",
        "rankings_informed",
        lambda results: draw_ranks(results, with_informed=True),
        "Methods marked † use information that no other method has: the perturbed gene, or the "
        "test cells' predictors. They are ranked only here, at the fixed settings.",
    ),
}
