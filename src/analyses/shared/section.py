"""What an analysis puts on the page: sections, with their tables and figures.

All text is given as it should be read. The page's template escapes it for HTML.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from .drawing import Figure
from .result_tables import ResultTables
from .words import format_number

MAX_GRID_ROWS = 700


@dataclass(frozen=True)
class Plot:
    """How to draw one figure, and what to print with it.

    `draw` makes the figure from the results, and is only called if they have the `table`. `caption`
    is a text, or a function that writes it. `settings` says whether the figure shows the methods at
    their "fixed" settings, at those "selected" by the study's rule, or holds for "any".
    """

    title: str
    table: str
    draw: Callable[[ResultTables], Figure]
    caption: str | Callable[[ResultTables], str]
    settings: Literal["fixed", "selected", "any"] = "fixed"


@dataclass(frozen=True)
class Grid:
    """A table on the page: its `title`, the headings of its `columns`, and its `rows` as text."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]

    @classmethod
    def of(cls, title: str, table: pd.DataFrame) -> "Grid":
        """Return a grid of the table's first `MAX_GRID_ROWS` rows, with numbers rounded.

        Columns that are blank or zero throughout are left out, and so are `data` and
        `planted_effect`, which only repeat what the page's title says.
        """
        shown = table.drop(columns=["data", "planted_effect"], errors="ignore").head(MAX_GRID_ROWS)
        shown = shown.astype(object).map(_format_cell)
        shown = shown.loc[:, ~shown.isin(["", "0"]).all()]
        if len(table) > MAX_GRID_ROWS:
            title += f" (the first {MAX_GRID_ROWS} of {len(table):,})"
        columns = [str(name).replace("_", " ") for name in shown]
        return cls(title, columns, shown.to_numpy().tolist())

    @classmethod
    def by_method(cls, title: str, table: pd.DataFrame, labels: Mapping[str, str]) -> "Grid":
        """Return a grid of a table that is indexed by method names, with their `labels` first."""
        return cls.of(title, table.rename(index=labels).rename_axis("Method").reset_index())


@dataclass(frozen=True)
class Section:
    """One part of the page, under its `title`.

    `text` has its paragraphs, `caveats` the limits of what it shows, `figures` the names of its
    figures, and `grids` its tables. A `folded` section starts closed, under Details. One that is
    `at_fixed_settings` says so in its title if the study selects settings by another rule.
    """

    title: str
    text: Sequence[str] = ()
    caveats: Sequence[str] = ()
    figures: Sequence[str] = ()
    grids: Sequence[Grid] = ()
    folded: bool = False
    at_fixed_settings: bool = False


def _format_cell(value: object) -> str:
    """Return a value as text: blank if it is missing, and rounded unless it is a whole number."""
    if pd.isna(value):
        return ""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return f"{int(value):,}" if float(value).is_integer() else format_number(value)
    return str(value)
