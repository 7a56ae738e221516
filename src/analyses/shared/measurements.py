"""The rows measured on all targets, and helpers that turn them into result tables."""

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
    """Everything that an analysis's `tabulate` can make its tables from.

    `about` has the study's settings and methods, `cells` its data, and `tasks` its targets with
    their predictors. `rows` holds what the analyses' `measure` returned, by name, joined over the
    targets in their order and with a column `target`. Rows from `measure_side` also have the name
    of their `variant`.
    """

    about: StudyMetadata
    cells: Cells
    tasks: Tasks
    rows: Mapping[str, Rows]
    _frames: dict[str, pd.DataFrame] = field(default_factory=dict)

    def frame(self, name: str, columns: Sequence[str] = (), **values: object) -> pd.DataFrame:
        """Return the rows measured under `name` as a DataFrame, keeping those with these `values`.

        If no such rows were measured and `columns` are given, return an empty table with these.
        """
        if name not in self.rows and columns:
            return pd.DataFrame(columns=list(columns))
        if name not in self._frames:
            rows = self.rows[name]
            texts = [f.name for f in rows.schema if pa.types.is_dictionary(f.type)]
            types = [f.with_type(pa.string()) if f.name in texts else f for f in rows.schema]
            self._frames[name] = rows.cast(pa.schema(types)).to_pandas()
        return rows_where(self._frames[name], **values)

    def lead_with_symbol(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the table with `target` as its first column, and that gene's `symbol` second."""
        labelled = table.assign(symbol=table["target"].map(self.cells.panel.symbols))
        return labelled[["target", "symbol", *table.columns.drop("target")]]


def mark_as_fixed(table: Table) -> Table:
    """Return the table with a column `selection` that reads "fixed" in every row.

    It is for tables that show the methods at their fixed settings, whatever the study's rule.
    """
    if isinstance(table, pd.DataFrame):
        return table.assign(selection="fixed")
    return table.append_column("selection", encode_texts(np.zeros(len(table), np.int8), ["fixed"]))


def mark_if_planted(table: Table, size: float) -> Table:
    """Return the table with a column `planted_effect` that has this `size`, unless that is 0."""
    if not size:
        return table
    if isinstance(table, pd.DataFrame):
        return table.assign(planted_effect=size)
    return table.append_column("planted_effect", pa.repeat(size, len(table)))


def no_span_share(draws: pd.DataFrame) -> float:
    """Return the share of the draws in which training showed no shift, or NaN without draws."""
    return float((draws["span_rank"] == 0).mean())


def rows_where(table: pd.DataFrame, **values: object) -> pd.DataFrame:
    """Return the rows in which each named column has the given value, as in `kind="other"`."""
    masks = [(table[column] == value).to_numpy() for column, value in values.items()]
    return table.take(np.flatnonzero(np.all(masks, axis=0))) if masks else table


def with_symbols(table: Table, cells: Cells) -> Table:
    """Return the table with a column of gene symbols for each column of ids that it has.

    `target` gets `symbol`, `trained_on` gets `trained_on_symbol`, and `perturbation` gets
    `perturbation_symbol`. A column of symbols that is already there is kept.
    """
    labels = cells.panel.label_symbols

    def of_labels(text: str) -> str:
        """Return the symbol of one perturbation, or those of several that are joined by commas."""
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
    """Return a dictionary-encoded Arrow column in which `symbol` was applied to every text.

    Only the distinct texts are translated and the codes are shared, so no memory is needed for each
    row.
    """
    symbols_by_dictionary: dict[bytes, pa.Array] = {}
    chunks = []
    for chunk in column.chunks:
        key = b"".join(buffer.to_pybytes() for buffer in chunk.dictionary.buffers() if buffer)
        if key not in symbols_by_dictionary:
            symbols = list(map(symbol, chunk.dictionary.to_pylist()))
            symbols_by_dictionary[key] = pa.array(symbols, pa.string())
        chunks.append(pa.DictionaryArray.from_arrays(chunk.indices, symbols_by_dictionary[key]))
    return pa.chunked_array(chunks, column.type)
