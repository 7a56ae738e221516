"""Which settings do the rules choose, and what would the others have given?"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..methods.registry import AUTO, ROB_ID_METHODS, ConfiguredMethod
from ..study.evaluated_task import EvaluatedTask
from ..study.fitting import BY_DRAW
from ..study.split import GROUPS, KINDS, MAIN_REGIMES, REGIMES
from .shared.drawing import Axes, Figure, annotate_empty, label_points, make_figure
from .shared.measurements import StudyMeasurements, Table, rows_where
from .shared.result_tables import ResultTables
from .shared.rows import BY_GROUP, Rows, long
from .shared.section import Grid, Plot, Section
from .shared.styles import get_styles
from .shared.words import KIND_TITLES, SELECTION_TITLES, capitalise, join_names

TABLES = ("selected.tsv", "paths.tsv")
# A setting whose error is over this many times the upper quartile would flatten the figure.
FAR_OFF = 3
MIN_SHARE_TO_MENTION = 0.005  # a smaller share would be printed as 0%
CHOICE_COLUMNS = ["selection", "kind", "regime", "setting", "at_grid_edge", "share"]
PATH_COLUMNS = ["method", "kind", "setting", "fixed", *MAIN_REGIMES, "n_targets", "line", "step"]


def measure(task: EvaluatedTask) -> dict[str, Rows]:
    """Return the settings that each rule chose for one target, and the errors of every setting."""
    assert task.scores, "only the main study is measured here"
    pairs = [[GROUPS.index((kind, regime)) for regime in MAIN_REGIMES] for kind in KINDS]
    both = np.asarray((task.scores.sizes[pairs] > 0).all(-1))
    paths = []
    for name, mse in task.scores.mse.items():
        choice = task.choices[name]
        errors = dict(zip(MAIN_REGIMES, mse[:, pairs].T, strict=True))
        points = {"method": [name], "kind": KINDS, "point": np.arange(len(choice.usable))}
        paths.append(long(points, both[:, None] & choice.usable, **errors))
    selected = [_count_choices(task, name) for name in task.scores.mse]
    return {"selected": pa.concat_tables(selected), "paths": pa.concat_tables(paths)}


def _count_choices(task: EvaluatedTask, name: str) -> Rows:
    """Return the share of the draws that use each setting of a method, by rule, kind and regime."""
    choice = task.choices[name]
    points = np.arange(len(choice.usable))
    shares = np.zeros((len(task.study.rules), len(GROUPS), len(points)))
    for of_rule, rule in zip(shares, task.study.rules, strict=True):
        if (setting := choice.setting.get(rule)) is None:
            continue
        if setting[0] == BY_DRAW:
            chosen = task.fits[name].chosen
            of_rule[:] = np.bincount(chosen, minlength=len(points)) / len(chosen)
        else:
            of_rule[:] = setting[:, None] == points
    shares[:, task.split.groups.sizes == 0] = 0
    by_kind = shares.reshape(-1, len(KINDS), len(REGIMES), len(points))
    axes = {"method": [name], "selection": task.study.rules, **BY_GROUP, "point": points}
    return long(axes, by_kind > 0, share=by_kind)


def tabulate(measurements: StudyMeasurements) -> dict[str, Table]:
    """Return the table of the chosen settings, and that of every setting's mean errors."""
    selected = []
    paths = []
    for method in measurements.about.uninformed_methods:
        points = _tabulate_grid(method)
        chosen = measurements.frame("selected", method=method.name).join(points, on="point")
        chosen["at_grid_edge"] = chosen["at_edge"] & (chosen["selection"] != "fixed")
        selected.append(chosen[["method", "target", *CHOICE_COLUMNS]])
        errors = measurements.frame("paths", method=method.name)
        groups = errors.groupby(["method", "kind", "point"])
        means = groups[list(MAIN_REGIMES)].mean().assign(n_targets=groups.size()).reset_index()
        means = means.sort_values("kind", key=lambda kinds: kinds.map(KINDS.index), kind="stable")
        paths.append(means.join(points, on="point"))
    return {"selected.tsv": pd.concat(selected), "paths.tsv": pd.concat(paths)[PATH_COLUMNS]}


def _tabulate_grid(method: ConfiguredMethod) -> pd.DataFrame:
    """Return a row for each of the method's settings, with its text and its place in the grid.

    The figure joins the settings of one `line`, in the order of `step`. Along a line only one
    parameter varies: the last in alphabetical order. Where that is `auto`, the setting has no place
    among the numbers, and is a line of its own.
    """
    moving = max(method.grid, default="")
    rows = []
    steps = {repr(value): i for i, value in enumerate(method.grid.get(moving, []))}
    for point, setting in enumerate(method.settings):
        step = steps.get(repr(setting.get(moving)))
        line = "fixed" if step is None else method.describe({**setting, moving: "any"})
        text = method.describe(setting)
        if method.method and setting.get(moving) == AUTO:
            line = text
        rows.append((text, point == 0, _is_at_grid_edge(method, setting), line, step or 0))
    return pd.DataFrame(rows, columns=["setting", "fixed", "at_edge", "line", "step"])


def _is_at_grid_edge(method: ConfiguredMethod, setting: Mapping[str, Any]) -> bool:
    """Return whether a numeric parameter is at the smallest or the largest of the values tried.

    Those are its grid and its fixed value. A value that is also the limit of what is allowed does
    not count, since no grid could go further.
    """
    for name, grid in method.grid.items():
        allowed = method.description.settings.get(name)
        limits = {allowed.least, allowed.most} if allowed else {0, np.inf}
        values: list[Any] = [*grid, method.fixed.get(name)]
        if allowed and grid == [AUTO]:
            continue
        if allowed:
            values = [value for value in values if value not in (AUTO, None)]
        numeric = values and all(isinstance(value, int | float) for value in values)
        if numeric and setting.get(name) in {min(values), max(values)} - limits:
            return True
    return False


def draw_paths(results: ResultTables) -> Figure:
    """Plot every setting's error in one regime against that in the other, method by method.

    Each method with a grid gets its own row of panels, since one panel could not hold all labels.
    """
    table = results.table("paths")
    styles = get_styles(results, results.about.uninformed_methods)
    names = [name for name in styles if rows_where(table, method=name)["setting"].nunique() > 1]
    n_rows = max(len(names), 1)
    figure, grid = make_figure(
        n_rows, 2, 0.5 + 1.6 * n_rows, results.mark(list(map(results.method, names)))
    )
    for row, name in zip(grid, names, strict=False):
        for axes, (kind, title) in zip(row, KIND_TITLES.items(), strict=True):
            axes.set_title(f"{styles[name]['label']}, {title.lower()}")
            _draw_path(axes, rows_where(table, kind=kind, method=name), styles[name])
    if not names:
        for axes in grid.flat:
            annotate_empty(axes, "no grid has results\nin both regimes")
    figure.supxlabel("Error under identifiable shifts")
    figure.supylabel("Error under non-identifiable shifts")
    return figure


def _draw_path(axes: Axes, settings: pd.DataFrame, style: dict[str, Any]) -> None:
    """Plot the errors of one method's settings in one panel, and label some of the settings.

    Settings whose errors are far larger than the others' are left out, and counted in the title.
    """
    if settings.empty:
        annotate_empty(axes, "no gene has both regimes")
        return
    errors = settings[list(MAIN_REGIMES)]
    shown = settings[(errors <= FAR_OFF * errors.quantile(0.75)).all(axis=1)]
    if hidden := len(settings) - len(shown):
        axes.set_title(f"{axes.get_title()} ({hidden} too large to show)")
    for _, line in shown.sort_values("step").groupby("line"):
        axes.plot(line["identifiable"], line["non_identifiable"], **style, ms=2.5, lw=0.7)
    fixed = rows_where(shown, fixed=True)
    axes.plot(fixed["identifiable"], fixed["non_identifiable"], **style, ms=8)
    axes.margins(0.17, 0.3)
    axes.locator_params(nbins=4)
    # One setting is labelled in each cell of a coarse grid, and the fixed one has the first claim.
    shown = shown.sort_values("fixed", ascending=False, kind="stable")
    points = shown[list(MAIN_REGIMES)]
    cells = (2 * (points - points.min()) / (points.max() - points.min())).round()
    labelled = shown[~cells.duplicated()]
    symbols = {"gamma": "γ", "c_ker": "C", "=inf": "=∞"}
    texts = labelled["setting"].astype(str).replace(symbols, regex=True)
    label_points(axes, labelled[list(MAIN_REGIMES)].to_numpy(), list(texts), "x-small")


def _share_of_choices(results: ResultTables, rule: str, name: str, among: pd.Series) -> float:
    """Return the share of a rule's choices for the method `name` for which `among` is true.

    `among` is a mask over the rows of `selected.tsv`.
    """
    rows = rows_where(results.table("selected").assign(among=among), selection=rule, method=name)
    return float(np.average(rows["among"], weights=rows["share"])) if len(rows) else 0.0


def describe_unseen_term_off(studies: Mapping[str, ResultTables], rule: str) -> list[str]:
    """Return a sentence for each Rob-ID method for which the rule chooses γ · C_ker = 0 at times.

    Such a setting switches off the term for unseen directions, which is the idea of Rob-ID. If
    there are several `studies`, the sentence names each by its key.
    """
    shares: dict[str, list[str]] = {}
    for title, results in studies.items():
        where = f" on {title}" if len(studies) > 1 else ""
        for method in results.about.methods:
            if (share := _share_without_term(results, rule, method)) >= MIN_SHARE_TO_MENTION:
                shares.setdefault(method.prose, []).append(f"{share:.0%} of the choices{where}")
    return [
        f"{name}'s term for unseen directions is switched off (γ · C_ker = 0) in "
        f"{join_names(by_study)}."
        for name, by_study in shares.items()
    ]


def _share_without_term(results: ResultTables, rule: str, method: ConfiguredMethod) -> float:
    """Return the share of the rule's choices with γ · C_ker = 0. It is 0 for all but Rob-ID."""
    if method.method not in ROB_ID_METHODS or rule == "fixed" or "selected" not in results.tables:
        return 0.0
    off = [method.describe(setting) for setting in method.settings if _is_term_off(setting)]
    is_off = results.table("selected")["setting"].isin(off)
    return _share_of_choices(results, rule, method.name, is_off)


def _is_term_off(setting: Mapping[str, Any]) -> bool:
    """Return whether a setting of Rob-ID switches off the term for unseen directions.

    `auto` leaves it on, even though the estimate may be 0 in some draws.
    """
    gamma = setting.get("gamma_unseen", setting["gamma"])
    return bool(gamma != np.inf and 0 in (gamma, setting["c_ker"]))


def section(results: ResultTables) -> Section:
    """Return the page's section on other settings, with the verdicts that depend on the rule."""
    rules = results.about.settings.rules
    table = results.table("claims_by_selection")
    verdicts = table.pivot(index=["kind", "statement"], columns="selection", values="verdict")
    differing = verdicts[verdicts.nunique(axis=1) > 1].sort_index(ascending=[False, True])
    titles = {rule: capitalise(SELECTION_TITLES[rule]) for rule in rules}
    shown = differing[rules].rename(columns=titles).reset_index()
    caveats = [
        f"With {SELECTION_TITLES[rule]}, {sentence}"
        for rule in rules
        for sentence in describe_unseen_term_off({"": results}, rule)
    ]
    at_edge = results.table("selected")["at_grid_edge"]
    for method in results.about.uninformed_methods:
        if (share := _share_of_choices(results, results.selection, method.name, at_edge)) > 0.1:
            caveats.append(
                f"{method.label} is tuned to the edge of its grid in {share:.0%} of the choices."
            )
    grids = [Grid.of("Verdicts that depend on the rule", shown)]
    return Section("Other settings of each method", [], caveats, grids=grids, folded=True)


FIGURES = {
    "paths": Plot(
        "Each method's grid of settings",
        "paths",
        draw_paths,
        "The mean error of every setting under identifiable and non-identifiable shifts, over the "
        "predicted genes that have both. The large marker is the fixed setting, and C is C_ker. "
        "Lower left is better.",
        settings="any",
    ),
}
