"""Take the column with the most measured genes, and name every cell of it that was not taken.

Where the file has a second list of genes, or divides its rows into sets, nothing is guessed: the
refusal names the key of the panel that decides.
"""

import logging
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, groupby, pairwise, zip_longest

from ..errors import InputError, listing
from ..files.text import COMMENTED_OUT, NUMBER, TextRows
from ..screens.read.genes import Genes, is_ensembl, mostly_ensembl
from .gene_files import GeneFile, ask_for_key, choose_name

log = logging.getLogger(__name__)

ALL = "*"  # as `set` it takes every row, and as `column` every column that has genes
GENE_HEADING = re.compile(r"((g[eè]ne?|symbol|ensembl|hgnc|id|name|feature|marker)s?[\W_]*)+", re.I)
NO_NAME = ("x", "V1", "values", "0")  # what R and pandas write above a column without a name
SET_HEADING = re.compile(
    r"(gs|(gene.?)?set|term|pathway|signature|module|program(me)?|list)s?"
    r"(.?(name|label|colou?r|#)s?)?"
    r"|((seurat.)?cluster|leiden|louvain|group|cell.?type)s?(.?(name|label|id|#))?",
    re.I,
)
# Chromosomes, fractions and comments.
NEVER_A_SET = re.compile(r"chr(om.*|\d+|[XYM]|.name)?|seqnames?|[-+\d]*[.,e][-+e\d]+|#\D.*", re.I)
SYMBOL = re.compile(r"[A-Za-z][A-Za-z\d.-]{1,19}")
MISSING = ("", "NA", "N/A", "NAN", "NULL", "NONE", "-")
AFTER_THE_GENE = re.compile(rf"(?<=\S)\s*#.*|,{NUMBER.pattern}$")  # a comment, or Enrichr's weight
LABEL = re.compile(r"^.*([:=]\s|\bc\()\s*")  # as in "T cells: CD3D", or in R's c(CD3D
GenesIn = Callable[[str], frozenset[str]]  # from a cell to the ids of the measured genes in it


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
class Column:
    """A column's place from 1, its cells below the header, and the measured genes among those.

    Its `name` is its heading, or its number if it has no heading of its own.
    """

    number: int
    name: str
    cells: list[str]
    genes: frozenset[str]


def take_genes(file: GeneFile, genes: Genes, where: str) -> TakenGenes:
    """Return the genes of the file's only list, or of the one that its keys name."""
    genes_in = _make_gene_finder(file, genes)
    sheets = [name for name, rows in file.sheets.items() if any(map(genes_in, chain(*rows)))]
    if not sheets:
        raise _refuse_no_genes(chain(*next(iter(file.sheets.values()))), genes, where)
    rows = file.sheets[choose_name(None, sheets, "sheet", where)]
    if file.column in (None, ALL):
        _require_separate_labels(rows, genes_in, where)
    rows = _turn_list_in_row(rows, file.set_name, genes_in, where)
    columns = _split_into_columns(rows, file, genes_in, where)
    if not any(column.genes for column in columns):  # the only genes were headings
        raise _refuse_no_genes(columns[0].cells, genes, where)
    headings = [c.name for c in columns if c.genes and c.name not in (str(c.number), *c.cells)]
    if not file.column and file.set_name in headings:  # a set may be a whole column
        file = replace(file, column=file.set_name, set_name=None)
    lists = _choose_columns(columns, file, genes_in, where)
    chosen = _choose_rows(columns, lists[0], file, genes_in, where)
    entries = [(i, name) for i in chosen for c in lists for name in _split_cell(c.cells[i], genes)]
    beside = _find_symbols(columns, lists[0])
    symbols = {gene: beside.get(name, "") for _, name in entries for gene in genes_in(name)}
    left_out = list(dict.fromkeys(name for _, name in entries if not genes_in(name)))
    if not symbols:
        raise _refuse_no_genes(left_out, genes, where)
    # Where every row starts with #, as ranks may, none was meant as a comment.
    has_hash = list(map(COMMENTED_OUT.match, columns[0].cells))
    after_hash = [name for i, name in entries if has_hash[i] and genes_in(name)]
    return TakenGenes(symbols, left_out, [] if all(has_hash[1:]) else after_hash)


def _make_gene_finder(file: GeneFile, genes: Genes) -> GenesIn:
    """Return a function that gives the measured genes in a cell, without ambiguous names.

    A whole number is more likely a rank than a gene's id, so it counts only if no text does.
    """

    @cache
    def genes_in(cell: str) -> frozenset[str]:
        found = map(genes.find, _split_cell(cell, genes))
        return frozenset(genes.ids[places[0]] for places in found if len(places) == 1)

    def genes_in_text(cell: str) -> frozenset[str]:
        return frozenset() if NUMBER.fullmatch(cell) else genes_in(cell)

    cells = (cell for rows in file.sheets.values() for row in rows for cell in row)
    return genes_in_text if any(map(genes_in_text, cells)) else genes_in


def _split_cell(cell: str, genes: Genes) -> list[str]:
    """Return the names in a cell: its words if it is a list of genes, and else the whole cell.

    Words that are separated by commas or the like are a list if one of them is a measured gene.
    With only spaces between them they may be a title. Then most must be measured genes, or two if
    the cell is in capitals, and no other may be in lower case. A missing value has no names, and
    neither has a comment.
    """
    if cell.upper() in MISSING or COMMENTED_OUT.match(cell):
        return []
    cell = AFTER_THE_GENE.sub("", cell).strip("[]'\",;")
    words = [word.strip("'\"") for word in re.split(r"[\s,;/|]+", cell)]
    others = [word for word in words if word.isdigit() or not genes.find(word)]
    known = len(words) - len(others)
    if len(re.findall(r"[,;/|]", cell)) >= len(words) - 1:
        is_list = known > 0
    else:
        has_enough = known > (1 if cell.isupper() else len(others))
        is_list = has_enough and not any(map(str.islower, others))
    return words if is_list and not genes.find(cell) else [cell]


def _refuse_no_genes(cells: Iterable[str], genes: Genes, where: str) -> InputError:
    """Return the error for a list without measured genes, which shows a few of its `cells`."""
    return InputError(
        f"{where} names no genes that this screen measures. It has {listing(cells, 6)}, and the "
        f"screen names its genes like {listing(genes.symbols, 3)}. Check their spelling."
    )


def _require_separate_labels(rows: TextRows, genes_in: GenesIn, where: str) -> None:
    """Raise if a row's first gene shares its cell with a label, since that gene would be lost."""
    for first, *rest in rows:
        if genes_in(LABEL.sub("", first)) > genes_in(first) and any(map(genes_in, rest)):
            raise InputError(
                f"{where} has a gene joined to other text in {first!r}. Write each list's name "
                "and genes with only commas between them, or name the `column` of genes."
            )


def _turn_list_in_row(rows: TextRows, name: str | None, genes_in: GenesIn, where: str) -> TextRows:
    """Return as a column the only row with genes, or the only one that starts with a set's name.

    Unless that row has several genes side by side, return the rows as they are.
    """
    filled = [row for row in rows if any(map(genes_in, row))]
    is_heading = name in rows[0][1:]
    named = [row for row in filled if len(filled) == 1 or (row[0] == name and not is_heading)]
    side_by_side = {genes_in(cell) for row in named for cell in row if cell != name}
    if len(named) != 1 or sum(map(bool, side_by_side)) < 2:
        return rows
    if named[0] is filled[0] and any(genes_in(row[0]) for row in filled[1:]):
        raise InputError(
            f"{where} has genes both beside and below {name!r}. For those below, "
            "name it with `column` in place of `set`. For those beside, save the file as .gmt."
        )
    return [[cell] for cell in named[0]]


def _split_into_columns(
    rows: TextRows, file: GeneFile, genes_in: GenesIn, where: str
) -> list[Column]:
    """Return the columns below the header, which is known by its usual words or by a key.

    Any other header may be a mistyped gene, so it stays among the cells.
    """
    rows = [[" ".join(cell.split()).removesuffix(".0") for cell in row] for row in rows]
    first = next(i for i, row in enumerate(rows) if any(map(genes_in, row)))
    if first and {len(row) for row in rows[1:]} == {len(rows[0]) + 1} and len(rows[0]) > 1:
        rows = [["", *rows[0]], *rows[1:]]  # R's `write.table` has no heading for the row names
    table = [list(cells) for cells in zip_longest(*rows, fillvalue="")]
    lists = [cells for cells in table if any(map(genes_in, cells))]
    words = {word.lower() for word in (file.column, file.set_name, *NO_NAME) if word}

    def is_header(i: int) -> bool:
        return (
            any(GENE_HEADING.fullmatch(cells[i]) for cells in lists)
            or any(cells[i].lower() in words and cells.count(cells[i]) == 1 for cells in lists)
            or (i < first and any(map(SET_HEADING.fullmatch, rows[i])))
            or (i == 0 and table[0][:2] == ["", "0"])  # above the row numbers of pandas
        )

    is_wide = [sum(map(bool, row)) > 1 for row in rows]
    may_be_title = is_wide[first : first + 2] == [False, True]
    top = max(range(first + 1 + may_be_title), key=lambda i: (is_header(i), is_wide[i]))
    start = top + 1 if is_header(top) else 0
    if start and (titles := [repr(cell) for cell in chain(*rows[:top]) if cell]):
        log.info("%s: passed over what stands above the header: %s.", where, listing(titles))
    columns = []
    for number, cells in enumerate(table, 1):
        name = cells[top] if cells[top] and rows[top].count(cells[top]) == 1 else str(number)
        measured = frozenset().union(*map(genes_in, cells[start:]))
        columns.append(Column(number, name, cells[start:], measured))
    return columns


def _choose_columns(
    columns: list[Column], file: GeneFile, genes_in: GenesIn, where: str
) -> list[Column]:
    """Return the columns that a key names, or else the one with the most measured genes.

    Raise if another column has different genes. The exception is a column of ids beside one of
    symbols, or the reverse, whose genes are all in the chosen column.
    """
    lists = [column for column in columns if column.genes]
    lists = [column for column in lists if column.name != file.set_column] or lists
    by_name = {column.name: column for column in lists}
    numbered = [column for column in lists if file.column in (ALL, str(column.number))]
    if numbered and file.column not in by_name:
        return numbered
    if file.column:
        return [by_name[choose_name(file.column, by_name, "column", where)]]
    best = max(lists, key=lambda c: (len(c.genes), bool(GENE_HEADING.fullmatch(c.name))))
    has_ids = {c.name: mostly_ensembl(filter(None, c.cells)) for c in lists}
    if GENE_HEADING.fullmatch(best.name):  # then R's row names, or a "partner", are no second list
        unheaded = [c for c in lists if c.name.isdigit() and (c.number > 1 or has_ids[c.name])]
        lists = [c for c in lists if GENE_HEADING.fullmatch(c.name) or c in unheaded]
    lists = [c for c in lists if has_ids[c.name] == has_ids[best.name] or c.genes - best.genes]
    if all(column.genes == best.genes for column in lists):
        if len(by_name) > 1:
            log.info("%s: took the genes of the column %r.", where, best.name)
        return [best]
    advice = f" If they are all one list, give `column: '{ALL}'`."
    has_named_rows = not columns[0].genes and any(genes_in(column.name) for column in lists)
    if has_named_rows and file.set_name not in columns[0].cells:
        raise ask_for_key(file.set_name, dict.fromkeys(columns[0].cells), "set", where, advice)
    advice += " If there is no header, give a column's number, or a row's first cell as `set`."
    raise ask_for_key(None, [column.name for column in lists], "column", where, advice)


def _choose_rows(
    columns: list[Column], best: Column, file: GeneFile, genes_in: GenesIn, where: str
) -> list[int]:
    """Return the rows of the wanted set, or all of them if no column divides them into sets."""
    rows = [i for i, cell in enumerate(best.cells) if genes_in(cell)]
    others = [column for column in columns if column is not best]
    others.sort(key=lambda column: not SET_HEADING.fullmatch(column.name))
    sets = {column.name: _read_set_names(column, best) for column in others}
    dividing = [c.name for c in others if _holds_sets(c, [sets[c.name][i] for i in rows], best)]
    if file.set_column:
        dividing = [choose_name(file.set_column, sets, "set_column", where)]
    if file.set_name == ALL or not (file.set_name or dividing):
        return list(range(len(best.cells)))
    having = [name for name in dividing or sets if file.set_name in sets[name]]
    if len(having) > 1:
        raise ask_for_key(None, having, "set_column", where)
    if not (having or dividing):
        raise ask_for_key(file.set_name, [], "set", where)
    name = [*having, *dividing][0]
    advice = f" They are in the column {name!r}; for another column, give `set_column`."
    advice += f" To take all rows, give `set: '{ALL}'`."
    known = sets[name] if having else [sets[name][i] for i in rows]
    wanted = choose_name(file.set_name, dict.fromkeys(known), "set", where, advice)
    following = {below for above, below in pairwise(sets[name]) if above == wanted}
    if "" in following and wanted not in following:
        raise InputError(
            f"{where} has empty cells below {wanted!r} in the column {name!r}, which may or may "
            "not belong to that set. Write each row's set into that column."
        )
    return [i for i, value in enumerate(sets[name]) if value == wanted]


def _read_set_names(column: Column, best: Column) -> list[str]:
    """Return each row's set.

    A column to the left of the genes may name a set only in its first row, as an outline does.
    Unless it repeats a name from one row to the next, an empty cell then has the name above it.
    """
    may_name_sets = SET_HEADING.fullmatch(column.name) or (column.number == 1 and not column.genes)
    repeats = any(above == name != "" for above, name in pairwise(column.cells))
    names = list(column.cells)
    if may_name_sets and column.number < best.number and not repeats:
        for i in range(1, len(names)):
            names[i] = names[i] or names[i - 1]
    return names


def _holds_sets(column: Column, values: list[str], best: Column) -> bool:
    """Return whether a column groups the genes: by its heading, in blocks, or as the first."""
    names = set(values)
    if SET_HEADING.fullmatch(column.name) and column.name not in column.cells:
        return len(names) > 1
    if "" in names or any(map(NEVER_A_SET.fullmatch, [column.name, *names])):
        return False
    is_in_blocks = len(list(groupby(values))) == len(names)
    is_leading_text = column.number == 1 and not any(map(NUMBER.fullmatch, names))
    return 1 < len(names) <= len(best.genes) / 2 and (is_in_blocks or is_leading_text)


def _find_symbols(columns: list[Column], best: Column) -> dict[str, str]:
    """Return the symbol beside each Ensembl id, which names that gene if the data have only ids."""
    for column in (column for column in columns if GENE_HEADING.fullmatch(column.name)):
        symbols = {
            gene_id: symbol
            for gene_id, symbol in zip(best.cells, column.cells, strict=True)
            if is_ensembl(gene_id) and not is_ensembl(symbol)
            if SYMBOL.fullmatch(symbol) and symbol.upper() not in MISSING
        }
        if 2 * len(set(symbols.values())) > len(symbols):
            return symbols
    return {}
