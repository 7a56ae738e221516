"""Symbols for Ensembl ids that a file does not explain itself, from the table in `resources/`."""

from functools import cache
from typing import TYPE_CHECKING

from ...files.paths import SYMBOL_TABLE
from .genes import ENSEMBL

if TYPE_CHECKING:
    import pandas as pd


@cache
def read_known_symbols() -> dict[str, str]:
    """Return the symbol of each Ensembl id that robid knows without a screen."""
    _, *rows = SYMBOL_TABLE.read_text("utf-8").splitlines()
    return dict(map(str.split, rows))


def spell_out_ids(label: str) -> str:
    """Return the label with each Ensembl id in it replaced by its symbol, where that is known."""
    return ENSEMBL.sub(lambda gene: read_known_symbols().get(gene[0], gene[0]), label)


def add_perturbation_symbols(table: "pd.DataFrame") -> "pd.DataFrame":
    """Return the table with a column `perturbation_symbol`, if that differs from `perturbation`."""
    symbols = table["perturbation"].map(spell_out_ids)
    if list(symbols) == list(table["perturbation"]):
        return table
    return table.assign(perturbation_symbol=symbols)
