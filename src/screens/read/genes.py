"""Find genes by id or by symbol, in the various spellings that files have."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:  # most jobs import this module, and should not have to load pandas
    import pandas as pd

ENSEMBL = re.compile(r"(ENS[A-Z]*G\d{6,})(\.\d+)?", re.IGNORECASE)
SYMBOL_WITH_ID = re.compile(
    rf"(?P<before>.+?)[-_|: ]{ENSEMBL.pattern}|{ENSEMBL.pattern}[-_|: ](?P<after>[A-Za-z].*)"
)
R_PREFIX = re.compile(r"^X(?=\d+[A-Z])")
GUIDE_AFFIX = re.compile(r"^(sg|sh|g)(RNA)?(?=[A-Z0-9])|s?g\d+$")


def is_ensembl(name: str) -> bool:
    """Return whether the name is an Ensembl gene id, with or without a version."""
    return ENSEMBL.fullmatch(name) is not None


def mostly_ensembl(names: Iterable[object]) -> bool:
    """Return whether more than half of the names are Ensembl gene ids."""
    are_ids = [is_ensembl(str(name)) for name in names]
    return 2 * sum(are_ids) > len(are_ids)


def always_active(genes: "pd.DataFrame") -> "pd.Series":
    """Return a mask of the genes that are perturbed, and non-zero in every control cell.

    `genes` is a screen's table of measured genes.
    """
    return genes["perturbed"] & (genes["control_detected"] == 1)


def to_key(name: str) -> str:
    """Return the form of a gene's name under which its different spellings are equal.

    It is in upper case, lacks an Ensembl id's version, and undoes what R does to a heading: dots
    for hyphens, and an X before a leading digit.
    """
    versioned = ENSEMBL.fullmatch(name.strip())
    upper = (versioned[1] if versioned else name.strip()).upper()
    return R_PREFIX.sub("", upper).replace(".", "-")


def hyphenate(name: str) -> str:
    """Return the name with hyphens for dots, underscores and spaces: MT-CO1 for MT.CO1."""
    return re.sub(r"[._ ]", "-", name)


def strip_id(name: str) -> str:
    """Return the symbol in a name such as TBCE_ENSG00000285053, and any other name as it is."""
    joined = SYMBOL_WITH_ID.fullmatch(name)
    return (joined["before"] or joined["after"]) if joined else name


def find_gene_keys(labels: Collection[str]) -> set[str]:
    """Return every part of these labels that could be a gene's name, as `to_key` spells it.

    A label may be a gene, a guide such as sgRPL5_2, or a pair of those.
    """
    return set(_split_into_keys(frozenset(labels)))


@lru_cache(maxsize=1)  # opening one file asks for the same labels up to six times
def _split_into_keys(labels: frozenset[str]) -> set[str]:
    """Return the result of `find_gene_keys`, which the caller must not change."""
    words = set()
    for label in labels:
        words.add(label)
        for field in re.split(r"[^A-Za-z0-9.-]+", label):
            parts = re.split(r"[-.]", field)
            runs = {"-".join(parts[i : i + n]) for i in range(len(parts)) for n in (1, 2, 3)}
            words |= runs | {GUIDE_AFFIX.sub("", run) for run in runs}
    return {to_key(word) for word in words if not word.isdigit() or word in labels} - {""}


def _find_ids_in(name: str) -> list[str]:
    """Return the Ensembl gene ids that occur within a name."""
    return [match[0] for match in ENSEMBL.finditer(name)]


@dataclass(frozen=True)
class Genes:
    """The genes of a matrix, in the order of its columns.

    `ids` are unique, and are Ensembl's where known. `symbols` may repeat.
    """

    ids: tuple[str, ...]
    symbols: tuple[str, ...]

    @cached_property
    def _columns(self) -> dict[str, list[int]]:
        """The columns under each id and symbol, as `to_key` spells it."""
        columns = defaultdict(list)
        for column, names in enumerate(zip(self.ids, self.symbols, strict=True)):
            for name in {to_key(name) for name in (*names, *_find_ids_in(names[0]))}:
                columns[name].append(column)
        return dict(columns)

    def find(self, name: str) -> list[int]:
        """Return the numbers of the columns with this id or symbol, in ascending order.

        If some are spelt exactly so, only those are returned, and next those that differ only in
        case. A name such as TBCE_ENSG00000285053 is found by its id, unless its symbol is another
        gene's.
        """
        columns = self._columns.get(to_key(name), [])
        if not columns and strip_id(name) != name and len(ids := _find_ids_in(name)) == 1:
            by_id = self.find(ids[0])
            by_symbol = self.find(strip_id(name))
            is_pair = by_symbol and not {*by_id} & {*by_symbol}
            return [] if is_pair else by_id
        for spell in (str, str.upper):
            same = [c for c in columns if spell(name) in map(spell, (self.ids[c], self.symbols[c]))]
            if same:
                return same
        return columns

    def first(self, name: str) -> int:
        """Return the number of the first column with this id or symbol, or −1 if there is none."""
        return next(iter(self.find(name)), -1)

    def __iter__(self) -> Iterator["Gene"]:
        return map(Gene, self.ids, self.symbols)


class Gene(NamedTuple):
    """One gene, with its id (Ensembl's where known) and its symbol."""

    id: str
    symbol: str

    def columns(self, genes: Genes) -> list[int]:
        """Return the columns of this gene among another file's `genes`, by id or else by symbol.

        An id that is not Ensembl's may only be a row number, so it counts only where the symbol
        agrees.
        """
        columns = genes.find(self.id)
        if not ENSEMBL.search(self.id):
            names = set(map(to_key, [self.symbol] if self.id.isdigit() else [self.symbol, self.id]))
            columns = [column for column in columns if to_key(genes.symbols[column]) in names]
        if columns or self.symbol.isdigit():
            return columns
        return genes.find(self.symbol) or genes.find(self.symbol.replace("-", "_"))


def mask_genes(wanted: Iterable[Gene], genes: Genes) -> list[bool]:
    """Return for each of `genes` whether it is one of the `wanted` genes."""
    columns = {column for gene in wanted for column in gene.columns(genes)}
    return [column in columns for column in range(len(genes.ids))]
