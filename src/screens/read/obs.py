"""Columns of an .h5ad file's `obs`, read and copied without holding them all in memory."""

from typing import Any

import h5py
import numpy as np
import pandas as pd
from anndata.io import read_elem, write_elem

from ...errors import InputError
from ...shifts.linalg import slices
from .matrix import Array

SLICE = 1 << 16
LEVELS = "__categories"


def column_names(obs: h5py.Group) -> list[str]:
    """The names of the columns in order, without the index."""
    if "column-order" not in obs.attrs:
        return [name for name in obs if name not in (index_name(obs), LEVELS)]
    order = obs.attrs["column-order"]
    return [] if isinstance(order, h5py.Empty) else [_text(name) for name in np.ravel(order)]


def index_name(obs: h5py.Group) -> str:
    """The name of the element that holds the cells' names."""
    return _text(np.ravel(obs.attrs.get("_index", "_index"))[0])


def row_count(obs: h5py.Group) -> int:
    """The number of cells."""
    index = obs[index_name(obs)]
    if isinstance(index, h5py.Group):  # categories, or strings that may be missing
        index = index["codes" if "codes" in index else "values"]
    return len(index)


def is_text(obs: h5py.Group, name: str) -> bool:
    """Whether a column holds categories or strings."""
    element = obs[name]
    if isinstance(element, h5py.Group):
        return "codes" in element or element["values"].dtype.kind in "OS"
    return _levels(obs, name) is not None or element.dtype.kind in "OS"


def read_labels(obs: h5py.Group, name: str) -> tuple[Array, list[str]]:
    """A column as codes into a list of stripped texts. A missing value has the code −1."""
    element = obs[name]
    if (levels := _levels(obs, name)) is not None:
        codes, texts = _factor_codes(element, len(levels)), levels[:]
    elif isinstance(element, h5py.Group) and "codes" in element:
        codes, texts = element["codes"][:], read_elem(element["categories"])
    else:
        values = element[:] if isinstance(element, h5py.Dataset) else read_elem(element)
        codes, texts = pd.factorize(values)
    return codes, [_text(text).strip() for text in texts]


def some_labels(obs: h5py.Group) -> set[str]:
    """Texts that recur in any column: its categories, or the strings in its first rows."""
    labels: set[str] = set()
    for name in column_names(obs):
        if not is_text(obs, name):
            continue
        element = _levels(obs, name) or obs[name]
        if isinstance(element, h5py.Group):
            element = element["categories" if "categories" in element else "values"]
        if isinstance(element, h5py.Group):
            element = element["values"]
        texts = set(element[:SLICE].tolist())
        if 2 * len(texts) <= min(row_count(obs), SLICE):
            labels |= {_text(text).strip() for text in texts}
    return labels


def read_frame(group: Any) -> pd.DataFrame:
    """A whole `obs` or `var`, also as R writes it, without the attributes that anndata needs."""
    current = _text(np.ravel(group.attrs.get("encoding-version", ""))[0]) == "0.2.0"
    if not isinstance(group, h5py.Group) or (current and LEVELS not in group):
        return read_elem(group)

    def column(name: str) -> Any:
        if not is_text(group, name):
            return group[name][:] if isinstance(group[name], h5py.Dataset) else None
        codes, texts = read_labels(group, name)
        return np.array([*texts, None], dtype=object)[codes]

    columns = {name: column(name) for name in column_names(group) if name in group}
    return pd.DataFrame(columns, index=column(index_name(group)))


def _levels(obs: h5py.Group, name: str) -> h5py.Dataset | None:
    """The categories of a column in anndata 0.7's layout. SeuratDisk may not link them to it."""
    element = obs[name]
    if not isinstance(element, h5py.Dataset) or element.dtype.kind not in "iuf":
        return None
    if f"{LEVELS}/{name}" in obs:
        return obs[LEVELS][name]
    return obs.file[element.attrs["categories"]] if "categories" in element.attrs else None


def _factor_codes(element: h5py.Dataset, levels: int) -> Array:
    """R's missing integer is the most negative one, and its factors may still count from 1."""
    codes = element[:]
    if codes.dtype.kind != "i":
        codes = np.nan_to_num(codes, nan=-1).astype(np.int32)
    codes[codes < 0] = -1
    if codes.max(initial=-1) == levels and not (codes == 0).any():
        codes[codes > 0] -= 1
    if codes.max(initial=-1) >= levels:
        raise InputError(
            f"The column {element.name} has more codes than categories. Save the file again."
        )
    return np.asarray(codes)


def copy_rows(obs: h5py.Group, name: str, keep: Array, into: h5py.Group, new_name: str) -> None:
    """Copy the kept rows of one column, in the current encoding."""
    element = obs[name]
    if isinstance(element, h5py.Group):
        group = into.create_group(new_name)
        group.attrs.update(element.attrs)
        for part in element:
            if part == "categories":
                element.copy(part, group)
            else:
                _copy_array(element[part], keep, group, part)
    elif (levels := _levels(obs, name)) is not None:
        values = levels.asstr("utf-8")[:] if levels.dtype.kind in "OS" else levels[:]
        group = categorical_group(into, new_name, values, levels.attrs.get("ordered", False))
        write_elem(group, "codes", _factor_codes(element, len(levels))[keep])
    else:
        _copy_array(element, keep, into, new_name)


def categorical_group(into: h5py.Group, name: str, categories: Array, ordered: bool) -> h5py.Group:
    """A categorical column that still lacks its codes."""
    group = into.create_group(name)
    encode(group, "categorical")
    group.attrs["ordered"] = bool(ordered)
    write_elem(group, "categories", categories)
    return group


def encode(element: Any, kind: str, version: str = "0.2.0") -> None:
    element.attrs.update({"encoding-type": kind, "encoding-version": version})


def write_frame(into: h5py.Group, name: str, frame: pd.DataFrame) -> None:
    """Write a data frame with plain strings, which every version of anndata reads."""
    group = into.create_group(name)
    write_elem(group, "_index", _strings(frame.index))
    names = []
    for heading, column in frame.items():
        names.append(str(heading).replace("/", "_").strip(".") or "unnamed")
        while names[-1] in group:
            names[-1] += "_"
        if isinstance(column.dtype, pd.CategoricalDtype):
            levels = column.cat.categories
            levels = levels.to_numpy() if levels.dtype.kind in "biuf" else _strings(levels)
            written = categorical_group(group, names[-1], levels, column.cat.ordered)
            write_elem(written, "codes", column.cat.codes.to_numpy())
        elif isinstance(column.array, pd.arrays.IntegerArray | pd.arrays.BooleanArray):
            write_elem(group, names[-1], column.array)
        else:
            values = column.to_numpy()
            write_elem(
                group, names[-1], values if values.dtype.kind in "biuf" else _strings(column)
            )
    finish_frame(group, "_index", names)


def _strings(values: Any) -> Array:
    pairs = zip(values.to_numpy(object), pd.isna(values.to_numpy(object)), strict=True)
    return np.array(["" if missing else str(value) for value, missing in pairs], dtype=object)


def finish_frame(group: h5py.Group, index: str, columns: list[str]) -> None:
    encode(group, "dataframe")
    group.attrs["_index"] = index
    group.attrs["column-order"] = np.array(columns, dtype=h5py.string_dtype())


def _copy_array(source: h5py.Dataset, keep: Array, into: h5py.Group, name: str) -> None:
    text = source.dtype.kind in "OS"
    copy = into.create_dataset(name, (keep.sum(),), h5py.string_dtype() if text else source.dtype)
    encode(copy, "string-array" if text else "array")
    done = 0
    for rows in slices(len(keep), SLICE):
        values = source[rows][keep[rows]]
        copy[done : done + len(values)] = values.astype(object) if text else values
        done += len(values)


def _text(value: object) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)
