"""Read and write result tables, as .tsv files that are safe in a spreadsheet and as Parquet."""

import re
from collections.abc import Callable
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from .files.writing import PathLike, write_bytes

# A spreadsheet takes a cell that starts like this for a formula, unless an apostrophe comes first.
FORMULA = re.compile(r"^(?=\s*[=+\-@]|['\t\r])")
# Before Python 3.13, `csv` quotes a carriage return only if the end of a row has one. No text that
# UTF-8 can hold has the character in the middle.
ROW_END = "\r\ud800\n"
# Names are text even where they look like numbers.
NAME_COLUMNS = (
    "target",
    "symbol",
    "gene",
    "predictor",
    "predictor_symbol",
    "versus",
    "predictors",
    "predictor_symbols",
    "method",
    "perturbation",
    "perturbation_symbol",
    "trained_on",
    "trained_on_symbol",
    "dataset",
    "panel",
    "item",
    "label",
    "genes",
    "sha256",
)


def encode_table(name: str, table: pd.DataFrame | pa.Table, simulated: bool = False) -> bytes:
    """Return a table as the bytes of a .parquet file if `name` ends so, and otherwise of a .tsv.

    A table from simulated data says so in every row.
    """
    encode = _encode_parquet if name.endswith(".parquet") else _encode_tsv
    return encode(table, simulated)


def write_tsv(path: PathLike, table: pd.DataFrame, simulated: bool = False) -> None:
    """Write a table atomically, with an apostrophe before any text that looks like a formula.

    A table from `simulated` data gets a column `data` that says so.
    """
    write_bytes(path, _encode_tsv(table, simulated))


def read_tsv(path: PathLike | BinaryIO) -> pd.DataFrame:
    """Read a table that `write_tsv` wrote. Names stay text, so a gene called NA stays a gene."""
    names = dict.fromkeys(NAME_COLUMNS, object)
    table = pd.read_csv(path, sep="\t", keep_default_na=False, na_values=[""], dtype=names)
    if table.empty:
        return table.astype({name: names.get(name, float) for name in table})
    return _map_texts(table, lambda text: text.removeprefix("'"))


def _encode_tsv(table: pd.DataFrame, simulated: bool) -> bytes:
    """Return the bytes of a .tsv file, with 12 significant digits and formulas made harmless."""
    safe = _map_texts(table, lambda text: FORMULA.sub("'", text))
    safe = safe.assign(data="simulated") if simulated else safe
    text: str = safe.to_csv(sep="\t", index=False, float_format="%.12g", lineterminator=ROW_END)
    return text.replace(ROW_END, "\n").encode()


def _map_texts(table: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    """Return a copy of the table with `change` applied to every text.

    Texts repeat and few change, so only the distinct ones are tried.
    """
    table = table.copy(deep=False)
    for name in table.select_dtypes(exclude=["number", "bool"]):
        texts = (value for value in table[name].unique() if isinstance(value, str))
        changed = {text: change(text) for text in texts if change(text) != text}
        if changed:
            table[name] = table[name].map(lambda value, changed=changed: changed.get(value, value))
    return table


def _encode_parquet(table: pa.Table, simulated: bool) -> bytes:
    """Return the bytes of a compressed Parquet file with this table."""
    if simulated:
        marks = pa.DictionaryArray.from_arrays(np.zeros(len(table), np.int8), ["simulated"])
        table = table.append_column("data", marks)
    sink = pa.BufferOutputStream()
    text_columns = [field.name for field in table.schema if pa.types.is_dictionary(field.type)]
    # Without the Arrow schema, readers get plain text columns. Statistics would triple the time.
    options = {"store_schema": False, "write_statistics": False, "use_dictionary": text_columns}
    pq.write_table(table, sink, compression="zstd", **options)
    return bytes(sink.getvalue())
