"""Read from `var` which features are genes, and what their ids and symbols are."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from ...errors import dataset_key, listing
from .. import SettingError
from .genes import Genes, find_gene_keys, hyphenate, is_ensembl, mostly_ensembl, strip_id, to_key
from .matrix import Array
from .symbols import read_known_symbols

VAR_ID_COLUMNS = ("ensembl_id", "gene_id", "gene_ids", "ensembl", "ensembl_gene_id", "feature_id")
SYMBOL_COLUMNS = (
    "symbol",
    "gene_name",
    "gene_symbol",
    "gene_symbols",
    "gene_names",
    "feature_name",
)
LIKELY_SYMBOL = re.compile(r"(?!chr)(?=.*[A-Za-z])(?!.*\d{7}$)[\w.()-]{1,24}")
EXPRESSION = re.compile(r"gene.?expression|gex", re.IGNORECASE)
RNA = re.compile(rf"{EXPRESSION.pattern}|(sc|m)?rna(.?seq)?|genes?|expression", re.IGNORECASE)
OTHER_TYPE = re.compile(
    r".*(antibod|crispr|guide|capture|hashtag|multiplex).*"
    r"|(adt|ab|hto|cmo|gdo|s?grna|prot(ein)?|peak|atac|cite)s?",
    re.IGNORECASE,
)
VARIABLE_FLAGS = re.compile(r"highly.?variable|hvg|vst.variable", re.IGNORECASE)
MAX_FEATURE_TYPES = 12


def mask_other_types(var: pd.DataFrame) -> tuple[Array, Array]:
    """Return two masks of the features: those of another type than genes, and those with no type.

    The types come from the first column of `var` with values such as "Gene Expression" and
    "Antibody Capture". Without such a column, no feature has a type.
    """
    for name, types in _get_text_columns(var).items():
        kinds = set(types) - {""}
        genes = set(filter(RNA.fullmatch, kinds))
        others = set(filter(OTHER_TYPE.fullmatch, kinds))
        if any(map(EXPRESSION.fullmatch, kinds)):
            others = kinds - genes
        elif not (others and (genes or re.search("type|modality|assay", name, re.IGNORECASE))):
            continue
        if len(kinds) <= MAX_FEATURE_TYPES:
            return np.isin(types, list(others)), np.array(types) == ""
    return np.zeros(len(var), bool), np.ones(len(var), bool)


def complete_raw_var(raw_var: pd.DataFrame, var: pd.DataFrame) -> pd.DataFrame:
    """Return the `var` of `raw`, with the text columns added that only the main `var` has.

    Genes are matched by name. If `raw_var` only numbers the same count of genes, `var` is returned.
    """
    names = raw_var.index.map(str)
    known = _get_text_columns(var)
    index = [str(name) for name in var.index]
    if len(raw_var) == len(var) and all(map(str.isdigit, names)) and not _get_text_columns(raw_var):
        return var
    shared = max([index, *known.values()], key=lambda column: names.isin(column).sum())
    if shared is not index:
        known["var_names"] = index
    table = pd.DataFrame(known, index=shared)
    if list(names) != shared:
        table = table[~table.index.duplicated()].reindex(names)
    return raw_var.assign(**{name: table[name].to_numpy() for name in table if name not in raw_var})


def find_gene_names(
    var: pd.DataFrame, given: str | None, labels: Collection[str]
) -> tuple[list[str], list[str], str | None]:
    """Return the genes' ids, their symbols, and the column of `var` that held the symbols.

    That column is the `given` one, or is detected with the help of the cells' `labels`. It is None
    if the symbols come from the index. Both ids and symbols may repeat.
    """
    index = [str(name).strip() for name in var.index]
    columns = _get_text_columns(var)
    if given is not None and given not in columns:
        otherwise = f", or set it to one of: {listing(columns, 20)}" if columns else ""
        raise SettingError(
            f"There is no text column {given!r} in var. Remove {dataset_key('symbols')}{otherwise}."
        )
    words = find_gene_keys(labels)
    source = given or _find_symbols(index, columns, words)
    written = zip(columns[source] if source else index, index, strict=True)
    symbols = [strip_id(symbol or name) for symbol, name in written]
    if (known := read_known_symbols()).keys() >= set(symbols):
        symbols = [known[gene_id] for gene_id in symbols]
    ids = index
    if not mostly_ensembl(index):
        for name in sorted(columns, key=lambda name: find_position(VAR_ID_COLUMNS, name.lower())):
            if mostly_ensembl(columns[name]) and (
                name.lower() in VAR_ID_COLUMNS
                or len(set(index)) < len(index)
                or _count_labelled(columns[name], words) > _count_labelled(symbols, words)
            ):
                ids = [i if is_ensembl(i) else n for i, n in zip(columns[name], index, strict=True)]
                break
    return ids, _respell_as_labels(symbols, labels), source


def make_genes_unique(ids: list[str], symbols: list[str], empty: Collection[int]) -> Genes:
    """Return the genes, with "#1", "#2" and so on appended to ids that repeat.

    The columns listed in `empty` give way to another column of the same name: they get their id as
    their symbol, and do not cause the other's id to be numbered.
    """
    columns = pd.Series(ids, dtype=object)
    number = columns.groupby(columns).cumcount() + 1
    aside = columns.index.isin(empty)
    rivalled = columns.mask(aside).duplicated(keep=False)  # repeats among non-empty columns
    numbered = columns.duplicated(keep=False) & (aside | rivalled)
    unique = columns.where(~numbered, columns + "#" + number.astype(str)).tolist()
    shown = (i if a else s for i, s, a in zip(unique, symbols, aside, strict=True))
    return Genes(tuple(unique), tuple(shown))


def _find_symbols(index: list[str], columns: dict[str, list[str]], words: set[str]) -> str | None:
    """Return the name of the column of `var` that holds the gene symbols, or None for the index.

    The one with the most names among the `words` of the cells' labels wins. Among equals, one whose
    values or heading look like symbols wins.
    """
    options: dict[str | None, list[str]] = {} if mostly_ensembl(index) else {None: index}
    for name in sorted(columns, key=lambda name: find_position(SYMBOL_COLUMNS, name.lower())):
        filled = [text for text in columns[name] if text]
        varied = 2 * len(set(filled)) > len(filled) and not mostly_ensembl(filled)
        if filled and (varied or name.lower() in SYMBOL_COLUMNS):
            options[name] = filled

    def score(name: str | None) -> tuple[int, bool]:
        """Return how many names in a column the labels have, and if it looks like symbols."""
        texts = options[name]
        looks = 2 * sum(bool(LIKELY_SYMBOL.fullmatch(text)) for text in texts) > len(texts)
        return _count_labelled(texts, words), looks or str(name).lower() in SYMBOL_COLUMNS

    best = max(options, key=score, default=None)
    return best if best is not None and any(score(best)) else None


def _count_labelled(names: list[str], words: set[str]) -> int:
    """Return how many distinct gene names occur among the `words` of the cells' labels."""
    return len(words.intersection(to_key(strip_id(name)) for name in names))


def _respell_as_labels(symbols: list[str], labels: Collection[str]) -> list[str]:
    """Return the symbols, in the labels' spelling where only a hyphen was lost.

    R and other tools turn HLA-A into HLA.A or HLA_A in a heading, but leave the labels alone.
    """
    taken = set(map(str.upper, symbols))
    spelt = {label.upper(): label for label in sorted(labels) if label.upper() not in taken}
    return [spelt.get(hyphenate(symbol).upper(), symbol) for symbol in symbols]


def find_position(usual: tuple[str, ...], name: str) -> int:
    """Return the position of `name` in `usual`, or the length of `usual` if it is not there.

    As a sort key, this puts the usual names first and in their order.
    """
    return usual.index(name) if name in usual else len(usual)


def _get_text_columns(var: pd.DataFrame) -> dict[str, list[str]]:
    """Return the columns of `var` that hold any text, as lists in which a missing value is ""."""
    columns = {}
    for name, column in var.items():
        if column.dtype.kind in "OSU":
            texts = [text.strip() if isinstance(text, str) else "" for text in column.tolist()]
            texts = ["" if text in ("nan", "NA", "None") else text for text in texts]
            if any(texts):
                columns[str(name)] = texts
    return columns
