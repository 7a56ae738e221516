"""Find the one row or column of a file's tables that names measured genes."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, dropwhile, zip_longest

from ..errors import InputError, listing
from ..files.text import Rows
from ..screens.read.genes import Genes, is_ensembl
from .gene_files import (
    GENE_HEADING,
    MEASUREMENT,
    WEIGHT,
    by_name,
    find_set,
    is_set_heading,
    which_set,
    within,
)
from .gene_names import DATE, resolve

log = logging.getLogger(__name__)

# The names of a set's genes, each with the symbol that the file gives it, or "".
Listed = dict[str, str]
# Words, a name such as MY_PATHWAY, or what R and pandas call a column that has no name.
TITLE = re.compile(r".*\s.*|.*\w{2}_(?!ENS)[a-z].*|(.*[\W_])?(panel|list|x|value)s?|V1|\d\d?", re.I)
SYMBOL = re.compile(r"[A-Za-z][\w.-]{1,19}")
USUAL_SYMBOL = re.compile(r"(?!NA$)[A-Z][A-Z\d-]+|[A-Za-z][A-Za-z\d-]*\d[A-Za-z]?")
MISSING = ("", "NA", "N/A", "NAN", "-")


def genes_in_tables(
    tables: Mapping[str, Rows], wanted: str | None, genes: Genes, origin: str
) -> dict[str, str]:
    """The ids of the only set, or of the `wanted` one, each with the file's symbol, if any."""
    label = wanted and wanted.rpartition(": ")[2]
    found = []
    for table, rows in tables.items():
        of_table = _sets(rows, label, genes, origin)
        for heading, listed in of_table:
            goes_by_table = table and len(of_table) == 1 and heading != label
            found.append((table if goes_by_table else within(table, heading), listed))
    sets = by_name(found)
    if not sets:
        cells = (cell for rows in tables.values() for row in rows for cell in row if cell)
        raise InputError(
            f"{origin} names no genes that this screen measures. It has {listing(cells, 6)}, and "
            f"the screen names its genes like {listing(genes.symbols, 3)}. Write them that way."
        )
    contents = {frozenset(genes.first(name) for name in listed) for listed in sets.values()}
    if wanted is None and len(contents) == 1:
        wanted = next(iter(sets))
    if (name := find_set(wanted, sets)) is None:
        raise which_set(wanted, sets, origin)
    listed = sets[name]
    return dict(zip(resolve(list(listed), genes, origin), listed.values(), strict=True))


def _sets(rows: Rows, label: str | None, genes: Genes, origin: str) -> list[tuple[str, Listed]]:
    """A table's sets with their names. A cell that reads `label` may be such a name."""
    if all(len(row) == 1 for row in rows):
        rows = [[word] for row in rows for word in _words(row[0], genes)]
    cells = sum(map(len, rows))
    rows = [_spread(row, genes) for row in rows]
    has_lists_in_cells = sum(map(len, rows)) > cells
    if not any(genes.find(cell) for row in rows for cell in row):
        return []
    hits = [row for row in rows if _count(row, genes)]
    runs = [row for row in hits if _count(row, genes) > 1]
    is_one_line = len(rows) == 1 and sum(_may_be_gene(cell, genes) for cell in rows[0]) > 1
    if hits and (2 * len(runs) > len(hits) or (runs and has_lists_in_cells) or is_one_line):
        named = [_named_run(row, label, genes, alone=len(hits) == 1) for row in hits]
        # The first cell of a header may name a column as well as a row.
        heads_a_column = len(hits) > 1 and rows[0] is hits[0] and label == rows[0][0]
        if all(named) or (any(named) and not heads_a_column and label in [r[0] for r in runs]):
            return [run for run in named if run]
        below = rows[rows.index(hits[0]) :]
        is_wrapped = len({len(row) for row in below}) > 1 and _count(hits[0], genes) > 2
        has_header = any(sum(map(bool, row)) > 1 for row in rows[: -len(below)])
        if len(hits) == 1 or (is_wrapped and not has_header and label is None):
            lists = (dropwhile(_is_index, row) for row in below if not _are_numbers(row[1:]))
            return [("", _listed(chain.from_iterable(lists)))]
    return _columns(rows, label, genes, origin)


def _named_run(
    row: list[str], label: str | None, genes: Genes, alone: bool
) -> tuple[str, Listed] | None:
    """The row as a set, if a name and perhaps a description stand before its genes."""
    name, *rest = dropwhile(lambda cell: not cell or _is_number(cell), row)
    members = list(dropwhile(lambda cell: not _may_be_gene(cell, genes), rest))
    is_described = len(members) < len(rest) and _count(members, genes) > 1
    if genes.find(name):
        is_name = is_described and not _is_number(rest[0]) and "" not in members[:2]
        if is_name and alone and not rest[0] and name != label:
            raise InputError(
                f"In a panel's file, {name!r} stands before an empty cell, so it may be a set's "
                f"name or a gene. Give `set: {name}`, or remove the empty cell."
            )
    elif alone:
        is_name = is_described or not (_may_be_gene(name, genes) or _count(name.split(), genes))
    else:
        is_name = True
    if not (is_name or name == label):
        return None
    return name, _listed(cell for cell in members if not _is_number(cell) or DATE.fullmatch(cell))


def _columns(rows: Rows, label: str | None, genes: Genes, origin: str) -> list[tuple[str, Listed]]:
    """One set, or one for each column if they name different genes."""
    columns = [list(cells) for cells in zip_longest(*rows, fillvalue="")]
    best = max(columns, key=lambda cells: _merit(cells, genes))
    start = _first_row(best, columns, genes)
    if start > 1:  # one heading is the usual case
        log.info("%s: passed over as headings: %s.", origin, listing(map(repr, best[:start])))
    of_genes = [cells for cells in columns if cells is best or _count(cells[start:], genes)]
    # R numbers repeated row names, which may turn one gene into another.
    headed = [cells for cells in of_genes if start and GENE_HEADING.fullmatch(cells[start - 1])]
    if headed and of_genes[0] is columns[0] and not columns[0][start - 1]:
        of_genes = of_genes[1:]
        best = max(of_genes, key=lambda cells: _merit(cells, genes))
    first = next(i for i in range(start, len(rows)) if any(genes.find(c[i]) for c in of_genes))
    # Columns of ids and symbols fill each other's gaps. Under other headings, a gap counts.
    contents = {frozenset(map(genes.first, cells[start:])) - {-1} for cells in of_genes}
    differ = start > 0 and not headed and len(contents) > 1
    if differ or any(_disagree(best[start:], other[start:], genes) for other in of_genes):
        # The row that names the sets, which may be named after genes.
        filled = (i for i in range(first + 1) if sum(bool(cells[i]) for cells in of_genes) > 1)
        top = start - 1 if start else next(filled, first)
        return [(cells[top], _listed(cells[top + 1 :])) for cells in of_genes]
    if label in best[start : first + 1]:
        start = best.index(label, start) + 1
    symbols = _symbols(columns, start)
    listed: Listed = {}
    for i in range(start, len(rows)):
        # Where the best column has a gap, another may name the gene.
        others = (cell for cell in rows[i] if _count([cell], genes))
        if name := next(others, "") if best[i].upper() in MISSING else best[i]:
            listed[name] = symbols[i]
    return [(best[start - 1] if start else "", listed)]


def _first_row(best: list[str], columns: Rows, genes: Genes) -> int:
    """Above the first known gene, only headings and titles are passed over: never a misspelling."""
    first = next(i for i, cell in enumerate(best) if _count([cell], genes) or i == len(best) - 1)
    if not _count(best, genes):  # the genes are named by numbers
        first = next(i for i, cell in enumerate(best) if genes.find(cell))
    numbers = [cells for cells in columns if cells is not best and _are_numbers(cells[first:])]

    if first == 0 and columns[0][:2] == ["", "0"]:  # the header that pandas writes
        return 1
    start = 0
    is_headed = False  # below a true header, a phrase is no title
    for i, cell in enumerate(best[:first]):
        if cell == MEASUREMENT or DATE.fullmatch(cell) or _count(cell.split()[:1], genes):
            continue
        above = [cells[i] for cells in numbers]
        heads_numbers = any(text.upper() not in MISSING and not _is_number(text) for text in above)
        beside = [cells for cells in columns if cells is not best and not genes.find(cells[i])]
        if GENE_HEADING.fullmatch(cell) or is_set_heading(cell):
            is_header = True
            is_headed |= " " not in cell
        elif TITLE.fullmatch(cell) and not is_headed:
            is_header = True
        elif not cell:
            is_header = heads_numbers or (i == 0 and len(beside) == len(columns) - 1)
        else:
            is_beside_an_index = i == 0 and "" in above and best is not columns[0]
            is_beside_a_set = not is_headed and any(_count(c[i + 1 :], genes) > 1 for c in beside)
            is_word = not USUAL_SYMBOL.fullmatch(cell)
            is_header = is_word and (heads_numbers or is_beside_an_index or is_beside_a_set)
        if is_header:
            start = i + 1
            is_headed |= heads_numbers
    return start


def _symbols(columns: Rows, start: int) -> list[str]:
    for cells in columns if start else ():
        heading = cells[start - 1]
        if re.search("symbol|name|^genes?$", heading, re.I) and not is_set_heading(heading):
            symbols = [c if SYMBOL.fullmatch(c) and not is_ensembl(c) else "" for c in cells]
            if 2 * len(set(symbols[start:]) - {""}) > sum(map(bool, symbols[start:])):
                return ["" if symbol.upper() in MISSING else symbol for symbol in symbols]
    return [""] * len(columns[0])


def _spread(row: list[str], genes: Genes) -> list[str]:
    """The row with one gene in each cell. What stands before a cell of several is about them."""
    cells: list[str] = []
    for words in (_words(cell, genes) for cell in row):
        cells += ["NA", *words] if len(cells) == 1 and len(words) > 1 else words
    return cells


def _words(cell: str, genes: Genes) -> list[str]:
    """Several genes in one cell become separate cells."""
    cell = WEIGHT.sub("", cell.strip("[]'\",;"))
    words = [word.strip("'\"") for word in re.split(r"[\s,;/|]+", cell)]
    known = sum(bool(_count([word], genes)) for word in words)
    return words if 2 * known > len(words) > 1 and not genes.find(cell) else [cell]


def _listed(names: Iterable[str]) -> Listed:
    return dict.fromkeys((name for name in names if name.upper() not in MISSING), "")


def _count(cells: Iterable[str], genes: Genes) -> int:
    """How many different genes they name. A whole number is more likely a rank than an id."""
    return len({genes.first(cell) for cell in cells if not cell.isdigit()} - {-1})


def _merit(cells: Sequence[str], genes: Genes) -> tuple[int, ...]:
    """The most genes, then the fewest other cells, then ids."""
    matches = [len(genes.find(cell)) for cell in set(cells) - {""}]
    ids = sum(map(is_ensembl, cells))
    return _count(cells, genes) > 0, any(matches), matches.count(1), -matches.count(0), ids


def _disagree(names: Sequence[str], others: Sequence[str], genes: Genes) -> bool:
    found = ((set(genes.find(a)), set(genes.find(b))) for a, b in zip(names, others, strict=True))
    return any(first and second and not first & second for first, second in found)


def _may_be_gene(cell: str, genes: Genes) -> bool:
    if _count([cell], genes) or DATE.fullmatch(cell):
        return True
    is_other = cell.upper() in MISSING or GENE_HEADING.fullmatch(cell) or TITLE.fullmatch(cell)
    return bool(SYMBOL.fullmatch(cell) and not is_other)


def _is_index(cell: str) -> bool:
    return cell.isdigit() and not DATE.fullmatch(cell)


def _is_number(cell: str) -> bool:
    return cell == MEASUREMENT or cell.isdigit()


def _are_numbers(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell.upper() not in MISSING]
    return bool(filled) and all(map(_is_number, filled))
