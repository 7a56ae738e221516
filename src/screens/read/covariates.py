"""Columns of `obs` beside the labels: the batch, the depth, and those that pick a subset."""

import re
from collections.abc import Mapping, Sequence

import h5py
import numpy as np

from ...errors import InputError, listing
from .matrix import Array
from .obs import column_names, read_labels

# The likeliest first. A `sample` is often a condition, so it is no batch unless the user says so.
BATCH_NAMES = (
    r"(source_)?batch(es)?",
    r"gem.?(group|well)",
    r"(bio(logical)?.?)?rep(licate)?",
    r"(10x.?)?(lane|channel)",
    r".+[-_ .]batch",
    r"library|run|plate|orig\.ident",
)
DEPTH_NAMES = re.compile(
    r"(source_)?total.?(counts?|umis?)|umi.?counts?|n.?(counts?(.rna)?|umis?)", re.I
)
MOST_BATCHES = 2000


def find_batch(obs: h5py.Group, given: str | None) -> str | None:
    """The column that the user named, or one with a usual name and more than one level."""
    if given is not None:
        return require_column(obs, given, "batch")
    for pattern in BATCH_NAMES:
        for name in column_names(obs):
            if re.fullmatch(rf"({pattern})([-_ .]?(id|no|num(ber)?|name))?", name, re.I):
                codes, _ = read_labels(obs, name)
                if 1 < len(np.unique(codes)) <= min(MOST_BATCHES, len(codes) // 2):
                    return name
    return None


def recorded_depth(obs: h5py.Group) -> Array | None:
    """Each cell's total count, if a column of a usual name holds positive numbers."""
    for name in filter(DEPTH_NAMES.fullmatch, column_names(obs)):
        column = obs[name]
        plain = isinstance(column, h5py.Dataset) and "categories" not in column.attrs
        if plain and column.dtype.kind in "iuf" and (column[:] > 0).all():
            return np.asarray(column[:], float)
    return None


def subset_mask(obs: h5py.Group, subset: Mapping[str, Sequence[str]]) -> Array | None:
    """The cells that have one of the wanted values in every named column."""
    masks = []
    for name, wanted in subset.items():
        codes, texts = read_labels(obs, require_column(obs, name, "subset"))
        spelt = [_spelling(text) for text in texts]
        if absent := [value for value in wanted if _spelling(value) not in spelt]:
            raise InputError(
                f"No cell has {listing(map(repr, absent))} in the column {name!r}. "
                f"Set the dataset's `subset` to one of its values: {listing(map(repr, texts), 12)}."
            )
        masks.append(np.append(np.isin(spelt, list(map(_spelling, wanted))), False)[codes])
    return np.logical_and.reduce(masks) if masks else None


def _spelling(value: str) -> str:
    """YAML and HDF5 write the same whole number, or the same truth value, in different ways."""
    return (
        value.lower() if value.lower() in ("true", "false") else re.sub(r"^(\d+)\.0$", r"\1", value)
    )


def require_column(obs: h5py.Group, name: str, setting: str) -> str:
    """The name, if `obs` has such a column. Otherwise the error names the `setting`."""
    if name not in column_names(obs):
        raise InputError(
            f"There is no column {name!r}. "
            f"Set the dataset's `{setting}` to one of: {listing(column_names(obs), 20)}."
        )
    return name


def grouping(obs: h5py.Group, name: str, most_levels: int) -> tuple[Array, list[str]] | None:
    """A column as codes and texts, unless it has too many levels. Its start is tried first."""
    column = obs[name]
    if isinstance(column, h5py.Dataset) and (
        column.ndim > 1 or len(set(column[:500])) > most_levels
    ):
        return None
    codes, texts = read_labels(obs, name)
    return (codes, texts) if len(texts) <= most_levels else None
