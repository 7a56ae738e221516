"""Bring a data frame or a Parquet file into plain columns of NumPy's types."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError


def read_parquet(path: Path) -> pd.DataFrame:
    from pyarrow import ArrowException, parquet

    try:
        stored = parquet.read_table(path)
        # pandas cannot restore every type that it records, such as Arrow's lists.
        table = stored.replace_schema_metadata().to_pandas()
    except (OSError, ValueError, ArrowException) as error:
        raise InputError(f"It is truncated or not Parquet ({error}). Copy it again.") from error
    recorded = (stored.schema.pandas_metadata or {}).get("index_columns", [])
    if index := [name for name in recorded if isinstance(name, str) and name in table]:
        table = table.set_index(index)
        table.index.names = [None if n.startswith("__index_level_") else n for n in index]
    return table


def plain_table(table: pd.DataFrame) -> pd.DataFrame:
    """A new frame, led by the index unless that only counts rows or repeats a column."""
    columns = [(name, _plain(column)) for name, column in table.items()]
    levels = 0 if isinstance(table.index, pd.RangeIndex) else table.index.nlevels
    for level in reversed(range(levels)):
        values = _plain(table.index.get_level_values(level).to_series())
        if not any(values.equals(column) for _, column in columns):
            name = table.index.names[level] or ("index" if levels == 1 else f"level_{level}")
            while name in table.columns:
                name = f"_{name}"
            columns.insert(0, (name, values))
    plain = pd.DataFrame({i: column for i, (_, column) in enumerate(columns)}, copy=False)
    plain.columns = [name for name, _ in columns]
    return plain


def _plain(column: pd.Series) -> pd.Series:
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype) or (isinstance(dtype, np.dtype) and dtype != "O"):
        return pd.Series(column.array)
    if dtype.kind in "iuf":
        whole = dtype.kind != "f" and not column.hasnans
        return pd.Series(column.to_numpy(int) if whole else column.to_numpy(float, na_value=np.nan))
    if dtype.kind == "b" and not column.hasnans:
        return pd.Series(column.to_numpy(bool))
    return pd.Series([_scalar(value) for value in column.tolist()], dtype=object)


def _scalar(value: Any) -> Any:
    """A list of names becomes a label such as A+B, and any other container its text."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, list | tuple | np.ndarray) and all(isinstance(v, str) for v in value):
        return "+".join(value) or None
    if not pd.api.types.is_scalar(value):
        return str(value)
    return None if pd.isna(value) else value
