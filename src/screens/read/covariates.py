"""Columns of `obs` beside the labels: the batch, the depth, and those that pick a subset."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ...errors import listing
from ...files.text import likeliest_first
from .. import SettingError
from .matrix import Array
from .obs import label_codes

# The likeliest first. A `sample` is often a condition, so it is no batch unless the user says so.
BATCH_NAMES = (
    r"(source_)?batch(es)?",
    r"gem.?(group|well)",
    r"(bio(logical)?.?)?rep(licate)?",
    r"(10x.?)?(lane|channel)",
    r".+[-_ .]batch",
    r"library|run|plate|orig\.ident",
)
BATCH_ENDING = r"([-_ .]?(id|no|num(ber)?|name))?"
DEPTH_NAMES = re.compile(
    r"(source_)?total.?(counts?|umis?)|umi.?counts?|n.?(counts?(.rna)?|umis?)", re.I
)
MOST_BATCHES = 2000


def find_batch(obs: pd.DataFrame, given: str | None) -> str | None:
    """The column that the user named, or one with a usual name and more than one level."""
    if given is not None:
        return require_column(obs, given, "batch")
    for name in likeliest_first(obs.columns, BATCH_NAMES, BATCH_ENDING):
        codes, _ = label_codes(obs[name])
        if 1 < len(np.unique(codes)) <= min(MOST_BATCHES, len(codes) // 2):
            return name
    return None


def is_batch_name(name: str) -> bool:
    """Whether a column has one of the usual names of a batch."""
    return bool(likeliest_first([name], BATCH_NAMES, BATCH_ENDING))


def recorded_depth(obs: pd.DataFrame) -> Array | None:
    """Each cell's total count, if a column of a usual name holds positive numbers."""
    for name in filter(DEPTH_NAMES.fullmatch, obs.columns):
        if obs[name].dtype.kind in "iuf":
            totals = obs[name].to_numpy(float, na_value=np.nan)
            if (totals > 0).all():
                return np.asarray(totals)
    return None


def subset_mask(obs: pd.DataFrame, subset: Mapping[str, Sequence[str]]) -> Array | None:
    """The cells that have one of the wanted values in every named column."""
    masks = []
    for name, wanted in subset.items():
        codes, texts = label_codes(obs[require_column(obs, name, "subset")])
        matches = {value: _matching(value, texts) for value in wanted}
        if absent := [value for value in wanted if not any(matches[value])]:
            raise SettingError(
                f"No cell has {listing(map(repr, absent))} in the column {name!r}. "
                f"Set the dataset's `subset` to one of its values: {listing(map(repr, texts), 12)}."
            )
        masks.append(np.append(np.any(list(matches.values()), axis=0), False)[codes])
    return np.logical_and.reduce(masks) if masks else None


def _matching(value: str, texts: list[str]) -> list[bool]:
    """Which texts are this value. Where none is, a star in it stands for any characters."""
    equal = [spelling(text) == spelling(value) for text in texts]
    if any(equal):
        return equal
    pattern = re.compile(".*".join(map(re.escape, value.split("*"))))
    return [bool(pattern.fullmatch(text)) for text in texts]


def spelling(value: str) -> str:
    """YAML and HDF5 write the same whole number, or the same truth value, in different ways."""
    return (
        value.lower() if value.lower() in ("true", "false") else re.sub(r"^(\d+)\.0$", r"\1", value)
    )


def require_column(obs: pd.DataFrame, name: str, setting: str) -> str:
    """The name, if `obs` has such a column. Otherwise the error names the `setting`."""
    if name not in obs.columns:
        raise SettingError(
            f"There is no column {name!r}. "
            f"Set the dataset's `{setting}` to one of: {listing(obs.columns, 20)}."
        )
    return name


def grouping(column: pd.Series, most_levels: int) -> tuple[Array, list[str]] | None:
    """A column as codes and texts, unless it has too many levels. Its start is tried first."""
    if column.head(500).nunique() > most_levels:
        return None
    codes, texts = label_codes(column)
    return (codes, texts) if len(texts) <= most_levels else None
