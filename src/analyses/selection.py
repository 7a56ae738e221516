"""Which settings do the rules choose, and what would the others have given?"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..methods.instance import Instance
from ..study.choice import NONE, SELECTIONS
from ..study.groups import GROUPS, KINDS, MAIN_REGIMES, REGIMES
from ..study.trial import Trial
from .drawing import (
    Plot,
    canvas,
    legend,
    plain_looks,
    say,
)
from .findings import KIND_TITLES, Findings
from .measured import Measured, Table, rows_where
from .rows import BY_GROUP, Rows, long

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TABLES = ("selected.tsv", "paths.tsv")
FAR_OFF = 3  # times the upper quartile, beyond which a setting would flatten the figure
PATH_COLUMNS = ["method", "kind", "setting", "fixed", *MAIN_REGIMES, "n_targets", "line", "step"]


def measure(trial: Trial) -> dict[str, Rows]:
    by_kind = (-1, len(KINDS), len(REGIMES))
    present = trial.scores.sizes.reshape(by_kind) > 0
    chosen = np.array([own.setting for own in trial.choices.values()])
    chosen = chosen.reshape(len(chosen), *by_kind)
    axes = {"method": list(trial.choices), "selection": SELECTIONS, **BY_GROUP}

    pairs = [[GROUPS.index((kind, regime)) for regime in MAIN_REGIMES] for kind in KINDS]
    both, paths = np.asarray((trial.scores.sizes[pairs] > 0).all(-1)), []
    for name, own in trial.choices.items():
        errors = dict(zip(MAIN_REGIMES, trial.scores.mse[name][:, pairs].T, strict=True))
        points: dict[str, Any] = {
            "method": [name],
            "kind": KINDS,
            "point": np.arange(len(own.usable)),
        }
        paths.append(long(points, both[:, None] & own.usable, **errors))
    return {
        "selected": long(axes, (chosen != NONE) & present, point=chosen),
        "paths": pa.concat_tables(paths),
    }


def tabulate(measured: Measured) -> dict[str, Table]:
    selected, paths = [], []
    for method in measured.about.plain_methods:
        points = _points(method)
        own = measured.frame("selected", method=method.name).join(points, on="point")
        selected.append(own.assign(at_grid_edge=own["at_edge"] & (own["selection"] != "fixed")))
        groups = measured.frame("paths", method=method.name).groupby(["method", "kind", "point"])
        means = groups[list(MAIN_REGIMES)].mean().assign(n_targets=groups.size()).reset_index()
        means = means.sort_values("kind", key=lambda kinds: kinds.map(KINDS.index), kind="stable")
        paths.append(means.join(points, on="point"))
    columns = ["method", "target", "selection", "kind", "regime", "setting", "at_grid_edge"]
    return {
        "selected.tsv": pd.concat(selected)[columns],
        "paths.tsv": pd.concat(paths)[PATH_COLUMNS],
    }


def _points(method: Instance) -> pd.DataFrame:
    """Each setting of the grid. Along a `line` only the last name varies, in `step`s."""
    moving, rows = max(method.grid, default=""), []
    steps = {repr(value): i for i, value in enumerate(method.grid.get(moving, []))}
    for point, setting in enumerate(method.settings):
        step = steps.get(repr(setting.get(moving)))
        line = "fixed" if step is None else method.describe({**setting, moving: "any"})
        text = method.describe(setting)
        rows.append((text, point == 0, _at_edge(method, setting), line, step or 0))
    return pd.DataFrame(rows, columns=["setting", "fixed", "at_edge", "line", "step"])


def _at_edge(method: Instance, setting: Mapping[str, Any]) -> bool:
    """Whether a value is the first or last of a numeric grid, short of its range's own limit."""
    for name, grid in method.grid.items():
        known = method.about.settings.get(name)
        limits = {known.least, known.most} if known else {0, np.inf}
        values = [*grid, method.fixed[name]]
        numeric = all(isinstance(value, int | float) for value in values)
        if numeric and setting[name] in {min(values), max(values)} - limits:
            return True
    return False


def draw_paths(findings: Findings) -> "Figure":
    heading = findings.heading()
    table, styles = findings.table("paths"), plain_looks(findings)
    figure, grid = canvas(1, 2, 3.6, heading)
    for axes, (kind, title) in zip(grid[0], KIND_TITLES.items(), strict=True):
        every = rows_where(table, kind=kind)
        errors = every[list(MAIN_REGIMES)]
        shown = every[(errors <= FAR_OFF * errors.quantile(0.75)).all(axis=1)]
        if hidden := len(every) - len(shown):
            names = ", ".join(dict.fromkeys(every["method"].drop(shown.index).map(findings.labels)))
            title += f"\n(too large to show: {hidden} of {names})"
        for method in findings.about.plain_methods:
            rows, look = rows_where(shown, method=method.name), styles[method.name]
            for _, line in rows.groupby("line"):
                line = line.sort_values("step")
                thin = {"markersize": 2, "linewidth": 0.7, "alpha": 0.7}
                axes.plot(line["identifiable"], line["non_identifiable"], **look | thin)
            fixed = rows_where(rows, fixed=True)
            large = {"markersize": 8, "zorder": 3}
            axes.plot(fixed["identifiable"], fixed["non_identifiable"], **look | large)
        axes.set(title=title, xlabel="Error, identifiable", ylabel="Error, non-identifiable")
        if shown.empty:
            say(axes, "no target has both regimes")
    legend(figure, styles)
    return figure


FIGURES = {
    "paths": Plot(
        "Each method's grid of settings",
        "paths",
        draw_paths,
        "The mean error of every setting under the two regimes, over the targets that have "
        "both. The large marker is the fixed setting. Lower left is better.",
    ),
}
