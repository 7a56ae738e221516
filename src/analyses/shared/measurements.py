"""All that the tables are made from, and the gene symbols beside their ids."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from ...study.cells import Cells
from ...study.tasks import Tasks
from .metadata import StudyMetadata
from .rows import Rows, encode_texts

Table: TypeAlias = pd.DataFrame | Rows


@dataclass(frozen=True)
class StudyMeasurements:
    """`rows` holds what every `measure` returned, each with the `target`, in the targets' order.

    Those of `measure_side` also have the name of the `variant`.
    """

    about: StudyMetadata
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
            texts = [f.name for f in rows.schema if pa.types.is_dictionary(f.type)]
            types = [f.with_type(pa.string()) if f.name in texts else f for f in rows.schema]
            self._frames[name] = rows.cast(pa.schema(types)).to_pandas()
        return rows_where(self._frames[name], **values)

    def lead_with_symbol(self, table: pd.DataFrame) -> pd.DataFrame:
        """The table led by the target and its symbol."""
        labelled = table.assign(symbol=table["target"].map(self.cells.panel.symbols))
        return labelled[["target", "symbol", *table.columns.drop("target")]]


def mark_as_fixed(table: Table) -> Table:
    """The table with a column `selection` that says so, for one that does not follow the rule."""
    if isinstance(table, pd.DataFrame):
        return table.assign(selection="fixed")
    return table.append_column("selection", encode_texts(np.zeros(len(table), np.int8), ["fixed"]))


def no_span_share(draws: pd.DataFrame) -> float:
    """The share of the draws in which training showed no shift. NaN if there are no draws."""
    return float((draws["span_rank"] == 0).mean())


def rows_where(table: pd.DataFrame, **values: object) -> pd.DataFrame:
    """The rows in which each named column has the given value."""
    masks = [(table[column] == value).to_numpy() for column, value in values.items()]
    return table.take(np.flatnonzero(np.all(masks, axis=0))) if masks else table


def with_symbols(table: Table, cells: Cells) -> Table:
    """The table with `symbol` for its target, and symbols for each column of perturbations."""
    labels = cells.panel.label_symbols

    def of_labels(text: str) -> str:
        return labels.get(text) or ",".join(labels.get(label, label) for label in text.split(","))

    wanted: dict[str, tuple[str, Callable[[str], str]]] = {
        "symbol": ("target", cells.panel.symbols.__getitem__),
        "trained_on_symbol": ("trained_on", of_labels),
        "perturbation_symbol": ("perturbation", of_labels),
    }
    present = list(table.columns if isinstance(table, pd.DataFrame) else table.column_names)
    for name, (column, symbol) in wanted.items():
        if column not in present or name in present:
            continue
        if isinstance(table, pd.DataFrame):
            table = table.assign(**{name: table[column].map(symbol)})
        else:
            table = table.append_column(name, _map_dictionary(table[column], symbol))
    return table


def _map_dictionary(column: pa.ChunkedArray, symbol: Callable[[str], str]) -> pa.ChunkedArray:
    """The same codes with other names, which takes no memory for each row."""
    symbols_by_dictionary: dict[bytes, pa.Array] = {}
    chunks = []
    for chunk in column.chunks:
        key = b"".join(buffer.to_pybytes() for buffer in chunk.dictionary.buffers() if buffer)
        if key not in symbols_by_dictionary:
            symbols = list(map(symbol, chunk.dictionary.to_pylist()))
            symbols_by_dictionary[key] = pa.array(symbols, pa.string())
        chunks.append(pa.DictionaryArray.from_arrays(chunk.indices, symbols_by_dictionary[key]))
    return pa.chunked_array(chunks, column.type)
