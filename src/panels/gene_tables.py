"""Take the column with the most measured genes, and name every cell of it that was not taken.

Where the file has a second list of genes, or divides its rows into sets, nothing is guessed: the
refusal names the key of the panel that decides.
"""

import logging
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby, pairwise, zip_longest

from ..errors import InputError, listing
from ..files.text import COMMENTED_OUT, NUMBER, TextRows, filter_by_patterns
from ..screens.read.genes import Genes, is_ensembl, mostly_ensembl
from .gene_files import EVERY_SET, GeneFile, ask_for_key, choose_name

log = logging.getLogger(__name__)

GENE_HEADING = re.compile(r"((g[eè]ne?|symbol|ensembl|hgnc|id|name|feature|marker)s?[\W_]*)+", re.I)
NO_NAME = ("x", "V1", "values", "0")  # what R and pandas write above a column without a name
SET_HEADINGS = (  # the likeliest first
    r"(gs|(gene.?)?set|term|pathway|signature|module|program(me)?|list)s?(.?(name|label|#))?",
    r"(cluster|group|cell.?type)s?(.?(name|label|id|#))?",
)
SYMBOL = re.compile(r"[A-Za-z][A-Za-z\d.-]{1,19}")
MAX_HEADER_ROW = 50  # rows
MISSING = ("", "NA", "N/A", "NAN", "NULL", "NONE", "-")
AFTER_THE_GENE = re.compile(rf"(?<=\S)\s*#.*|,{NUMBER.pattern}$")  # a comment, or Enrichr's weight
NEVER_A_SET = re.compile(  # chromosomes, fractions and comments
    r"chr(om(osome)?)?(\d+|[XYM]|.*name)?|seqnames?|[-+]?\d*[.,e][-+e\d]+|#\D.*", re.I
)
# From a cell to the measured genes that it names, as their places in the screen.
GenesIn = Callable[[str], frozenset[int]]


@dataclass(frozen=True)
class TakenGenes:
    """`symbols` has the file's symbol, or "", for the id of each gene that was taken.

    `left_out` are the column's other entries, and `after_hash` the genes from rows that may have
    been meant as comments.
    """

    symbols: dict[str, str]
    left_out: list[str]
    after_hash: list[str]


@dataclass(frozen=True)
class ListColumn:
    """A column's place from 1, its heading, its cells, and the measured genes among those."""

    number: int
    heading: str
    cells: list[str]
    genes: frozenset[int]

    @property
    def name(self) -> str:
        """What the panel's keys call it."""
        return self.heading or str(self.number)

    @property
    def has_gene_heading(self) -> bool:
        return GENE_HEADING.fullmatch(self.heading) is not None

    @property
    def is_statistic(self) -> bool:
        """Whether it has only numbers below its first cell.

        Such a column is no list of genes, even if its heading is also a gene's name, as NES is.
        """
        below = list(filter(_is_filled, self.cells[1:]))
        return bool(below) and all(map(NUMBER.fullmatch, below))


def take_genes(file: GeneFile, genes: Genes, where: str) -> TakenGenes:
    """Return the genes of the file's only list, or of the one that its keys name."""
    genes_in = _make_gene_finder(file, genes)
    rows = _choose_sheet(file, genes, genes_in, where)
    if _has_lists_in_rows(rows, file, genes_in, where):
        rows = [list(cells) for cells in zip_longest(*rows, fillvalue="")]
    columns = _split_into_columns(rows, file, genes_in, where)
    best, *twins = _choose_columns(columns, file, genes_in, where)
    lent_symbols = _find_symbols(columns, best)
    symbols: dict[str, str] = {}
    left_out: dict[str, None] = {}
    after_hash = []
    has_plain_rows = not all(map(COMMENTED_OUT.match, columns[0].cells[1:]))
    for i in _choose_rows(columns, best, file, genes_in, where):
        cells = [c.cells[i] for c in (best, *twins) if _is_filled(c.cells[i])]
        cell = next((cell for cell in cells if len(genes_in(cell)) == 1), "".join(cells[:1]))
        for name in _split_cell(cell, genes) if cell and not COMMENTED_OUT.match(cell) else ():
            if len(genes_in(name)) != 1:
                left_out[name] = None
                continue
            symbols[genes.ids[genes.first(name)]] = lent_symbols.get(cell, "")
            if has_plain_rows and COMMENTED_OUT.match(columns[0].cells[i]):
                after_hash.append(name)
    if not symbols:
        raise _refuse_no_genes(left_out, genes, where)
    return TakenGenes(symbols, list(left_out), after_hash)


def _is_filled(cell: str) -> bool:
    """Return whether the cell is neither empty nor a word for a missing value, such as NA."""
    return cell.upper() not in MISSING


def _make_gene_finder(file: GeneFile, genes: Genes) -> GenesIn:
    """Return a function that gives the measured genes in a cell of this file.

    A whole number is more likely a rank than a gene's id, so it counts only if no text does.
    """

    @cache
    def genes_in(cell: str) -> frozenset[int]:
        return frozenset(place for name in _split_cell(cell, genes) for place in genes.find(name))

    def genes_in_text(cell: str) -> frozenset[int]:
        return frozenset() if NUMBER.fullmatch(cell) else genes_in(cell)

    cells = (cell for rows in file.sheets.values() for row in rows for cell in row)
    return genes_in_text if any(map(genes_in_text, cells)) else genes_in


def _split_cell(cell: str, genes: Genes) -> list[str]:
    """Return the names in a cell: its words if it is a list of genes, and else the whole cell.

    Words that are separated by commas or the like are a list if one of them is a measured gene.
    With only spaces between them they may be a sentence, so more must be measured genes: two if
    the cell is in capitals, and otherwise most of them.
    """
    cell = AFTER_THE_GENE.sub("", cell).strip("[]'\",;")
    words = [word.strip("'\"") for word in re.split(r"[\s,;/|]+", cell)]
    known = sum(not word.isdigit() and bool(genes.find(word)) for word in words)
    if len(re.findall(r"[,;/|]", cell)) >= len(words) - 1:
        needed = 1
    else:
        needed = 2 if cell.isupper() else len(words) // 2 + 1
    return words if len(words) > 1 and known >= needed and not genes.find(cell) else [cell]


def _refuse_no_genes(cells: Iterable[str], genes: Genes, where: str) -> InputError:
    """Return the error for a list without measured genes, which shows a few of its `cells`."""
    return InputError(
        f"{where} names no genes that this screen measures. It has {listing(cells, 6)}, and the "
        f"screen names its genes like {listing(genes.symbols, 3)}. Write them that way."
    )


def _choose_sheet(file: GeneFile, genes: Genes, genes_in: GenesIn, where: str) -> TextRows:
    """Return the only sheet that has measured genes, or of those the only one with the set."""
    cells = {name: [cell for row in rows for cell in row] for name, rows in file.sheets.items()}
    names = [name for name in cells if any(map(genes_in, cells[name]))]
    if not names:
        raise _refuse_no_genes(filter(None, next(iter(cells.values()))), genes, where)
    names = [name for name in names if file.set_name in cells[name]] or names
    return file.sheets[choose_name(None, names, "sheet", where)]


def _has_lists_in_rows(rows: TextRows, file: GeneFile, genes_in: GenesIn, where: str) -> bool:
    """Return whether the genes of a list stand side by side, and not below each other."""

    def count(cells: Iterable[str]) -> int:
        return len(set(filter(None, map(genes_in, cells))))

    with_genes = [row for row in rows if any(map(genes_in, row))]
    if len(with_genes) == 1:
        return count(with_genes[0]) > 1
    named = [
        row for row in with_genes if row[0] == (file.column or file.set_name) not in rows[0][1:]
    ]
    first_column_has_genes = count(row[0] for row in with_genes[1:]) > 0
    if len(named) == 1 and count(named[0][1:]) > 1:
        if named[0] is with_genes[0] and first_column_has_genes:
            if file.column:
                return False
            raise InputError(
                f"{where} has genes both beside and below {file.set_name!r}. For those below, "
                "name it with `column` in place of `set`. For those beside, save the file as .gmt."
            )
        return True
    if file.set_name or file.column or first_column_has_genes:
        return False
    longest_row = max(map(count, with_genes))
    return all(count(cells) < longest_row for cells in zip_longest(*with_genes, fillvalue=""))


def _find_first_gene_row(rows: TextRows, genes_in: GenesIn) -> int:
    """Return the number of the first row with a gene, other than a title right above a header."""
    for i, (row, below) in enumerate(pairwise([*rows, []])):
        is_title = sum(map(bool, row)) == 1 < sum(map(bool, below))
        has_header = any(map(GENE_HEADING.fullmatch, below)) and not any(map(genes_in, below))
        if any(map(genes_in, row)) and not (is_title and has_header):
            return i
    return 0


def _split_into_columns(
    rows: TextRows, file: GeneFile, genes_in: GenesIn, where: str
) -> list[ListColumn]:
    """Return the columns below the header, which lies at or above the first gene.

    A header is known by a key of the panel or by its usual words. Any other may be a mistyped gene,
    so it stays among the cells.
    """
    first = _find_first_gene_row(rows, genes_in)
    if first and {len(row) for row in rows[1:]} == {len(rows[0]) + 1} and len(rows[0]) > 1:
        rows = [["", *rows[0]], *rows[1:]]  # R's `write.table` has no heading for the row names
    columns = [list(cells) for cells in zip_longest(*rows, fillvalue="")]
    wanted = {name.lower() for name in (file.column, file.set_name) if name}

    def rate_as_header(i: int) -> tuple[bool, bool, int]:
        """Return whether a key names row i, whether it has usual headings, and its filled cells."""
        above_genes = [cells for cells in columns if any(map(genes_in, cells[i + 1 :]))]
        filled = min(sum(map(bool, rows[i])), 2)  # a title or a subheading has one cell
        is_named = any(
            c[i].lower() in wanted and c.count(c[i]) == 1
            for c in above_genes
            if filled > 1 or not any(map(GENE_HEADING.fullmatch, c[:i]))
        )
        is_usual = any(GENE_HEADING.fullmatch(c[i]) or c[i] in NO_NAME for c in above_genes)
        heads_sets = i < first and bool(filter_by_patterns(rows[i], SET_HEADINGS))
        is_from_pandas = i == 0 and columns[0][:2] == ["", "0"]
        return (
            is_named or file.set_column in rows[i],
            is_usual or heads_sets or is_from_pandas,
            filled,
        )

    top = max(range(min(first + 1, MAX_HEADER_ROW)), key=rate_as_header)
    start = top + 1 if any(rate_as_header(top)[:2]) else 0
    if titles := [cell for row in rows[: max(start - 1, 0)] for cell in row if cell]:
        log.info(
            "%s: these cells stand above the header, and were passed over: %s.",
            where,
            listing(map(repr, titles)),
        )
    return [
        ListColumn(
            number, cells[top], cells[start:], frozenset().union(*map(genes_in, cells[start:]))
        )
        for number, cells in enumerate(columns, 1)
    ]


def _choose_columns(
    columns: list[ListColumn], file: GeneFile, genes_in: GenesIn, where: str
) -> list[ListColumn]:
    """Return the column that the user named, or else the one with the most measured genes.

    The latter is followed by any columns with the same genes' ids or symbols. Raise if several
    columns hold different lists of genes, unless `set: "*"` asks for them all as one.
    """
    with_genes = [column for column in columns if column.genes]

    def name_of(column: ListColumn) -> str:
        """Return the column's name, or its number if another list has the same heading."""
        is_shared = any(c.name == column.name and c.genes != column.genes for c in with_genes)
        return str(column.number) if is_shared else column.name

    by_name = {name_of(column): column for column in reversed(with_genes)}
    if file.column:
        numbered = [c for c in with_genes if str(c.number) == file.column not in by_name]
        names = list(reversed(by_name))
        return numbered or [by_name[choose_name(file.column, names, "column", where)]]
    if named := [c for c in with_genes if name_of(c) == c.heading == file.set_name not in c.cells]:
        return named[:1]
    candidates = [c for c in with_genes if c.name != file.set_column and not c.is_statistic]
    candidates = candidates or with_genes
    if any(column.has_gene_heading for column in candidates):
        # R numbers repeated row names, which may turn one gene into another.
        candidates = [c for c in candidates if c.heading or c.number > 1 or mostly_ensembl(c.cells)]
    best = max(candidates, key=lambda column: (len(column.genes), column.has_gene_heading))

    def is_twin(other: ListColumn) -> bool:
        """Return whether one of the two has ids and one symbols, for the same genes in each row."""
        pairs = zip(map(genes_in, best.cells), map(genes_in, other.cells), strict=True)
        are_ids = [
            mostly_ensembl(c for c in cells if genes_in(c)) for cells in (best.cells, other.cells)
        ]
        return are_ids[0] != are_ids[1] and not any(a and b and not a & b for a, b in pairs)

    twins = list(filter(is_twin, candidates))
    lists = [column for column in candidates if column not in twins]
    if best.has_gene_heading:  # then another heading, such as "partner", is not that of a list
        lists = [column for column in lists if column.has_gene_heading or not column.heading]
    if any(column.genes != best.genes for column in lists):
        if file.set_name == EVERY_SET:
            rows = zip(*(column.cells for column in lists), strict=True)
            return [replace(best, cells=[";".join(filter(_is_filled, row)) for row in rows])]
        advice = (
            f" If they are all one list, give `set: '{EVERY_SET}'` instead. A column may also be "
            "named by its number, and a row with `set: FIRST_CELL`."
        )
        raise ask_for_key(file.set_name, list(map(name_of, lists)), "column", where, advice)
    if len(with_genes) > 1 + len(twins):
        log.info("%s: took the genes of the column %r.", where, best.name)
    return [best, *twins]


def _choose_rows(
    columns: list[ListColumn], best: ListColumn, file: GeneFile, genes_in: GenesIn, where: str
) -> list[int]:
    """Return the rows of the wanted set, or all of them if no column divides them into sets."""
    every_row = list(range(len(best.cells)))
    wanted = file.set_name
    if wanted in (EVERY_SET, best.heading):
        return every_row
    others = {column.name: column for column in columns if column is not best}
    headed = filter_by_patterns([n for n, c in others.items() if n not in c.cells], SET_HEADINGS)
    if file.set_column:
        headed = [choose_name(file.set_column, others, "set_column", where)]
        others = {name: others[name] for name in headed}
    sets = {
        name: _read_set_names(others[name], name in headed, best) for name in [*headed, *others]
    }
    rows = [i for i in every_row if genes_in(best.cells[i])]
    dividing = [
        name
        for name, values in sets.items()
        if len({values[i] for i in rows}) > 1
        and (name in headed or _looks_like_sets(others[name], [values[i] for i in rows], best))
    ]
    having = [name for name in dividing or sets if wanted in sets[name]]
    if len({tuple(value == wanted for value in sets[name]) for name in having}) > 1:
        raise ask_for_key(None, having, "set_column", where)
    if not (having or dividing):
        if wanted is not None:
            raise ask_for_key(wanted, [], "set", where)
        return every_row
    name = [*having, *dividing][0]
    advice = f" They are in the column {name!r}. To take all its rows, give `set: '{EVERY_SET}'`."
    # A header that was not recognised is still the first row, and names no set.
    has_header = best.cells[0] == best.heading and 0 not in rows and sets[name].count(name) == 1
    set_names = sets[name][1:] if has_header else sets[name]
    wanted = choose_name(wanted, dict.fromkeys(set_names), "set", where, advice)
    chosen = [i for i in every_row if sets[name][i] == wanted]
    if len(chosen) == 1 and (below := chosen[0] + 1) in rows and not sets[name][below]:
        raise InputError(
            f"{where} has {wanted!r} in only one row of the column {name!r}, and it is not clear "
            "whether the empty cells below belong to it. Write each row's set into that column."
        )
    return chosen


def _read_set_names(column: ListColumn, is_headed: bool, best: ListColumn) -> list[str]:
    """Return each row's set.

    A column to the left of the genes may name a set only in its first row, as an outline does.
    Unless it repeats a name from one row to the next, an empty cell then has the name above it.
    """
    names = [" ".join(cell.split()).removesuffix(".0") for cell in column.cells]
    may_name_sets = is_headed or (column.number == 1 and not column.genes)
    repeats = any(above == name != "" for above, name in pairwise(names))
    if may_name_sets and column.number < best.number and not repeats:
        for i in range(1, len(names)):
            names[i] = names[i] or names[i - 1]
    return names


def _looks_like_sets(column: ListColumn, values: list[str], best: ListColumn) -> bool:
    """Return whether a column of any heading groups the genes, in blocks or as the first column."""
    names = set(values)
    if "" in names or any(map(NEVER_A_SET.fullmatch, [column.heading, *names])):
        return False
    is_in_blocks = len(list(groupby(values))) == len(names)
    is_leading_text = column.number == 1 and not any(map(NUMBER.fullmatch, names))
    return 2 * len(names) <= len(best.genes) and (is_in_blocks or is_leading_text)


def _find_symbols(columns: list[ListColumn], best: ListColumn) -> dict[str, str]:
    """Return the symbols that stand beside Ensembl ids, which name genes that the data do not."""
    for column in (column for column in columns if column.has_gene_heading):
        symbols = {
            gene_id: symbol
            for gene_id, symbol in zip(best.cells, column.cells, strict=True)
            if is_ensembl(gene_id) and not is_ensembl(symbol)
            if SYMBOL.fullmatch(symbol) and _is_filled(symbol)
        }
        if 2 * len(set(symbols.values())) > len(symbols):
            return symbols
    return {}
