"""Result tables on disk."""

import re

import pandas as pd

from .files import PathLike, atomic

# A spreadsheet takes a cell that starts like this for a formula, unless an apostrophe comes first.
FORMULA = re.compile(r"^(?=\s*[=+\-@]|['\t\r])")
# Names are text even where they look like numbers.
NAME_COLUMNS = (
    "target",
    "symbol",
    "gene",
    "predictors",
    "predictor_symbols",
    "method",
    "perturbation",
    "dataset",
    "panel",
    "item",
    "sha256",
)


def write_tsv(path: PathLike, table: pd.DataFrame, simulated: bool = False) -> None:
    safe = marked(table, simulated)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].astype(object).map(_as_text)
    with atomic(path) as scratch:
        safe.to_csv(scratch, sep="\t", index=False, float_format="%.12g", lineterminator="\n")


def read_tsv(path: PathLike) -> pd.DataFrame:
    """The inverse of `write_tsv`. A gene called NA stays a gene."""
    names = dict.fromkeys(NAME_COLUMNS, object)
    table = pd.read_csv(path, sep="\t", keep_default_na=False, na_values=[""], dtype=names)
    if table.empty:
        return table.astype({name: names.get(name, float) for name in table})
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = table[name].map(lambda x: x.removeprefix("'") if isinstance(x, str) else x)
    return table


def write_parquet(path: PathLike, table: pd.DataFrame, simulated: bool = False) -> None:
    with atomic(path) as scratch:
        marked(table, simulated).to_parquet(scratch, index=False)


def marked(table: pd.DataFrame, simulated: bool) -> pd.DataFrame:
    """A copy that says so in every row if it comes from simulated data."""
    return table.assign(data="simulated") if simulated else table.copy(deep=False)


def _as_text(value: object) -> object:
    return FORMULA.sub("'", value) if isinstance(value, str) else value
