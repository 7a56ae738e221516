"""The rankings of several datasets and panels, side by side."""

from collections.abc import Sequence
from textwrap import fill, shorten

import pandas as pd

from ...analyses.shared.charts import draw_rank_heat_maps
from ...analyses.shared.drawing import Figure
from ...analyses.shared.result_tables import ResultTables
from ...methods.registry import ConfiguredMethod
from ...settings.changes import flatten_settings

MAX_LABEL_LINE = 30  # characters, so that long names leave the heat maps their room


def join_rankings(studies: Sequence[ResultTables], rules: Sequence[str]) -> pd.DataFrame:
    """Return the studies' rankings in one table, each under its selection rule in `rules`.

    The column `settings` gives each study's value of every setting in which the studies differ.
    """
    changed = [study.about.changed | _describe_edited_panel(study, studies) for study in studies]
    all_keys = {key for of_study in changed for key in of_study}
    keys = sorted(key for key in all_keys if len({each.get(key) for each in changed}) > 1)
    parts = []
    for study, of_study, rule in zip(studies, changed, rules, strict=True):
        values = flatten_settings(study.about.settings.to_dict()) | of_study
        settings = ", ".join(f"{key}={values.get(key, 'default')}" for key in keys)
        rankings = study.table("rankings_by_selection", selection=rule)
        rankings = rankings.assign(tag=study.about.tag, settings=settings)
        rankings.insert(0, "panel", study.about.folder)
        rankings.insert(0, "dataset", study.about.dataset)
        parts.append(rankings)
    return pd.concat(parts, ignore_index=True)


def _describe_edited_panel(study: ResultTables, studies: Sequence[ResultTables]) -> dict[str, str]:
    """Return the definition of the study's panel, if another study defines that name otherwise.

    That happens when a panel is edited between the runs of two tags. Otherwise the result is empty.
    """
    metadata = study.about
    namesakes = (s.about for s in studies if s.about.panel == metadata.panel)
    if all(other.source.get("panel") == metadata.source.get("panel") for other in namesakes):
        return {}
    return flatten_settings({"panel": metadata.source.get("panel")})


def draw_rankings(
    studies: Sequence[ResultTables],
    rules: Sequence[str],
    methods: Sequence[ConfiguredMethod],
    mark: str,
) -> Figure:
    """Draw heat maps of the methods' mean ranks, with a row for each study."""
    table = join_rankings(studies, rules)
    simulated = {(s.about.dataset, s.about.folder) for s in studies if s.about.simulated}
    planted = {
        (s.about.dataset, s.about.folder): " (planted effects)" if s.about.planting else ""
        for s in studies
    }
    table["row"] = [
        fill(
            f"{row.dataset}, {row.panel}"
            + (" (simulated)" if (row.dataset, row.panel) in simulated else "")
            + planted[row.dataset, row.panel],
            MAX_LABEL_LINE,
        )
        + (f"\n{shorten(row.settings, 40, placeholder=' …')}" if row.settings else "")
        for row in table.itertuples()
    ]
    return draw_rank_heat_maps(table, methods, mark)
