"""Match the names that a user wrote with the genes of a screen."""

import difflib
import re
from collections.abc import Sequence

from ..errors import InputError, listing
from ..screens.read.genes import Genes, is_ensembl, to_key

MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec|mär|mrz|okt|dez)\.?"
DATE = re.compile(
    rf"\d{{1,2}}[-./ ]+{MONTH}([-./ ]+\d+)?|{MONTH}[-./ ]+\d+"
    r"|\d{1,4}[-./]\d\d?[-./]\d{1,4}( .*)?|[34]\d{4}",
    re.IGNORECASE,
)
MAX_EXPLAINED_NAMES = 12


def find_gene_ids(names: Sequence[str], genes: Genes, where: str) -> list[str]:
    """Return the gene id of each name, or raise one error that explains all those without one.

    `where` says for that message where the names come from, such as "The panel 'mine'".
    """
    wrong = [name for name in dict.fromkeys(names) if len(genes.find(name)) != 1]
    if wrong:
        lines = [f"\n  {_explain_unusable(name, genes)}" for name in wrong[:MAX_EXPLAINED_NAMES]]
        if rest := wrong[MAX_EXPLAINED_NAMES:]:
            lines.append(f"\n  and {len(rest)} more.")
        raise InputError(
            f"{where} has genes that cannot be used:{''.join(lines)}\n"
            f"Correct or remove them. This screen names its genes like {listing(genes.symbols, 3)}."
        )
    return [genes.ids[genes.first(name)] for name in names]


def describe_left_out(names: Sequence[str], genes: Genes, where: str) -> str:
    """Return a warning that names these entries of a list, which are no usable genes.

    A few each get their reason and their close matches. Of many, as in a published set on a small
    screen, only the ambiguous names and the dates get a reason, and the rest are listed.
    """
    explained = names
    if len(names) > MAX_EXPLAINED_NAMES:
        explained = [name for name in names if genes.find(name) or DATE.fullmatch(name)]
    reasons = [_explain_unusable(name, genes) for name in explained]
    if unmeasured := [name for name in names if name not in explained]:
        reasons.append(f"These are not measured: {listing(unmeasured, 500)}.")
    entries = "1 entry was" if len(names) == 1 else f"{len(names):,} entries were"
    return f"{where}: {entries} left out. {' '.join(reasons)}"


def _explain_unusable(name: str, genes: Genes) -> str:
    """Return a sentence on why the name is no single measured gene, with any close matches."""
    if columns := genes.find(name):
        return f"{name!r} is ambiguous; write one of {listing(genes.ids[c] for c in columns)}."
    if DATE.fullmatch(name):
        return (
            f"{name!r} looks like a gene that a spreadsheet turned into a date, as happens to "
            "SEPT2 or MARCH5. Format the column as text and retype it, or use its Ensembl id."
        )
    spelt = {to_key(known): known for known in (genes.ids if is_ensembl(name) else genes.symbols)}
    close = [spelt[match] for match in difflib.get_close_matches(to_key(name), spelt)]
    return f"{name!r} is not measured" + (f"; close matches: {listing(close)}." if close else ".")
