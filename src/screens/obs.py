"""Columns of an .h5ad file's `obs`, read and copied without holding them all in memory."""

from typing import Any

import h5py
import numpy as np
import pandas as pd
from anndata.io import read_elem, write_elem

from .matrix import Array

SLICE = 1 << 16


def column_names(obs: h5py.Group) -> list[str]:
    return [_text(name) for name in obs.attrs.get("column-order", [])]


def index_name(obs: h5py.Group) -> str:
    return _text(obs.attrs["_index"])


def is_text(obs: h5py.Group, name: str) -> bool:
    """Whether a column holds categories or strings."""
    element = obs[name]
    if isinstance(element, h5py.Group):
        return "codes" in element or element["values"].dtype.kind in "OS"
    return "categories" in element.attrs or element.dtype.kind in "OS"


def read_labels(obs: h5py.Group, name: str) -> tuple[Array, list[str]]:
    """A column as codes into a list of stripped texts. A missing value has the code −1."""
    element = obs[name]
    if isinstance(element, h5py.Dataset) and "categories" in element.attrs:
        codes, texts = element[:], obs.file[element.attrs["categories"]][:]
    elif isinstance(element, h5py.Group) and "codes" in element:
        codes, texts = element["codes"][:], read_elem(element["categories"])
    else:
        values = element[:] if isinstance(element, h5py.Dataset) else read_elem(element)
        codes, texts = pd.factorize(values)
    return codes, [_text(text).strip() for text in texts]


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
    elif "categories" in element.attrs:
        categories = obs.file[element.attrs["categories"]]
        values = categories.asstr()[:] if categories.dtype.kind in "OS" else categories[:]
        group = categorical_group(into, new_name, values, categories.attrs.get("ordered", False))
        _copy_array(element, keep, group, "codes")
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
    for start in range(0, len(keep), SLICE):
        values = source[start : start + SLICE][keep[start : start + SLICE]]
        copy[done : done + len(values)] = values.astype(object) if text else values
        done += len(values)


def _text(value: object) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)
