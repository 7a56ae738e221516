"""The measured genes, by id and by symbol."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from ..errors import InputError
from ..text import listing

ENSEMBL = re.compile(r"(ENS[A-Z]*G\d{6,})(\.\d+)?", re.IGNORECASE)
ID_COLUMNS = ("ensembl_id", "gene_id", "gene_ids", "ensembl", "ensembl_gene_id", "feature_id")
SYMBOL_COLUMNS = (
    "symbol",
    "gene_name",
    "gene_symbol",
    "gene_symbols",
    "gene_names",
    "feature_name",
)


def is_ensembl(name: str) -> bool:
    return ENSEMBL.fullmatch(name) is not None


def mostly_ensembl(names: Iterable[object]) -> bool:
    found = [is_ensembl(str(name)) for name in names]
    return 2 * sum(found) > len(found)


def always_active(genes: pd.DataFrame) -> pd.Series:
    """In a screen's table of genes, the perturbed ones that are non-zero in every control cell."""
    return genes["perturbed"] & (genes["control_detected"] == 1)


def key(name: str) -> str:
    """A name without its letter case, and an Ensembl id without its version."""
    versioned = ENSEMBL.fullmatch(name.strip())
    return (versioned[1] if versioned else name.strip()).upper()


@dataclass(frozen=True)
class Genes:
    """Unique ids, which are Ensembl's where known, and symbols, which may repeat."""

    ids: tuple[str, ...]
    symbols: tuple[str, ...]

    @classmethod
    def from_var(cls, var: pd.DataFrame) -> "Genes":
        index = [str(name).strip() for name in var.index]
        columns = {str(name).lower(): var[name].astype(object) for name in var.columns}
        ids = symbols = index
        if mostly_ensembl(index):
            named = next((columns[name] for name in SYMBOL_COLUMNS if name in columns), index)
            symbols = [
                s if isinstance(s, str) and s else i for s, i in zip(named, index, strict=True)
            ]
        else:
            for name in ID_COLUMNS:
                if name in columns and mostly_ensembl(columns[name]):
                    pairs = zip(columns[name], index, strict=True)
                    ids = [i if is_ensembl(str(i)) else symbol for i, symbol in pairs]
                    break
        repeated = pd.Index(ids)[pd.Index(ids).duplicated()].unique()
        if len(repeated):
            raise InputError(
                f"These genes have more than one column: {listing(repeated)}. "
                "Remove or rename the duplicates, or add unique Ensembl ids as var['gene_id']."
            )
        return cls(tuple(ids), tuple(symbols))

    @cached_property
    def _columns(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for column, names in enumerate(zip(self.ids, self.symbols, strict=True)):
            for name in {key(name) for name in names}:
                found[name].append(column)
        return dict(found)

    def find(self, name: str) -> list[int]:
        """The columns with this id or symbol, in file order. An exact spelling goes first."""
        found = self._columns.get(key(name), [])
        return [c for c in found if name in (self.ids[c], self.symbols[c])] or found

    def first(self, name: str) -> int:
        """The first column with this name, or −1."""
        return next(iter(self.find(name)), -1)
