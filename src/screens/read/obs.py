"""Read data frames such as `obs` from an .h5ad file, also as R writes them, and write them."""

import warnings
from typing import Any

import h5py
import numpy as np
import pandas as pd
from anndata.io import read_elem, write_elem

from ...errors import InputError
from .matrix import Array

FIRST_ROWS = 1 << 16  # of `obs`, in which recurring texts are looked for
CATEGORIES_GROUP = "__categories"


def is_text(column: pd.Series) -> bool:
    """Return whether a column holds categories or strings."""
    return bool(column.dtype.kind == "O")


def encode_labels(column: pd.Series) -> tuple[Array, list[str]]:
    """Return a column as each cell's code, and the texts to which the codes point.

    The texts are stripped of surrounding spaces. A missing value has the code −1.
    """
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        texts = column.cat.categories.to_numpy()
    else:
        codes, texts = pd.factorize(column.values)
    return codes, [str(text).strip() for text in texts]


def list_recurring_texts(obs: pd.DataFrame) -> dict[str, list[str]]:
    """Return the distinct texts of each column of `obs` whose texts recur, as labels do.

    A column of barcodes is thus left out. Of a column that is not categorical, only the first rows
    are read.
    """
    first = obs.head(FIRST_ROWS)
    texts = {name: encode_labels(column)[1] for name, column in first.items() if is_text(column)}
    return {name: found for name, found in texts.items() if 2 * len(found) <= len(first)}


def make_storable(frame: pd.DataFrame) -> pd.DataFrame:
    """Return the frame with headings, types and an index that any version of anndata can store."""
    columns: dict[str, pd.Series] = {}
    for heading, column in frame.items():
        name = str(heading).replace("/", "_").strip(".") or "unnamed"
        while name in columns or name == "_index":
            name += "_"
        values = _to_storable_values(column)
        columns[name] = pd.Series(values, dtype=values.dtype, copy=False)
    storable = pd.DataFrame(columns, pd.RangeIndex(len(frame)), copy=False)
    storable.index = _to_strings(frame.index)
    return storable


def _to_storable_values(column: pd.Series) -> Any:
    """Return a column's values as categories, numbers or truth values, or else as strings."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = column.cat.categories
        levels = levels.to_numpy() if levels.dtype.kind in "biuf" else _to_strings(levels)
        return _to_categorical(column.cat.codes.to_numpy(), levels, column.cat.ordered)
    if isinstance(column.array, pd.arrays.IntegerArray | pd.arrays.BooleanArray):
        return column.array
    values = column.to_numpy()
    return values if values.dtype.kind in "biuf" else _to_strings(column)


def _to_strings(values: pd.Series | pd.Index) -> pd.Index:
    """Return the values as Python strings, not Arrow's as in pandas 3. A missing one is ""."""
    texts = values.to_numpy(object)
    if pd.api.types.infer_dtype(texts, skipna=False) != "string":
        pairs = zip(texts, pd.isna(texts), strict=True)
        texts = ["" if missing else str(text) for text, missing in pairs]
    return pd.Index(texts, dtype=object, copy=False)


def _to_categorical(codes: Array, levels: Any, ordered: bool) -> pd.Categorical:
    """Return a categorical from codes and levels. Equal levels are merged, as pandas requires."""
    places, distinct = pd.factorize(levels)
    return pd.Categorical.from_codes(np.append(places, -1)[codes], distinct, bool(ordered))


def write_elements(file: h5py.File, **parts: Any) -> None:
    """Mark an HDF5 file as an .h5ad file, and write these elements to it, such as `obs` and `var`.

    Data frames must have gone through `make_storable`.
    """
    file.attrs.update({"encoding-type": "anndata", "encoding-version": "0.1.0"})
    for name, part in parts.items():
        write_elem(file, name, part)


def read_element(element: Any) -> Any:
    """Return what anndata's `read_elem` reads, without its warning about old files."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Element .* was written without encoding metadata")
        return read_elem(element)


def read_frame(group: Any) -> pd.DataFrame:
    """Return a stored data frame such as `obs` or `var`, with all its columns and its index.

    HDF5 is read column by column, since R leaves out the attributes that anndata needs.
    """
    if not isinstance(group, h5py.Group):
        return read_element(group)
    frame = read_columns(group, list_columns(group))
    name = _read_index_name(group)
    frame.index = pd.Index(_read_column(group, name), name=None if name == "_index" else name)
    return frame


def read_columns(group: h5py.Group, names: list[str]) -> pd.DataFrame:
    """Return the named columns of a stored data frame, without its index.

    A column with more than one dimension is left out.
    """
    columns = {}
    for name in names:
        values = _read_column(group, name)
        if np.ndim(values) != 1:
            continue
        if isinstance(values, np.ndarray) and values.dtype == object:
            codes, texts = pd.factorize(values)
            values = texts[codes]  # equal strings now share their memory
        columns[name] = values
    return pd.DataFrame(columns, copy=False)


def list_columns(group: h5py.Group) -> list[str]:
    """Return the names of a stored data frame's columns in order, without that of its index."""
    if "column-order" not in group.attrs:
        return [name for name in group if name not in (_read_index_name(group), CATEGORIES_GROUP)]
    return [name for name in _decode_attribute(group.attrs["column-order"]) if name in group]


def _read_index_name(group: h5py.Group) -> str:
    """Return the name of the dataset that holds a stored data frame's index."""
    return _decode_attribute(group.attrs.get("_index", "_index"))[0]


def _decode_attribute(value: Any) -> list[str]:
    """Return an HDF5 attribute as a list of strings, whether it holds none, one or several."""
    if isinstance(value, h5py.Empty):
        return []
    return [text.decode() if isinstance(text, bytes) else str(text) for text in np.ravel(value)]


def _read_column(group: h5py.Group, name: str) -> Any:
    """Return one column of a stored data frame, as a categorical if it has codes and levels."""
    element = group[name]
    if isinstance(element, h5py.Group):
        if "codes" in element and not isinstance(element.attrs.get("encoding-type"), str):
            return _read_categorical(element["codes"], element["categories"])
    elif element.dtype.kind in "iuf":
        # anndata 0.7 links the codes to their levels, and SeuratDisk may not.
        if f"{CATEGORIES_GROUP}/{name}" in group:
            return _read_categorical(element, group[CATEGORIES_GROUP][name])
        if "categories" in element.attrs:
            return _read_categorical(element, group.file[element.attrs["categories"]])
    return _read_values(element)


def _read_values(element: Any) -> Any:
    """Return the values of a stored column, with text as strings and numbers in native byte order.

    anndata reads only groups here. R marks its UTF-8 as ASCII, and gives its arrays attributes that
    anndata cannot read.
    """
    if isinstance(element, h5py.Group):
        return read_element(element)
    if element.dtype.kind in "OS":
        return element.asstr("utf-8", "replace")[:]
    return element[:].astype(element.dtype.newbyteorder("="), copy=False)


def _read_categorical(element: h5py.Dataset, levels: h5py.Dataset) -> pd.Categorical:
    """Return a categorical from its stored codes and levels, also as R writes a factor.

    R's missing integer is the most negative one, and its codes may count from 1.
    """
    codes = np.nan_to_num(element[:], nan=-1).astype(np.int32).clip(min=-1)
    if codes.max(initial=-1) == len(levels) and not (codes == 0).any():
        codes[codes > 0] -= 1
    if codes.max(initial=-1) >= len(levels):
        raise InputError(
            f"The column {element.name} has more codes than categories. Export the file again "
            "from the program that made it."
        )
    return _to_categorical(codes, _read_values(levels), levels.attrs.get("ordered", False))
