"""Put gene symbols beside the ids in a table."""

from collections.abc import Callable

import pandas as pd
import pyarrow as pa

from ...study.cells import Cells
from .measurements import Table


def with_symbols(table: Table, cells: Cells) -> Table:
    """Append `symbol` for the target, and a column of symbols for each column of perturbations."""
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
            table = table.append_column(name, _renamed(table[column], symbol))
    return table


def _renamed(column: pa.ChunkedArray, symbol: Callable[[str], str]) -> pa.ChunkedArray:
    """The same codes with other names, which takes no memory for each row."""
    known: dict[bytes, pa.Array] = {}
    chunks = []
    for chunk in column.chunks:
        key = b"".join(buffer.to_pybytes() for buffer in chunk.dictionary.buffers() if buffer)
        if key not in known:
            known[key] = pa.array(list(map(symbol, chunk.dictionary.to_pylist())), pa.string())
        chunks.append(pa.DictionaryArray.from_arrays(chunk.indices, known[key]))
    return pa.chunked_array(chunks, column.type)
