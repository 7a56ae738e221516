"""The rankings of several datasets and panels, side by side."""

from collections.abc import Sequence
from textwrap import shorten
from typing import TYPE_CHECKING

import pandas as pd

from ..analyses.drawing import rank_tables
from ..analyses.findings import Findings

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def compare(studies: Sequence[Findings]) -> pd.DataFrame:
    """`settings` gives each study's value of every setting in which the studies differ."""
    changed = [study.about.changed for study in studies]
    keys = sorted(
        {key for own in changed for key in own if any(own[key] != o.get(key) for o in changed)}
    )
    parts = []
    for study, own in zip(studies, changed, strict=True):
        settings = ", ".join(f"{key}={own.get(key, 'default')}" for key in keys)
        parts.append(study.table("rankings").assign(tag=study.about.tag, settings=settings))
        parts[-1].insert(0, "panel", study.about.folder)
        parts[-1].insert(0, "dataset", study.about.dataset)
    return pd.concat(parts, ignore_index=True)


def draw_comparison(studies: Sequence[Findings]) -> "Figure":
    table = compare(studies)
    table["row"] = table["dataset"] + ", " + table["panel"]
    if "data" in table:
        table.loc[table["data"] == "simulated", "row"] += " (simulated)"
    table["row"] += table["settings"].map(
        lambda text: text and f"\n{shorten(text, 40, placeholder=' …')}"
    )
    methods = list({m.name: m for study in studies for m in study.about.plain_methods}.values())
    return rank_tables(
        table, methods, f"Fixed settings.  {studies[0].mark(methods, simulated=False)}"
    )
