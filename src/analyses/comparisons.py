"""How does each method compare with each other one, and how far is it ever behind the best?"""

from functools import partial
from itertools import permutations

import numpy as np
import pandas as pd

from ..study.evaluated_task import INFORMED
from ..study.split import GROUPS, MAIN_REGIMES, MAIN_ROWS
from ..study.statistics import EXACT, Estimate, log_ratio
from .shared.charts import mark_driven_up
from .shared.drawing import Figure, add_legend
from .shared.measurements import StudyMeasurements, Table, rows_where
from .shared.ranges import NO_RATIOS, draw_ranges, set_ratio_axis
from .shared.result_tables import ResultTables
from .shared.section import Grid, Plot, Section
from .shared.words import KIND_TITLES, format_estimate, group_title
from .statuses import with_knowledge

TABLES = ("comparisons.tsv", "regret.tsv")
RATIO = ["ratio", "ratio_low", "ratio_high"]
WORST_RATIO = [f"worst_{column}" for column in RATIO]
PAIR = ["kind", "regime", "method", "versus"]
COMPARISON_COLUMNS = [*PAIR, *RATIO, "n_targets", "targets_won", *WORST_RATIO]

ByGroup = dict[tuple[str, str], pd.DataFrame]  # errors (targets, methods) by kind and regime


def tabulate(measurements: StudyMeasurements) -> dict[str, Table]:
    """Return the table of error ratios between all pairs of methods, and that of their regrets."""
    methods, selection = measurements.about.methods, measurements.about.settings.selection
    informed = measurements.frame("errors", selection=INFORMED)
    informed = informed[informed["method"].isin([m.name for m in methods if m.informed])]
    errors = pd.concat([measurements.frame("errors", selection=selection), informed])
    by_group = _pivot_by_group(errors, "mse")
    names = [method.name for method in methods if method.name in set(errors["method"])]
    uninformed = [m.name for m in measurements.about.uninformed_methods if m.name in names]
    tables = {
        "comparisons.tsv": _compare_pairs(by_group, _pivot_by_group(errors, "worst_mse"), names),
        "regret.tsv": _tabulate_regret(by_group, names, uninformed),
    }
    return {
        file: with_knowledge(table, methods).assign(selection=selection)
        for file, table in tables.items()
    }


def _pivot_by_group(errors: pd.DataFrame, column: str) -> ByGroup:
    """Return for each kind and regime the `column` of the errors, as targets by methods."""
    rows = {(kind, regime): rows_where(errors, kind=kind, regime=regime) for kind, regime in GROUPS}
    return {g: rows[g].pivot(index="target", columns="method", values=column) for g in GROUPS}


def _compare_pairs(mse: ByGroup, worst_mse: ByGroup, names: list[str]) -> pd.DataFrame:
    """Return a row for each kind, regime and ordered pair of methods, with their errors' ratio.

    The ratio is a geometric mean over the targets that both have. It is given with its interval,
    for the mean error and for the worst-case error.
    """
    rows = []
    for group in GROUPS:
        mean = {name: mse[group][name].to_numpy(float) for name in names if name in mse[group]}
        worst = {name: worst_mse[group][name].to_numpy(float) for name in mean}
        for method, versus in permutations(mean, 2):
            estimate = Estimate.paired(mean[method], mean[versus])
            if estimate.n:
                won = (log_ratio(mean[method], mean[versus]) < 0).sum()
                ratio = estimate.as_ratio().values()
                worst_ratio = Estimate.paired(worst[method], worst[versus]).as_ratio().values()
                rows.append((*group, method, versus, *ratio, estimate.n, won, *worst_ratio))
    return pd.DataFrame(rows, columns=COMPARISON_COLUMNS)


def divide_by_best(errors: pd.DataFrame, rivals: list[str] | None = None) -> pd.DataFrame:
    """Divide each error by the lowest in its column. Rows are methods, columns groups of shifts.

    Only the `rivals` can be the lowest. By default these are all the methods.
    """
    errors = errors.clip(lower=EXACT)
    return errors / (errors if rivals is None else errors.loc[rivals]).min()


def compute_regret(errors: pd.DataFrame) -> pd.Series:
    """Return each method's regret: the largest ratio of its error to the best, over the columns.

    Rows are methods, and columns are groups of shifts. A missing error is skipped.
    """
    return divide_by_best(errors).max(axis=1)


def _tabulate_regret(by_group: ByGroup, names: list[str], uninformed: list[str]) -> pd.DataFrame:
    """Return each method's regret, with the kind and regime in which it is reached.

    A method is compared with the best of the `uninformed` methods, on just the targets that it was
    fitted for.
    """
    empty = [" ".join(group) for group in MAIN_ROWS if by_group[group].empty]
    note = f"no shifts in: {'; '.join(empty)}" if empty else ""
    rows = []
    for name in names:
        groups = [group for group in MAIN_ROWS if name in by_group[group]]
        if not (uninformed and groups):
            rows.append((name, np.nan, "", "", note))
            continue
        errors = pd.DataFrame({g: by_group[g].dropna(subset=name).mean() for g in groups})
        ratios = divide_by_best(errors, uninformed).loc[name]
        kind, regime = ratios.idxmax()
        rows.append((name, ratios.max(), kind, regime, note))
    return pd.DataFrame(rows, columns=["method", "regret", "kind", "regime", "note"])


REGIME_STYLES = {
    "identifiable": {"color": "#0072B2", "marker": "o", "mfc": "white", "label": "identifiable"},
    "non_identifiable": {"color": "#D55E00", "marker": "s", "label": "non-identifiable"},
}


def draw_comparisons(results: ResultTables) -> Figure:
    """Draw each method's error over that of the focus method, with intervals, in both regimes."""
    methods, focus = results.about.uninformed_methods, results.about.focus
    labels = {method.name: method.label for method in methods if method.name != focus.name}
    table = results.table("comparisons", versus=focus.name)
    table = mark_driven_up(table[table["regime"].isin(MAIN_REGIMES)], methods)
    set_axis = partial(set_ratio_axis, ratio="ratio", reach=20)
    panels = {title: {"kind": kind} for kind, title in KIND_TITLES.items()}
    mark, xlabel = results.mark(methods), f"Error / error of {focus.prose}"
    figure = draw_ranges(
        table, "ratio", labels, "regime", REGIME_STYLES, set_axis, mark, xlabel, panels, NO_RATIOS
    )
    add_legend(figure, REGIME_STYLES)
    return figure


def make_ratio_grid(results: ResultTables, ratio: str, title: str = "") -> Grid:
    """Return a table for the page of each method's ratio to the focus, by kind and regime.

    `ratio` is the column of `comparisons.tsv` to show: "ratio" or "worst_ratio".
    """
    table = results.table("comparisons", versus=results.about.focus.name)
    table = table[table["method"].isin([m.name for m in results.about.uninformed_methods])]
    columns = {}
    for kind, regime in MAIN_ROWS:
        rows = rows_where(table, kind=kind, regime=regime)
        ratios = {row["method"]: format_estimate(row, ratio) for _, row in rows.iterrows()}
        columns[group_title(kind, regime)] = ratios
    return Grid.by_method(title, pd.DataFrame(columns), results.method_labels)


def section(results: ResultTables) -> Section | None:
    """Return the page's section on the ratios to the focus method, or None if there are none."""
    focus = results.about.focus
    if results.table_or_empty("comparisons", versus=focus.name).empty:
        return None
    title = f"Each method's error over that of {focus.prose}"
    return Section(title, figures=["comparisons"], grids=[make_ratio_grid(results, "ratio")])


FIGURES = {
    "comparisons": Plot(
        "Paired ratios",
        "comparisons",
        draw_comparisons,
        "The ratio of two methods' errors, as a geometric mean over the predicted genes, with its "
        "95% interval. Above 1, the method named on the left is the worse one. A predictor shift "
        "perturbs one of a gene's predictors, and an other shift any other gene.",
        settings="selected",
    ),
}
