"""An analysis's part of the page, as plain text. The template escapes it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from .drawing import Figure
from .result_tables import ResultTables
from .words import number

MAX_GRID_ROWS = 700


@dataclass(frozen=True)
class Plot:
    """A figure with its `title` and `caption`, and the `table` without which it cannot be drawn.

    It shows the methods at their "fixed" or their "selected" `settings`, or holds for "any".
    `column` is one that it needs, and that the table of an earlier release lacks.
    """

    title: str
    table: str
    draw: Callable[[ResultTables], Figure]
    caption: str | Callable[[ResultTables], str]
    settings: Literal["fixed", "selected", "any"] = "fixed"


@dataclass(frozen=True)
class Grid:
    """A table to show."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]

    @classmethod
    def of(cls, title: str, table: pd.DataFrame) -> "Grid":
        """The table's first rows as text, without the columns that are empty or all zero."""
        shown = table.drop(columns="data", errors="ignore").head(MAX_GRID_ROWS)
        shown = shown.astype(object).map(_format_cell)
        shown = shown.loc[:, ~shown.isin(["", "0"]).all()]
        if len(table) > MAX_GRID_ROWS:
            title += f" (the first {MAX_GRID_ROWS} of {len(table):,})"
        columns = [str(name).replace("_", " ") for name in shown]
        return cls(title, columns, shown.to_numpy().tolist())

    @classmethod
    def by_method(cls, title: str, table: pd.DataFrame, labels: Mapping[str, str]) -> "Grid":
        """As `of`, for a table whose index has the methods' names."""
        return cls.of(title, table.rename(index=labels).rename_axis("Method").reset_index())


@dataclass(frozen=True)
class Section:
    """`caveats` limit what it shows. `figures` are names, and a `folded` section starts closed.

    One that is `at_fixed_settings` says so in its title, if the study has another rule.
    """

    title: str
    text: Sequence[str] = ()
    caveats: Sequence[str] = ()
    figures: Sequence[str] = ()
    grids: Sequence[Grid] = ()
    folded: bool = False
    at_fixed_settings: bool = False


def _format_cell(value: object) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return f"{int(value):,}" if float(value).is_integer() else number(value)
    return str(value)
