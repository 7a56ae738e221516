"""All that the tables are made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from ...study.cells import Cells
from ...study.tasks import Tasks
from .metadata import About
from .rows import Rows

Table: TypeAlias = pd.DataFrame | Rows


@dataclass(frozen=True)
class Measured:
    """`rows` holds what every `measure` returned, each with the `target`, in the targets' order.

    Those of `measure_side` also have the name of the `variant`.
    """

    about: About
    cells: Cells
    tasks: Tasks
    rows: Mapping[str, Rows]
    _frames: dict[str, pd.DataFrame] = field(default_factory=dict)

    def frame(self, name: str, columns: Sequence[str] = (), **values: object) -> pd.DataFrame:
        """Those rows that have the given values. `columns` serve if nothing was measured."""
        if name not in self.rows and columns:
            return pd.DataFrame(columns=list(columns))
        if name not in self._frames:
            rows = self.rows[name]
            types = [
                f.with_type(pa.string()) if pa.types.is_dictionary(f.type) else f
                for f in rows.schema
            ]
            self._frames[name] = rows.cast(pa.schema(types)).to_pandas()
        return rows_where(self._frames[name], **values)

    def with_symbol(self, table: pd.DataFrame) -> pd.DataFrame:
        """The table led by the target and its symbol."""
        named = table.assign(symbol=table["target"].map(self.cells.panel.symbols))
        return named[["target", "symbol", *table.columns.drop("target")]]

    @property
    def no_span_share(self) -> float:
        return float((self.frame("draws")["span_rank"] == 0).mean())


def rows_where(table: pd.DataFrame, **values: object) -> pd.DataFrame:
    masks = [(table[column] == value).to_numpy() for column, value in values.items()]
    return table.take(np.flatnonzero(np.all(masks, axis=0))) if masks else table
