"""Take the column with the most measured genes, and name every cell of it that was not taken.

Where the file has a second list of genes, or divides its rows into sets, nothing is guessed: the
refusal names the key of the panel that decides. `take_genes` shows the steps. A sheet is split into
columns, and cut down first to the rows of one set and then to one column.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate, chain, compress, groupby, pairwise, takewhile, zip_longest

from ..errors import InputError, listing
from ..files.text import COMMENTED_OUT, NUMBER, TextRows
from ..screens.read.genes import ENSEMBL, Genes, is_ensembl, mostly_ensembl
from .gene_files import GeneFile, Keys, choose_name

ALL = "*"  # as `set` it takes every row, and as `column` every column that has genes
GENE_WORD = r"(g[eè]ne?|symbol|ensembl|hgnc|id|name|feature|marker)s?"
GENE_HEADING = re.compile(rf"(?!IDS$|Ids$)(?i:{GENE_WORD}[\W_]*)+")  # IDS is a gene
SET_WORD = r"gs|set|term|pathway|signature|module|program(me)?|list|cluster|leiden|group|cell.?type"
SET_HEADING = re.compile(rf"(?i)(gene.?|seurat.)?({SET_WORD})s?(.?(name|label|colou?r|#)s?)?")
# Chromosomes, comments and empty cells.
NEVER_A_SET = re.compile(r"(?i)chr(om.*|\d+|[XYM]|.name)?|seqnames?|#\D.*|")
SYMBOL = re.compile(rf"(?!{ENSEMBL.pattern})[A-Za-z][A-Za-z\d.-]{{1,19}}")
MISSING = re.compile(r"(?i)^(NA|N/A|NaN|null|none|-)$")
NO_HEADING = ("x", "V1", "values", "0")  # what R and pandas write above a column without a name
AFTER_THE_GENE = re.compile(rf"(?<=\S)\s*#.*|,{NUMBER.pattern}$")  # a comment, or Enrichr's weight
LABEL = re.compile(r"^.*([:=]\s|\bc\()\s*")  # as in "T cells: CD3D", or in R's c(CD3D
GenesIn = Callable[[Iterable[str]], set[int]]  # from cells to the places of their measured genes


@dataclass(frozen=True)
class Column:
    """A column's place from 1, its cells below the header, and the measured genes among those.

    Its `name` is its heading. Without a heading of its own, it has a name such as "column 2".
    """

    number: int
    name: str
    cells: list[str]
    genes: set[int]


def take_genes(file: GeneFile, genes: Genes, where: str) -> tuple[dict[str, str], list[str]]:
    """Return the genes of the file's only list, or of the one that its keys name.

    The first result has the file's symbol, or "", for the id of each gene that was taken. The
    second has the list's other entries.
    """
    genes_in = _make_gene_finder(genes)
    sheets = [name for name, rows in file.sheets.items() if genes_in(chain(*rows))]
    rows = file.sheets[choose_name(None, sheets or [*file.sheets][:1], "sheet", where)]
    keys = dict(file.keys)
    if not keys.keys() & {"column", "set_column"} and _is_heading(keys.get("set"), rows, genes_in):
        keys["column"] = keys.pop("set")
    columns = _split_into_columns(rows, keys.get("column", ""), genes_in)
    columns = _keep_set(columns, keys, genes_in, where)
    lists = _choose_columns(columns, keys.get("column", ""), genes_in, where)
    names = dict.fromkeys(chain(*(_split_cell(cell, genes) for cell in chain(*_to_rows(lists)))))
    beside = _find_symbols(columns, lists[0])
    taken = {name: beside.get(name, "") for name in names if len(genes.find(name)) == 1}
    if not taken:
        shown = listing(names or rows[0], 6)
        raise InputError(
            f"{where} names no genes that this screen measures. It has {shown}, and "
            f"the screen names its genes like {listing(genes.symbols, 3)}. Check their spelling."
        )
    left_out = [name for name in names if name not in taken]
    return {genes.ids[genes.first(name)]: symbol for name, symbol in taken.items()}, left_out


def _make_gene_finder(genes: Genes) -> GenesIn:
    """Return a function that finds the measured genes in cells, without the ambiguous names.

    It also finds a gene after a label. Such a gene is not taken, but must not be overlooked.
    """

    @cache
    def find_in_cell(cell: str) -> list[int]:
        found = map(genes.find, _split_cell(LABEL.sub("", cell), genes))
        return [places[0] for places in found if len(places) == 1]

    return lambda cells: set(chain.from_iterable(map(find_in_cell, cells)))


def _split_cell(cell: str, genes: Genes) -> list[str]:
    """Return the names in a cell: its words if it is a list of genes, and else the whole cell.

    A list has a measured gene, and no other word in lower case. Words with only a space between
    them may be a title, so they need two genes. A comment has no names.
    """
    cell = "" if COMMENTED_OUT.match(cell) else AFTER_THE_GENE.sub("", cell).strip("[]'\",;")
    words = re.findall(r"[^\s,;/|'\"]+", cell)
    others = [word for word in words if not genes.find(word)]
    needed = 2 if re.search(r"[^,;] ", cell) else 1
    is_list = len(words) - len(others) >= needed and not any(map(str.islower, others))
    return words if not cell or (is_list and not genes.find(cell)) else [cell]


def _to_rows(columns: list[Column]) -> Iterable[tuple[str, ...]]:
    """Return the cells of these columns row by row."""
    return zip(*(column.cells for column in columns), strict=True)


def _is_heading(name: str | None, rows: TextRows, genes_in: GenesIn) -> bool:
    """Return whether a name is in only one cell, with no measured gene above it or beside it."""
    above = takewhile(lambda row: not genes_in(cell for cell in row if cell != name), rows)
    return any(name in row for row in above) and sum(cell == name for cell in chain(*rows)) == 1


def _split_into_columns(rows: TextRows, heading: str, genes_in: GenesIn) -> list[Column]:
    """Return the columns below the header, which is known by its usual words or by a `heading`.

    Any other header may be a mistyped gene, so it names the columns but stays among their cells.
    Of several possible headers, the first with more than one cell is taken; the others are titles.
    """
    rows = [[MISSING.sub("", " ".join(c.split())).removesuffix(".0") for c in row] for row in rows]
    # NES is a gene, and also the heading of GSEA's score.
    first = next((i for i, row in enumerate(rows) if genes_in({*row} - {"NES"})), 0)
    if first and {len(row) for row in rows[1:]} == {len(rows[0]) + 1} and len(rows[0]) > 1:
        rows[0].insert(0, "")  # R's `write.table` has no heading for the row names
    table = [list(cells) for cells in zip_longest(*rows, fillvalue="")]
    # The top cells of the columns with genes. The first gene may be a title, so look below it too.
    tops = [(i, c) for cells in table if genes_in(cells) for i, c in enumerate(cells[: first + 2])]
    headers = [i for i, c in tops if GENE_HEADING.fullmatch(c) or (i < first and c in NO_HEADING)]
    headers += [i for i, cell in tops if heading and cell.lower() == heading.lower()]
    headers += [i for i in range(first) if any(map(SET_HEADING.fullmatch, rows[i]))]
    headers = [0] if table[0][:2] == ["", "0"] else sorted(headers)  # pandas numbers its rows
    top = max(headers or range(first + 1), key=lambda i: sum(map(bool, rows[i])) > 1)
    unique = {name for name, count in Counter(rows[top]).items() if name and count == 1}
    names = [c[top] if c[top] in unique else f"column {i}" for i, c in enumerate(table, 1)]
    table = [cells[top + 1 :] for cells in table] if headers else table
    return [Column(i + 1, names[i], cells, genes_in(cells)) for i, cells in enumerate(table)]


def _keep_set(columns: list[Column], keys: Keys, genes_in: GenesIn, where: str) -> list[Column]:
    """Return the columns with only the rows of the wanted set, and without the column of sets.

    If no set is wanted and no column divides the rows into sets, they are returned as they are.
    """
    wanted, set_column = keys.get("set"), keys.get("set_column", "")
    has_genes = [bool(genes_in(row)) for row in _to_rows(columns)]
    best = max(columns, key=lambda column: len(column.genes))
    dividing = [c for c in columns if c is not best and _holds_sets(c, has_genes, len(best.genes))]
    dividing.sort(key=lambda column: not SET_HEADING.fullmatch(column.name))
    if wanted == ALL or not (wanted or set_column or dividing) or not best.genes:
        return columns
    # A set's name may stand in any column without genes, unless it could be a row's number.
    is_text = not str(wanted).isdigit()
    possible = [c for c in columns if SET_HEADING.fullmatch(c.name) or (is_text and not c.genes)]
    possible = [c for c in dividing or possible if wanted in c.cells] or dividing[:1]
    if not (possible or set_column) or len(columns) == 1:
        raise InputError(
            f"{where} has no column of sets with {wanted!r}. Name that column with `set_column`. "
            "If this is a heading, give it as `column`. If there is only one list, remove `set`."
        )
    sets = _find_column(set_column, columns if set_column else possible, "set_column", where)
    advice = f" They are in the column {sets.name!r}; for another column, give `set_column`."
    names = sets.cells if wanted in sets.cells else sets.cells[has_genes.index(True) :]
    wanted = choose_name(wanted, names, "set", where, f"{advice} For all rows, give `set: '*'`.")
    if {below for above, below in pairwise(sets.cells) if above == wanted} == {""}:
        raise InputError(f"{where} has no set in the row below {wanted!r}. Write each row's set.")
    in_set = [cell == wanted for cell in sets.cells]
    return [replace(c, cells=list(compress(c.cells, in_set))) for c in columns if c is not sets]


def _holds_sets(column: Column, has_genes: list[bool], size: int) -> bool:
    """Return whether a column divides a list of `size` genes into sets.

    Its heading may say so. Otherwise its values must have two genes each on average, and stand in
    unbroken blocks or in the first column. An empty cell may mean the set above, as in an outline.
    """
    values = list(compress(column.cells, has_genes))
    is_headed = SET_HEADING.fullmatch(column.name) and column.name not in values
    if is_headed or (column.number == 1 and not column.genes):
        filled: Iterable[str] = accumulate(column.cells, lambda above, cell: cell or above)
        values = list(compress(filled, has_genes))
    if is_headed:
        return len(set(values)) > 1
    is_first_text = column.number == 1 and not any(map(NUMBER.fullmatch, values))
    is_grouping = is_first_text or len(list(groupby(values))) == len(set(values))
    texts = {column.name, *values}
    has_fraction = any(not n.lstrip("+-−").isdigit() for n in filter(NUMBER.fullmatch, texts))
    is_excluded = has_fraction or any(map(NEVER_A_SET.fullmatch, texts))
    return is_grouping and 1 < len(set(values)) <= size / 2 and not is_excluded


def _choose_columns(columns: list[Column], key: str, genes_in: GenesIn, where: str) -> list[Column]:
    """Return the column that the `key` names, or else the only list of genes.

    That is the column with the most genes, if the others at most repeat its gene in each row, as
    ids beside symbols do. A single row with a gene in each cell is a list too. Then, as for the key
    "*", all columns of text are returned, so that no entry goes unnamed.
    """
    lists = [column for column in columns if column.genes] or columns[:1]
    best = max(lists, key=lambda c: (len(c.genes), bool(GENE_HEADING.fullmatch(c.name))))
    texts = [c for c in columns if c is best or not all(map(NUMBER.fullmatch, c.cells))]
    advice = " If they are all one list, give `column: '*'`."
    if key:
        return texts if key == ALL else [_find_column(key, columns, "column", where, advice)]
    if GENE_HEADING.fullmatch(best.name):  # then a "partner", or R's row names, is no second list
        lists = [c for c in lists if GENE_HEADING.match(c.name) or c.name.startswith("column ")]
        lists = [c for c in lists if c.name != "column 1" or mostly_ensembl(c.cells)]
    genes_by_row = list(map(genes_in, _to_rows(lists)))
    is_only_list = genes_by_row == [genes_in([cell]) for cell in best.cells]
    is_one_row = sum(map(bool, genes_by_row)) == 1 and len(genes_in(best.cells)) <= 1
    if is_one_row and (len(genes_by_row) == 1 or not is_only_list):
        return texts
    if is_only_list:
        return [best]
    # There are several lists. If the first row has genes and is no header, the rows are the lists.
    if not columns[0].genes and genes_in(c.name for c in lists if c.name in c.cells):
        choose_name(None, columns[0].cells, "set", where, advice)  # raises if they have two names
    return [_find_column("", [best, *lists], "column", where, advice)]


def _find_column(name: str, among: list[Column], key: str, where: str, advice: str = "") -> Column:
    """Return the column with this heading or else this number. Without a name, the only one."""
    known = {str(c.number): c for c in among if str(c.number) == name} | {c.name: c for c in among}
    return known[choose_name(name or None, known, key, where, advice)]


def _find_symbols(columns: list[Column], ids: Column) -> dict[str, str]:
    """Return the symbol beside each Ensembl id, which names that gene if the data have only ids."""
    for column in (column for column in columns if GENE_HEADING.fullmatch(column.name)):
        found = {a: b for a, b in _to_rows([ids, column]) if is_ensembl(a) and SYMBOL.fullmatch(b)}
        if 2 * len(set(found.values())) > len(found):
            return found
    return {}
