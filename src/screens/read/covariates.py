"""Find and read the columns of `obs` other than the labels: batch, depth, and those of `subset`."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal

import numpy as np
import pandas as pd

from ...errors import dataset_key, listing
from ...files.text import filter_by_patterns, is_plain_number
from .. import SettingError
from .matrix import Array
from .obs import encode_labels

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
MAX_BATCHES = 2000
NO_VALUE = "blank"  # how `subset` and `control` name a missing value


def find_batch(obs: pd.DataFrame, given: str | None) -> str | None:
    """Return the name of the column that holds the batch, or None if there is none.

    It is the `given` one, or else the first with a usual name that has several batches, but at most
    `MAX_BATCHES`, with at least two cells each on average.
    """
    if given is not None:
        return require_column(obs, given, "batch")
    for name in filter_by_patterns(obs.columns, BATCH_NAMES, BATCH_ENDING):
        codes, _ = encode_labels(obs[name])
        if 1 < len(np.unique(codes)) <= min(MAX_BATCHES, len(codes) // 2):
            return name
    return None


def is_batch_name(name: str) -> bool:
    """Return whether a column's name is a usual one for the batch, such as "gem_group"."""
    return bool(filter_by_patterns([name], BATCH_NAMES, BATCH_ENDING))


def find_depth(obs: pd.DataFrame) -> Array | None:
    """Return each cell's total count from `obs`, or None if it is not recorded there.

    It is taken from the first column with a name such as "total_counts" whose numbers are all
    positive.
    """
    for name in filter(DEPTH_NAMES.fullmatch, obs.columns):
        if obs[name].dtype.kind in "iuf":
            totals = obs[name].to_numpy(float, na_value=np.nan)
            if (totals > 0).all():
                return np.asarray(totals)
    return None


def mask_subset(obs: pd.DataFrame, subset: Mapping[str, Sequence[str]]) -> Array | None:
    """Return a mask of the cells that have one of the wanted values in every column of `subset`.

    Return None if `subset` is empty. Raise if a wanted value does not occur, or if no cell is left.
    """
    if not subset:
        return None
    mask = np.ones(len(obs), bool)
    for name, wanted in subset.items():
        codes, texts = list_levels(obs[require_column(obs, name, "subset")])
        matches = {value: _match_texts(value, texts) for value in wanted}
        if absent := [value for value in wanted if not any(matches[value])]:
            raise SettingError(
                f"No cell has {listing(map(repr, absent))} in the column {name!r}. "
                f"Set {dataset_key('subset')} to one of its values: "
                f"{listing(map(repr, texts), 12)}."
            )
        mask &= np.any(list(matches.values()), axis=0)[codes]
    if not mask.any():
        raise SettingError(
            f"No cell has the wanted values in all of the columns {listing(map(repr, subset))}. "
            f"Take one of them out of {dataset_key('subset')}, or add values to it."
        )
    return mask


def list_levels(column: pd.Series) -> tuple[Array, list[str]]:
    """Return each cell's code, and the distinct values of the column to which the codes point.

    Only values that occur are listed. A missing value is listed as "blank", as `subset` names it.
    """
    codes, texts = encode_labels(column)
    levels = np.array([text or NO_VALUE for text in (*texts, "")], object)
    used, codes = np.unique(codes, return_inverse=True)
    places, distinct = pd.factorize(levels[used])
    return places[codes], list(distinct)


def _match_texts(value: str, texts: list[str]) -> list[bool]:
    """Return for each text whether it matches a value of the setting `subset`.

    Numbers and truth values match in any spelling. If no text equals the value, a star in the value
    stands for any characters.
    """
    spellings = [respell(value)]
    if is_plain_number(value) and abs(float(value)) < 1e7:  # a column may have fewer digits
        spellings.append(respell(str(np.float32(value))))
    for wanted in spellings:
        if any(equal := [respell(text) == wanted for text in texts]):
            return equal
    pattern = re.compile(".*".join(map(re.escape, value.split("*"))))
    return [text != NO_VALUE and bool(pattern.fullmatch(text)) for text in texts]


def respell(value: str) -> str:
    """Return the standard spelling of a number or truth value, and any other text as it is.

    YAML, R and HDF5 write the same value in different ways, such as 1 and 1.0, or TRUE and true.
    """
    if value.lower() in ("true", "false"):
        return value.lower()
    if not is_plain_number(value):
        return value
    number = float(value)
    if number.is_integer():
        return str(int(Decimal(value)))
    # A number of single precision that was widened, as by joining two files, has spurious digits.
    single = np.float32(number)
    return repr(float(str(single)) if float(single) == number else number)


def require_column(obs: pd.DataFrame, name: str, setting: str) -> str:
    """Return `name` if `obs` has that column, or else raise an error that names the `setting`."""
    if name not in obs.columns:
        raise SettingError(
            f"There is no column {name!r}. "
            f"Set {dataset_key(setting)} to one of: {listing(obs.columns, 20)}."
        )
    return name


def encode_groups(column: pd.Series, max_levels: int) -> tuple[Array, list[str]] | None:
    """Return a column as each cell's code and the texts of the codes, or None if it has too many.

    The first rows are looked at first, which rules out a column of barcodes or measurements
    quickly.
    """
    if column.head(500).nunique() > max_levels:
        return None
    codes, texts = encode_labels(column)
    return (codes, texts) if len(texts) <= max_levels else None
