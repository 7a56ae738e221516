"""How does each method compare with each other one, and how far is it ever behind the best?"""

from itertools import permutations
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..methods.registry import roles
from ..study.evaluated_task import INFORMED
from ..study.split import GROUPS, MAIN_REGIMES, MAIN_ROWS
from ..study.statistics import EXACT, Estimate, log_ratio
from .shared.drawing import Plot, bars, canvas, legend, plain_log, say
from .shared.measurements import StudyMeasurements, Table, rows_where
from .shared.result_tables import ResultTables
from .shared.words import KIND_TITLES, REGIME_TITLES
from .statuses import with_knowledge

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TABLES = ("comparisons.tsv", "regret.tsv")
COLUMNS = [
    "kind",
    "regime",
    "method",
    "versus",
    "ratio",
    "ratio_low",
    "ratio_high",
    "n_targets",
    "targets_won",
]


def tabulate(measured: StudyMeasurements) -> dict[str, Table]:
    methods, selection = measured.about.methods, measured.about.settings.selection
    informed = measured.frame("errors", selection=INFORMED)
    informed = informed[informed["method"].isin([m.name for m in methods if m.informed])]
    errors = pd.concat([measured.frame("errors", selection=selection), informed])
    by_group = {
        (kind, regime): rows_where(errors, kind=kind, regime=regime).pivot(
            index="target", columns="method", values="mse"
        )
        for kind, regime in GROUPS
    }
    names = [method.name for method in methods if method.name in set(errors["method"])]
    plain = [method.name for method in measured.about.plain_methods if method.name in names]
    tables = {
        "comparisons.tsv": _comparisons(by_group, names),
        "regret.tsv": _regret(by_group, names, plain),
    }
    return {
        file: with_knowledge(table, methods).assign(selection=selection)
        for file, table in tables.items()
    }


def _comparisons(by_group: dict[tuple[str, str], pd.DataFrame], names: list[str]) -> pd.DataFrame:
    """The geometric mean over targets of the ratio of two methods' errors."""
    rows = []
    for group, errors in by_group.items():
        columns = {name: errors[name].to_numpy(float) for name in names if name in errors}
        for method, versus in permutations(columns, 2):
            ratios = log_ratio(columns[method], columns[versus])
            if len(ratios := ratios[~np.isnan(ratios)]):
                found = Estimate.of(ratios)
                factors = np.exp(np.clip([found.mean, found.low, found.high], -700, 700))
                rows.append((*group, method, versus, *factors, len(ratios), (ratios < 0).sum()))
    return pd.DataFrame(rows, columns=COLUMNS)


def _regret(
    by_group: dict[tuple[str, str], pd.DataFrame], names: list[str], plain: list[str]
) -> pd.DataFrame:
    """A method's mean error over the best plain one's on the same targets, in its worst row."""
    empty = [" ".join(row) for row in MAIN_ROWS if by_group[row].empty]
    note, rows = f"no shifts in: {'; '.join(empty)}" if empty else "", []
    for name in names:
        behind = {}
        for row in (row for row in MAIN_ROWS if plain and name in by_group[row]):
            means = by_group[row].dropna(subset=name).mean().clip(lower=EXACT)
            behind[row] = means[name] / means[plain].min()
        worst = max(behind, key=behind.__getitem__, default=("", ""))
        rows.append((name, behind.get(worst, np.nan), *worst, note))
    return pd.DataFrame(rows, columns=["method", "regret", "kind", "regime", "note"])


REGIME_LOOKS = {
    "identifiable": {"color": "#0072B2", "marker": "o", "markerfacecolor": "white"},
    "non_identifiable": {"color": "#D55E00", "marker": "s"},
}


def draw_forest(findings: ResultTables) -> "Figure":
    methods = findings.about.plain_methods
    versus = findings.method(roles(methods).get("rob_id", methods[0].name))
    names = [method.name for method in methods if method.name != versus.name]
    table = findings.table("comparisons", versus=versus.name)
    table = table[table["method"].isin(names) & table["regime"].isin(MAIN_REGIMES)]
    figure, grid = canvas(1, 2, 1.5 + 0.3 * len(names), findings.mark(methods), sharey=True)
    styles = {
        r: look | {"ls": "none", "label": REGIME_TITLES[r]} for r, look in REGIME_LOOKS.items()
    }
    for axes, (kind, title) in zip(grid[0], KIND_TITLES.items(), strict=True):
        own = rows_where(table, kind=kind)
        axes.set(title=title, xlabel=f"Error / error of {versus.prose}")
        if own.empty:
            say(axes, "nothing to compare")
            continue
        for offset, (regime, look) in zip((-0.16, 0.16), styles.items(), strict=True):
            rows = rows_where(own, regime=regime)
            places = [names.index(name) + offset for name in rows["method"]]
            axes.errorbar(rows["ratio"], places, xerr=bars(rows, "ratio"), **look)
        axes.axvline(1, color="0.4", linewidth=0.8, zorder=0)
        ends = pd.concat([own["ratio_low"], own["ratio_high"]]).clip(
            own["ratio"].min() / 20, own["ratio"].max() * 20
        )
        plain_log(axes, "x", pd.concat([own["ratio"], ends, pd.Series([1.0])]))
    grid[0, 0].set_yticks(range(len(names)), [findings.method_labels[name] for name in names])
    grid[0, 0].set_ylim(max(len(names), 1) - 0.5, -0.5)
    legend(figure, styles)
    return figure


FIGURES = {
    "comparisons": Plot(
        "Paired ratios",
        "comparisons",
        draw_forest,
        "Geometric means over targets of the ratio of two methods' errors, with 95 % t intervals. "
        "Right of the line, the method on the left is worse. DRIG's indefinite fits are included.",
        follows_selection=True,
    ),
}
