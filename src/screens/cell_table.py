"""Split a plain table of cells into expression values, metadata and cell names."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import InputError
from ..settings.dataset import ReadOptions
from ..text import listing
from .genes import is_ensembl, key

CELL_NAMES = re.compile(
    r"|unnamed: ?\d+|_?index|row|#|x|v1|no\.?|id|cells?|(cell[-_ .]?)?(id|name|barcode)s?",
    re.IGNORECASE,
)
METADATA = re.compile(
    r"(batch|gem.?group|lane|rep(licate)?|sample|donor|plate|well|day|time(point)?|dose|age|sex|run"
    r"|cluster|leiden|louvain|phase|guide|depth|moi|umis?|reads|counts?|total|score|year|count)"
    r"([-_ .]?(id|no|num(ber)?))?|n_?(counts?|genes?|features?|umis?|guides?)(_.*)?"
    r"|(umap|tsne|pca?)_?\d+|.*(percent|pct_|_score|_counts?|size.?factor).*",
    re.IGNORECASE,
)
MISSING = ("NA", "NaN", "nan", "N/A", "#N/A")
SYMBOL = re.compile(r"[A-Z][A-Z0-9]*(orf\d+\w*)?([-.][A-Za-z0-9]+)*")


@dataclass(frozen=True)
class CellTable:
    values: pd.DataFrame
    obs: pd.DataFrame
    notes: tuple[str, ...]


def split_table(table: pd.DataFrame, options: ReadOptions) -> CellTable:
    table = table.set_axis([str(name).strip() for name in table.columns], axis=1)
    table = table.loc[table.notna().any(axis=1), table.notna().any() | (table.columns != "")]
    repeated = table.columns[table.columns.duplicated()].unique()
    if len(repeated):
        raise InputError(
            f"These names head more than one column: {listing(map(repr, repeated))}. "
            "Remove or rename the duplicates."
        )
    unknown = {*options.metadata_columns, *options.gene_columns} - set(table.columns)
    if unknown:
        raise InputError(
            f"It has no column {listing(sorted(unknown))}. "
            "Correct the dataset's `metadata_columns` or `gene_columns`."
        )
    numbers = {name: _numbers(table[name]) for name in table.columns}
    genes, unperturbed = _gene_columns(table, numbers, options)
    if not genes:
        raise InputError(
            "None of its columns holds a gene's values. It needs one row for each cell and one "
            "numeric column for each gene; name them as `gene_columns` if they are not detected."
        )
    for name in genes:
        _require_finite(name, table[name], numbers[name])

    obs = table.drop(columns=genes)
    obs_numbers = [name for name in obs if _is_numeric(obs[name], numbers[name])]
    index = next((name for name in obs if CELL_NAMES.fullmatch(name) and obs[name].is_unique), None)
    if index is not None:
        obs = obs.set_index(index)
    notes = []
    if aside := [name for name in obs_numbers if name != index]:
        notes.append(
            f"Numeric columns taken as metadata: {listing(aside, 20)}. "
            "List any that are genes under `gene_columns`."
        )
    if unperturbed:
        notes.append(
            f"Taken as genes, though no label names them: {listing(unperturbed, 20)}. "
            "List any that are not genes under `metadata_columns`."
        )
    return CellTable(pd.DataFrame({name: numbers[name] for name in genes}), obs, tuple(notes))


def _numbers(column: pd.Series) -> pd.Series:
    """The column as floats, with NaN for what is no number."""
    if column.dtype.kind in "iuf":
        return column.astype(float)
    text = column.astype(object).map(str).str.strip().str.replace("−", "-")
    # pandas leaves a column as text, decimal commas included, if one value is no number.
    return pd.to_numeric(
        text.str.replace(r"^(\d+),(?!\d{3}$)", r"\1.", regex=True), errors="coerce"
    )


def _is_numeric(written: pd.Series, numbers: pd.Series) -> bool:
    """Whether most of the values that are there are numbers."""
    return bool(2 * numbers.count() > (written.notna() & ~written.isin(MISSING)).sum())


def _gene_columns(
    table: pd.DataFrame, numbers: dict[str, pd.Series], options: ReadOptions
) -> tuple[list[str], list[str]]:
    """The gene columns, and those of them that are genes only by the look of their name.

    A column that a label names is a gene. Any other must be named in the same style.
    """
    numeric = {name for name in table.columns if _is_numeric(table[name], numbers[name])}
    texts = (table[name].dropna().unique() for name in table.columns if name not in numeric)
    labelled = {key(part) for labels in texts for label in labels for part in str(label).split("+")}
    free = [
        name
        for name in table.columns
        if name not in (*options.metadata_columns, options.label)
        and (name in numeric or table[name].isna().all() or table[name].isin(MISSING).all())
    ]
    sure = {name for name in free if key(name) in labelled or is_ensembl(name)}
    styles = {_style(name) for name in sure or free}
    likely = [
        name
        for name in free
        if name in numeric
        and name not in {*sure, *options.gene_columns}
        and not (numbers[name].diff()[1:] >= 1).all()  # row numbers
        and _style(name) in styles
        and not (METADATA.fullmatch(name) or CELL_NAMES.fullmatch(name))
    ]
    genes = {*sure, *likely, *options.gene_columns}
    return [name for name in table.columns if name in genes], likely


def _style(name: str) -> str:
    if is_ensembl(name):
        return "ensembl"
    if SYMBOL.fullmatch(name):
        return "human symbol"
    return "mouse symbol" if re.fullmatch(r"(mt-)?[A-Z][a-z0-9.-]+", name) else "other"


def _require_finite(name: str, written: pd.Series, numbers: pd.Series) -> None:
    bad = np.flatnonzero(~np.isfinite(numbers.to_numpy(float)))
    if len(bad):
        value = written.iloc[bad[0]]
        shown = "an empty or NaN value" if pd.isna(value) else f"the value {str(value)!r}"
        raise InputError(
            f"The gene {name} has {shown} in data row {bad[0] + 1:,} ({len(bad):,} such rows in "
            "all), where a number is needed. Correct or remove those rows; if the file was cut "
            "short, copy it again."
        )
