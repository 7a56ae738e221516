"""The rankings of several datasets and panels, side by side."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from ..analyses.drawing import rank_tables
from ..analyses.findings import Findings

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def compare(studies: Sequence[Findings]) -> pd.DataFrame:
    parts = []
    for study in studies:
        parts.append(study.table("rankings"))
        parts[-1].insert(0, "panel", study.about.panel)
        parts[-1].insert(0, "dataset", study.about.dataset)
    return pd.concat(parts, ignore_index=True)


def draw_comparison(studies: Sequence[Findings]) -> "Figure":
    table = compare(studies)
    table["row"] = table["dataset"] + ", " + table["panel"]
    if "data" in table:
        table.loc[table["data"] == "simulated", "row"] += " (simulated)"
    methods = {m.name: m for study in studies for m in study.about.plain_methods}
    return rank_tables(
        table, list(methods.values()), "Rankings by dataset and panel, fixed settings."
    )
