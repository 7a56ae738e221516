"""Split a table with one row for each cell into expression values, metadata and cell names."""

import re
from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pyarrow import ArrowException, parquet

from ...errors import InputError, dataset_key, listing, setting
from ...settings.dataset import ReadOptions
from .. import SettingError
from .delimited import has_decimal_commas
from .gene_columns import CELL_NAMES, NA_TEXTS, find_genes, is_measurement, refuse_genes_in_rows
from .genes import Gene, Genes, mask_genes, strip_id
from .matrix import Matrix
from .obs import make_storable
from .stores import LazyAnnData

TOTAL_ROW = re.compile(r"(grand.?|col(umn)?.?)?(total|sum|mean|average|median)s?:?", re.IGNORECASE)
LIST_TEXT = re.compile(r"[\[({].*\d")  # a list of numbers, once it is text
MAX_LIST_LENGTH = 8  # of a longer list, only the length is kept
# R gives these headings to row names. Over fractions, they are rather coordinates.
COORDINATES = ("x", "v1")


@dataclass(frozen=True)
class ExpectedColumns:
    """The columns that a model expects of a table, which help to tell its genes from its metadata.

    `response` names the column to predict, which may be a measurement that is only named like a
    gene. `genes` are those of a fitted model: if the table has any of them, its genes are not
    guessed. `optional` are further genes of the model, whose values may be missing.
    """

    response: str | None = None
    genes: Sequence[Gene] | None = None
    optional: Sequence[Gene] = ()


NO_EXPECTATIONS = ExpectedColumns()


def from_table(values: pd.DataFrame, obs: pd.DataFrame, notes: Iterable[str] = ()) -> LazyAnnData:
    """Return a `LazyAnnData` with `values` as X, whose headings name the genes, and this `obs`."""
    matrices = {"X": Matrix(values.to_numpy())}
    var = pd.DataFrame(index=values.columns)
    return LazyAnnData(make_storable(obs), matrices, lambda _: var, notes=tuple(notes))


def split_table(
    table: pd.DataFrame,
    options: ReadOptions,
    expected: ExpectedColumns = NO_EXPECTATIONS,
    written: Mapping[str, pd.Series] | None = None,
) -> LazyAnnData:
    """Return a table of cells as a `LazyAnnData`, with the genes in X and the rest in `obs`.

    The notes of the result say which columns were guessed. `written` has the original text of
    numeric columns that may name the cells, so that a cell named 007 does not become 7.
    """
    table = table.set_axis([str(name).strip() for name in table.columns], axis=1)
    table = table.loc[table.notna().any(axis=1), table.notna().any() | (table.columns != "")]
    headings = table.columns
    numbers_at = [as_numbers(column) for _, column in table.items()]
    pairs = zip(table.items(), numbers_at, strict=True)
    is_numeric = np.array([_is_numeric(column, parsed) for (_, column), parsed in pairs], bool)
    optional = _find_headings(expected.optional, headings)
    known = _find_headings(expected.genes or (), headings[is_numeric])
    known -= {*options.metadata_columns, options.label}
    if not known and is_numeric.any() and options.label not in headings[is_numeric]:
        texts = (column.dropna() for _, column in table.loc[:, ~is_numeric].items())
        refuse_genes_in_rows([column for column in texts if len(column)], len(table))
    repeated = headings[headings.duplicated(keep=False) & ~(is_numeric & (headings != ""))].unique()
    if len(repeated):
        raise InputError(
            f"These names head more than one column: {listing(map(repr, repeated))}. "
            "Remove or rename the duplicates."
        )
    first = ~headings.duplicated()
    unknown = {*options.metadata_columns, *options.gene_columns} - set(headings)
    if unknown:
        raise SettingError(
            f"It has no column {listing(sorted(unknown))}. "
            f"Correct {dataset_key('metadata_columns')} or {setting('gene_columns')}."
        )
    numbers = {headings[i]: numbers_at[i] for i in np.flatnonzero(first)}
    numeric = set(headings[is_numeric])
    unperturbed: list[str] = []
    if known:
        genes = list(known | optional | set(options.gene_columns))
    else:
        genes, unperturbed = find_genes(table.loc[:, first], numbers, numeric, options)
        if len(genes) == len(unperturbed):
            _refuse_lists(table.loc[:, ~is_numeric], genes)
    response = expected.response
    if response in unperturbed and is_measurement(response, list(numbers), genes, numbers):
        genes.remove(response)
        unperturbed.remove(response)
    if not genes:
        raise InputError(
            "None of its columns holds a gene's values. It needs one row for each cell and one "
            f"numeric column for each gene; name them as {setting('gene_columns')} if they are "
            "not detected."
        )
    places = np.flatnonzero(headings.isin(genes))
    for i in places:
        if headings[i] not in optional:
            _require_finite(headings[i], table.iloc[:, i], numbers_at[i])
    values = pd.concat([numbers_at[i] for i in places], axis=1)

    obs = table.loc[:, first & ~headings.isin(genes)]
    names = obs.assign(**{name: text for name, text in (written or {}).items() if name in obs})
    index = next((n for n in obs if CELL_NAMES.fullmatch(n) and names[n].is_unique), None)
    if expected.genes is not None:
        obs = obs.set_axis(_choose_cell_names(names, numeric))
        _refuse_summaries(values, obs.index)
    elif index is not None:
        obs = obs.drop(columns=index).set_index(names[index])
    notes = []
    if numeric_metadata := [name for name in obs if name in numeric]:
        notes.append(
            f"These numeric columns are taken as metadata: {listing(numeric_metadata, 20)}. List "
            "any that are genes under `gene_columns`."
        )
    if unperturbed:
        notes.append(
            "These columns are taken as genes, though no label names them: "
            f"{listing(unperturbed, 20)}. List any that are not genes under `metadata_columns`."
        )
    if not first.all():
        notes.append(f"These names head more than one column: {listing(headings[~first])}.")
    return from_table(values, obs, notes)


def _refuse_lists(texts: pd.DataFrame, genes: list[str]) -> None:
    """Raise `InputError` if one of these text columns holds a list of numbers for each cell.

    The expression is then probably in those lists. `genes` are the columns that were taken as genes
    only for their names, which the message offers as the other reading.
    """
    tops = {name: column.dropna().head().map(str) for name, column in texts.items()}
    lists = [name for name, top in tops.items() if len(top) and all(map(LIST_TEXT.match, top))]
    if lists:
        otherwise = (
            f" If the genes are the columns {listing(genes, 3)} after all, name one of them in "
            f"{dataset_key('gene_columns')}."
        )
        raise InputError(
            f"Each cell's values are in lists ({listing(lists)}), as X-Atlas and Tahoe publish "
            "them, and not in one column for each gene. Build a matrix of cells × genes from the "
            "lists, name its columns by the publisher's table of genes, and save it as an AnnData "
            f"with the other columns as `obs`.{otherwise if genes else ''}"
        )


def _find_headings(genes: Sequence[Gene], headings: pd.Index) -> set[str]:
    """Return those of the headings that name one of the genes, by its id or its symbol."""
    named = Genes(tuple(headings), tuple(map(strip_id, headings)))
    return set(compress(headings, mask_genes(genes, named)))


def _choose_cell_names(obs: pd.DataFrame, numeric: set[str]) -> pd.Index:
    """Return the cells' names from the likeliest column of `obs`, or its index if there is none.

    A column qualifies by a heading such as "barcode", or by being the first and holding unique
    texts. Text goes before the `numeric` columns, and then the most distinct values win. Names may
    repeat.
    """
    headed = [name for name in obs if CELL_NAMES.fullmatch(name)]
    texts = [name for name in headed if name not in numeric]
    texts += [name for name in obs.columns[:1] if name not in numeric and obs[name].is_unique]
    numbers = [
        name
        for name in headed
        if name in numeric
        and (name.lower() not in COORDINATES or (as_numbers(obs[name]) % 1 == 0).all())
    ]
    if not (candidates := texts or numbers):
        return obs.index
    return pd.Index(obs[max(candidates, key=lambda name: obs[name].nunique())].to_numpy())


def _refuse_summaries(values: pd.DataFrame, names: pd.Index) -> None:
    """Raise `InputError` if a row is the sum of the others, or has a name such as "Total".

    A study drops such a row of a spreadsheet, since it has no label, but a model would take it for
    a cell.
    """
    sums = values.sum().to_numpy()
    is_sum = np.isclose(2 * values, sums, rtol=1e-4, equal_nan=True).all(axis=1)
    is_sum &= np.count_nonzero(values.any(axis=1)) > 2
    for row, name in enumerate(map(str, names)):
        if is_sum[row] or TOTAL_ROW.fullmatch(name.strip()):
            raise InputError(
                f"Data row {row + 1:,} ({name}) sums up the other rows, and is no cell. Remove it."
            )


def as_numbers(column: pd.Series) -> pd.Series:
    """Return the column as floats, with NaN for what is no number. Decimal commas are read too."""
    if column.dtype.kind in "iuf":
        return column.astype(float)
    text = column.astype(object).map(str).str.strip().str.replace("−", "-")
    # pandas leaves a column as text, decimal commas included, if one value is no number.
    if has_decimal_commas(text):
        text = text.str.replace(",", ".")
    return pd.to_numeric(text, errors="coerce")


def _is_numeric(written: pd.Series, numbers: pd.Series) -> bool:
    """Return whether over half of the column's values that are not missing are numbers.

    `written` is the column as it was read, and `numbers` the same column as floats.
    """
    return bool(2 * numbers.count() > (written.notna() & ~written.isin(NA_TEXTS)).sum())


def _require_finite(name: str, written: pd.Series, numbers: pd.Series) -> None:
    """Raise `InputError`, with the first bad row, unless all of a gene's values are finite."""
    bad = np.flatnonzero(~np.isfinite(numbers.to_numpy(float)))
    if len(bad):
        value = written.iloc[bad[0]]
        shown = "an empty or NaN value" if pd.isna(value) else f"the value {str(value)!r}"
        raise InputError(
            f"The gene {name} has {shown} in data row {bad[0] + 1:,} ({len(bad):,} such rows in "
            "all), where a number is needed. Correct or remove those rows; if the file was cut "
            "short, copy it again."
        )


def read_parquet(path: Path) -> pd.DataFrame:
    """Return the table in a Parquet file, with the index that pandas recorded there."""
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


def flatten_table(table: pd.DataFrame) -> pd.DataFrame:
    """Return a new frame with one simple value in each cell, and its index as the first columns.

    An index that only counts the rows, or that repeats a column, is dropped.
    """
    columns = [(name, _to_scalars(column)) for name, column in table.items()]
    levels = 0 if isinstance(table.index, pd.RangeIndex) else table.index.nlevels
    for level in reversed(range(levels)):
        values = _to_scalars(table.index.get_level_values(level).to_series())
        if not any(values.equals(column) for _, column in columns):
            name = table.index.names[level] or ("index" if levels == 1 else f"level_{level}")
            while name in table.columns:
                name = f"_{name}"
            columns.insert(0, (name, values))
    flat = pd.DataFrame({i: column for i, (_, column) in enumerate(columns)}, copy=False)
    flat.columns = [name for name, _ in columns]
    return flat


def _to_scalars(column: pd.Series) -> pd.Series:
    """Return the column with a NumPy or categorical type, a new index, and no lists as values."""
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype) or (isinstance(dtype, np.dtype) and dtype != "O"):
        return pd.Series(column.array)
    if dtype.kind in "iuf" or (dtype.kind == "b" and not column.hasnans):
        return pd.Series(column.to_numpy())
    return pd.Series([_to_scalar(value) for value in column.tolist()], dtype=object)


def _to_scalar(value: Any) -> Any:
    """Return one value of a table as a number, a text or None.

    A list of names becomes a label such as A+B, and any other container a short text.
    """
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, list | tuple | np.ndarray) and all(isinstance(v, str) for v in value):
        return "+".join(value) or None
    if isinstance(value, Sized) and len(value) > MAX_LIST_LENGTH:
        return f"[{len(value)} values]"
    if not pd.api.types.is_scalar(value):
        return str(value)
    return None if pd.isna(value) else value
