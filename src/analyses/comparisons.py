"""How does each method compare with each other one, and how far is it ever behind the best?"""

from itertools import permutations

import numpy as np
import pandas as pd

from ..study.groups import GROUPS
from ..study.statistics import EXACT, Estimate, log_ratio
from ..study.trial import INFORMED
from .measured import Measured, Table, rows_where
from .statuses import with_knowledge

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
# Under `other` shifts the target may move directly, so there a shift's overlap says little.
MAIN_ROWS = [
    ("predictor", "identifiable"),
    ("predictor", "non_identifiable"),
    ("other", "non_identifiable"),
]


def tabulate(measured: Measured) -> dict[str, Table]:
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
        for method, versus in permutations([name for name in names if name in errors], 2):
            if len(ratios := log_ratio(errors[method], errors[versus])):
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
