"""The rankings of several datasets and panels, side by side."""

from collections.abc import Sequence
from textwrap import shorten
from typing import TYPE_CHECKING

import pandas as pd

from ..analyses.shared.drawing import rank_tables
from ..analyses.shared.result_tables import ResultTables
from ..settings.changes import changes

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def compare(studies: Sequence[ResultTables]) -> pd.DataFrame:
    """`settings` gives each study's value of every setting in which the studies differ."""
    changed = [study.about.changed | _own_genes(study, studies) for study in studies]
    keys = sorted(
        {key for own in changed for key in own if any(own[key] != o.get(key) for o in changed)}
    )
    parts = []
    for study, own in zip(studies, changed, strict=True):
        values = changes(study.about.settings.plain()) | own
        settings = ", ".join(f"{key}={values.get(key, 'default')}" for key in keys)
        parts.append(study.table("rankings").assign(tag=study.about.tag, settings=settings))
        parts[-1].insert(0, "panel", study.about.folder)
        parts[-1].insert(0, "dataset", study.about.dataset)
    return pd.concat(parts, ignore_index=True)


def _own_genes(study: ResultTables, studies: Sequence[ResultTables]) -> dict[str, str]:
    """The panel's definition, if it was edited between the runs of two tags."""
    mine = study.about
    namesakes = (s.about for s in studies if s.about.panel == mine.panel)
    if all(other.source.get("panel") == mine.source.get("panel") for other in namesakes):
        return {}
    return changes({"panel": mine.source.get("panel")})


def draw_comparison(studies: Sequence[ResultTables]) -> "Figure":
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
