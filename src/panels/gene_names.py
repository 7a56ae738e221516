"""Match the names that a user wrote with the genes of a screen."""

import difflib
import logging
import re
from collections.abc import Sequence
from itertools import zip_longest

from ..errors import InputError, listing
from ..screens.read.genes import Genes, is_ensembl, key

log = logging.getLogger(__name__)

MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec|mär|mrz|okt|dez)\.?"
DATE = re.compile(
    rf"\d{{1,2}}[-./ ]+{MONTH}([-./ ]+\d+)?|{MONTH}[-./ ]+\d+"
    r"|\d{1,4}[-./]\d\d?[-./]\d{1,4}( .*)?|[34]\d{4}",
    re.IGNORECASE,
)
HEADING = re.compile(
    r"(.*[\W_])?(g[eè]ne?|symbol|ensembl|hgnc|id|name|feature|target|panel|list|x)s?([\W_].*)?"
    r"|gene(symbol|name|id)s?|.*\s.*",
    re.IGNORECASE,
)
SYMBOL = re.compile(r"[A-Za-z][\w.-]{1,19}")


def genes_in_rows(rows: Sequence[Sequence[str]], genes: Genes, origin: str) -> dict[str, str]:
    """The ids named in a file's rows, each with the symbol that the file gives it, if any."""
    rows = [_split_words(row, genes) for row in rows]
    columns = [list(cells) for cells in zip_longest(*rows, fillvalue="")]
    best = max(columns, key=lambda cells: (_known(cells, genes), sum(map(is_ensembl, cells))))
    first = next((i for i, cell in enumerate(best) if genes.find(cell)), len(best))
    # Above the first known gene, only headings and titles are passed over: never a misspelling.
    start = max((i + 1 for i in range(first) if _is_heading(best[i], genes)), default=0)
    if start > 1:  # one heading is the usual case
        log.info("%s: passed over as headings: %s.", origin, listing(map(repr, best[:start])))
    header = rows[start - 1] if start else []
    body = rows[start:]
    if _is_a_run_of_names(body, genes):
        names = [cell for row in body for cell in row if cell]
        return dict.fromkeys(resolve(names, genes, origin), "")

    best = best[start:]
    columns = [cells[start:] for cells in columns]
    for other in columns:
        if any(_disagree(a, b, genes) for a, b in zip(best, other, strict=True)):
            raise InputError(
                f"{origin} names different genes in two columns ({listing(best, 3)} and "
                f"{listing(other, 3)}). Keep one column of genes."
            )
    # Where the best column has a gap, another column of the row may name the gene.
    names = [
        name or next(filter(genes.find, row), "") for name, row in zip(best, body, strict=True)
    ]
    symbols = _symbol_column(header, columns)
    named = [(name, symbol) for name, symbol in zip(names, symbols, strict=True) if name]
    ids = resolve([name for name, _ in named], genes, origin)
    return dict(zip(ids, (symbol for _, symbol in named), strict=True))


def resolve(names: Sequence[str], genes: Genes, origin: str) -> list[str]:
    """The id of each name. One error explains all the names that have none."""
    wrong = [name for name in dict.fromkeys(names) if len(genes.find(name)) != 1]
    if wrong:
        lines = [f"\n  {_explain(name, genes)}" for name in wrong[:12]]
        more = f"\n  and {len(wrong) - 12} more." if len(wrong) > 12 else ""
        raise InputError(
            f"{origin} has genes that cannot be used:{''.join(lines)}{more}\n"
            f"Correct or remove them. This screen names its genes like {listing(genes.symbols, 3)}."
        )
    return [genes.ids[genes.first(name)] for name in names]


def _explain(name: str, genes: Genes) -> str:
    if columns := genes.find(name):
        return f"{name!r} is ambiguous; write one of {listing(genes.ids[c] for c in columns)}."
    if DATE.fullmatch(name):
        return (
            f"{name!r} looks like a gene that a spreadsheet turned into a date, as happens to "
            "SEPT2 or MARCH5. Format the column as text and retype it, or use its Ensembl id."
        )
    spelt = {key(known): known for known in (genes.ids if is_ensembl(name) else genes.symbols)}
    close = [spelt[match] for match in difflib.get_close_matches(key(name), spelt)]
    return f"{name!r} is not measured" + (f"; close matches: {listing(close)}." if close else ".")


def _split_words(row: Sequence[str], genes: Genes) -> list[str]:
    """Genes with only spaces between them become separate cells."""
    words = row[0].split() if len(row) == 1 else []
    return words if 2 * _known(words, genes) > len(words) > 1 else list(row)


def _is_heading(cell: str, genes: Genes) -> bool:
    return bool(
        HEADING.fullmatch(cell) and not (DATE.fullmatch(cell) or genes.find(cell.split()[0]))
    )


def _is_a_run_of_names(body: Sequence[Sequence[str]], genes: Genes) -> bool:
    """Whether the genes run along the rows, as in `A, B, C`, rather than down a column."""
    if len(body) == 1:
        return True
    return any(len({genes.first(cell) for cell in row} - {-1}) > 2 for row in body)


def _known(cells: Sequence[str], genes: Genes) -> int:
    return sum(len(genes.find(cell)) == 1 for cell in cells)


def _disagree(name: str, other_name: str, genes: Genes) -> bool:
    first, second = set(genes.find(name)), set(genes.find(other_name))
    return bool(first and second and not first & second)


def _symbol_column(header: Sequence[str], columns: list[list[str]]) -> list[str]:
    for heading, cells in zip(header, columns, strict=False):
        if re.search("symbol|name|^genes?$", heading, re.IGNORECASE):
            return [c if SYMBOL.fullmatch(c) and not is_ensembl(c) else "" for c in cells]
    return [""] * max(map(len, columns))
