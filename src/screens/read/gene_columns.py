"""Tell which columns of a plain table are genes, and notice a table that has its genes in rows."""

import re

import pandas as pd

from ...errors import InputError, listing
from ...settings.dataset import ReadOptions
from .. import LARGEST_LOG
from .genes import find_gene_keys, hyphenate, is_ensembl, mostly_ensembl, strip_id, to_key

CELL_NAMES = re.compile(
    r"|unnamed: ?\d+|_?index|row|#|x|v1|no\.?|id|cells?|(cell[-_ .]?)?(id|name|barcode)s?",
    re.IGNORECASE,
)
METADATA_HEADINGS = re.compile(
    r"(batch|gem.?group|lane|rep(licate)?|sample|donor|plate|well|day|time(point)?|dose|age|sex|run"
    r"|cluster|leiden|louvain|phase|guide|depth|moi|umis?|reads|counts?|total|score|year|count)"
    r"([-_ .]?(id|no|num(ber)?))?|n_?(counts?|genes?|features?|umis?|guides?)([_.].*)?"
    r"|(umap|tsne|pca?)[_.]?\d+|.*(percent|pct_|[_.]score|[_.]counts?|size.?factor).*",
    re.IGNORECASE,
)
NA_TEXTS = ("NA", "NaN", "nan", "N/A", "#N/A", "<NA>")
HUMAN_SYMBOL = re.compile(r"[A-Z][A-Z0-9]*(orf\d+\w*)?([-.][A-Za-z0-9]+)*")
MOUSE_SYMBOL = re.compile(r"(mt[-.])?[A-Z][a-z0-9.-]+")
# Riken clones, the histocompatibility genes, and genes named by their clone or accession.
ODD_MOUSE_SYMBOL = re.compile(r"\w+\dRik\d*|(H2|RP2\d)[-.][\w.-]+|[A-Z]{1,2}\d{5,}(\.\d+)?")
BARCODE = re.compile(r"[ACGT]{8}")
# In a table of at least so many genes, one with an odd name is known by its place among them.
MANY_GENES = 20


def find_genes(
    table: pd.DataFrame, numbers: dict[str, pd.Series], numeric: set[str], options: ReadOptions
) -> tuple[list[str], list[str]]:
    """Return the headings of the columns that are genes, and those of them that are only guessed.

    A column is certainly a gene if a label names it, if it is an Ensembl id, or if `gene_columns`
    lists it. Any other is guessed to be one if its name is in the same style, or if it lies among
    many genes and holds values like theirs. `numbers` has every column as floats, and `numeric`
    names those that mostly hold numbers.
    """
    eligible = [
        name
        for name in table.columns
        if name not in (*options.metadata_columns, options.label, options.guide, options.batch)
        and name not in (*options.subset, *options.split_by)
        and (name in numeric or table[name].isna().all() or table[name].isin(NA_TEXTS).all())
    ]
    certain = set(filter(is_ensembl, eligible))
    for name in table.columns:
        if name not in numeric:
            certain |= _find_labelled_columns(table[name], eligible)
    styles = {_guess_style(name) for name in certain or eligible}
    if certain and len(styles) > 1:  # one odd name must not admit all other odd headings
        tidied = (hyphenate(name) if _guess_style(name) == "other" else name for name in certain)
        styles = set(map(_guess_style, tidied))
    possible = {
        name
        for name in eligible
        if name in numeric
        and not (numbers[name].diff()[1:] >= 1).all()  # row numbers
        and not _is_metadata(name)
    }
    certain.update(options.gene_columns)
    genes = certain | {
        name
        for name in possible
        if _guess_style(name) in styles or ("mouse" in styles and ODD_MOUSE_SYMBOL.fullmatch(name))
    }
    if len(genes) >= MANY_GENES:
        places = [i for i, name in enumerate(table.columns) if name in genes]
        between = possible.intersection(table.columns[places[0] : places[-1]]) - genes
        counts = bool(between) and all((numbers[name] % 1 == 0).all() for name in genes)
        between = {name for name in between if " " not in name and not name.islower()}
        genes |= {name for name in between if _has_values_of_a_gene(numbers[name], counts)}
    ordered = [name for name in table.columns if name in genes]
    return ordered, [name for name in ordered if name not in certain]


def is_measurement(
    name: str, headings: list[str], genes: list[str], numbers: dict[str, pd.Series]
) -> bool:
    """Return whether a column that is named like a gene is rather another measurement, such as BMI.

    It is if it has no gene beside it, if it has missing values, or if its values are unlike those
    of the other `genes`.
    """
    others = [gene for gene in genes if gene != name]
    place = headings.index(name)
    if not set(others).intersection(headings[max(place - 1, 0) : place + 2]):
        return True
    counts = all((numbers[gene] % 1 == 0).all() for gene in others)
    signed = any(numbers[gene].min() < 0 for gene in others)
    alike = signed or _has_values_of_a_gene(numbers[name], counts)
    return bool(numbers[name].hasnans or not alike)


def refuse_genes_in_rows(texts: list[pd.Series], rows: int) -> None:
    """Raise `InputError` if a table seems to be transposed, with one row for each gene.

    `texts` are its columns of text. The signs are that the first holds distinct gene names, and
    that none has recurring values, as labels would. Ensembl ids in the first are enough.
    """
    distinct = [column.nunique() > 0.9 * rows for column in texts]
    if not (texts and distinct[0] and (all(distinct) or mostly_ensembl(texts[0]))):
        return
    names = texts[0].map(str)
    genes = [n for n in names if _guess_style(n) != "other" and not BARCODE.search(n)]
    stems = {re.sub(r"\d+", "", name) for name in genes}
    varied = 5 * len(stems) > min(len(genes), 100) and len(stems) > 2
    if 2 * len(genes) > len(names) and (varied or is_ensembl(genes[0])):
        raise InputError(
            f"It seems to have genes in rows ({listing(genes, 3)}) and cells in columns. "
            "Transpose it, so that each cell has a row, with a column for each gene and a column "
            "of perturbation labels."
        )


def _find_labelled_columns(labels: pd.Series, columns: list[str]) -> set[str]:
    """Return those of the `columns` whose gene these labels name.

    A label may be the gene's name, or contain it as a guide's name does. The latter counts only if
    the labels recur and several columns are found that way.
    """
    texts = set(map(str, labels.dropna().unique()))
    whole = {to_key(part) for text in texts for part in text.split("+")}
    keys = find_gene_keys(texts) if 2 * len(texts) <= len(labels) else set()
    within = {name for name in columns if to_key(strip_id(name)) in keys and not _is_metadata(name)}
    outright = {name for name in columns if whole & {to_key(name), to_key(hyphenate(name))}}
    return outright | (within if len(within) > 1 else set())


def _is_metadata(name: str) -> bool:
    """Return whether a heading is a usual one for metadata or for the cells' names."""
    return bool(METADATA_HEADINGS.fullmatch(name) or CELL_NAMES.fullmatch(name))


def _guess_style(name: str) -> str:
    """Return the style of a gene's name: "ensembl", "human" (RPL5), "mouse" (Rpl5) or "other"."""
    if is_ensembl(name):
        return "ensembl"
    name = strip_id(name)
    if HUMAN_SYMBOL.fullmatch(name):
        return "human"
    return "mouse" if MOUSE_SYMBOL.fullmatch(name) or name.endswith("Rik") else "other"


def _has_values_of_a_gene(values: pd.Series, counts: bool) -> bool:
    """Return whether the values could be a gene's.

    None may be negative. All must be whole if the table holds `counts`, and else small enough for
    logs.
    """
    alike = (values % 1 == 0).all() if counts else values.max() <= LARGEST_LOG
    return bool(alike and values.min() >= 0)
