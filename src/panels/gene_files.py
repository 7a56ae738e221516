"""The tables in a file of genes, as far as its layout tells them apart without a screen."""

import re
from collections.abc import Collection, Iterable
from itertools import groupby, zip_longest
from operator import itemgetter
from pathlib import Path
from typing import Any, TypeVar

from ..errors import InputError, listing
from ..files.text import NUMBER, Rows, likeliest_first, read_sheets, read_text

Item = TypeVar("Item")

GENE_HEADING = re.compile(
    r"(.*[\W_])?(g[eè]ne?|symbol|ensembl|hgnc|id|name|feature|target|marker|member)s?([\W_].*)?"
    r"|gene(symbol|name|id)s?",
    re.IGNORECASE,
)
# The likeliest first.
SET_HEADINGS = (
    r"(gs|(gene.?)?set|term|pathway|signature|module|program(me)?|list)s?(.?(name|label))?",
    r"(cluster|group|cell.?type)s?(.?(name|label|id))?",
    r"(gs|(gene.?)?set|term|pathway|module).?id",
)
ABOUT_THE_SET = re.compile(r"gs_.*|source_gene")  # msigdbr's
CHROMOSOME = re.compile(r"chr(om(osome)?)?(\d+|[XYM])?|seqnames?", re.IGNORECASE)
DIRECTION = re.compile(r"[-+]|(up|down)(.?regulated)?|pos(itive)?|neg(ative)?", re.IGNORECASE)
WEIGHT = re.compile(rf",{NUMBER.pattern}$")  # Enrichr's, as in RPL5,1.0
LOWEST_HEADER = 10  # rows
MEASUREMENT = "(a number)"


def read_sets(path: Path) -> dict[str, dict[str, Any]]:
    """By name, each set's definition, if the file's format says what is a name and what a gene."""
    endings = {ending.lower() for ending in path.suffixes[-2:]}
    if endings & {".gmt", ".gmx"}:
        return _gmt(path, by_column=".gmx" in endings)
    return _grp(path) if ".grp" in endings else {}


def read_tables(path: Path) -> dict[str, Rows]:
    """By name, the rows of each set of a long table, and else of each sheet."""
    sheets = read_sheets(path)
    tables = []
    for sheet, rows in sheets.items():
        for name, table in _by_set_column(_with_heading_for_row_names(rows)).items():
            full_name = within(sheet, name) if len(sheets) > 1 else name or sheet
            tables.append((full_name, [list(map(_unmeasured, row)) for row in table]))
    return by_name(tables)


def within(place: str, name: str) -> str:
    """The name of a set on one of several sheets, or in a column."""
    return ": ".join(filter(None, (place, name)))


def by_name(items: Iterable[tuple[str, Item]]) -> dict[str, Item]:
    """The items by their names, of which repeated ones are numbered."""
    named: dict[str, Item] = {}
    for name, item in items:
        named[f"{name} ({len(named) + 1})" if name in named else name] = item
    return named


def find_set(wanted: str | None, names: Collection[str]) -> str | None:
    """The one name that is meant. Its sheet may be left out, and its letter case may differ."""
    if wanted is None or wanted in names:
        return wanted
    fitting = [name for name in names if f": {name}".lower().endswith(f": {wanted}".lower())]
    return fitting[0] if len(fitting) == 1 else None


def which_set(wanted: str | None, names: Collection[str], origin: str) -> InputError:
    """The refusal of a file with several sets, or without the one that is wanted."""
    if not (names := [name for name in names if name]):
        return InputError(f"{origin} has no named sets. Remove `set: {wanted}`.")
    fault = "several sets of genes" if wanted is None else f"no set {wanted!r}, but these"
    return InputError(
        f"{origin} has {fault}: {listing(map(repr, names), 50)}. Name one, as in "
        f"`panels: {{mine: {{path: FILE, set: {names[0]!r}}}}}` with `panel: mine`. "
        "To take them all, write their genes in one column, and nothing else."
    )


def is_set_heading(cell: str) -> bool:
    """Whether a column with this heading names sets."""
    return bool(likeliest_first([cell], SET_HEADINGS))


def _gmt(path: Path, by_column: bool) -> dict[str, dict[str, Any]]:
    """Each line has a name, a description and the genes. A .gmx file has them in columns."""
    lines = [line for line in read_text(path).splitlines() if line.strip()[:1] not in ("", "#")]
    rows = [[cell.strip(' "') for cell in line.split("\t")] for line in lines]
    if by_column:
        rows = [list(cells) for cells in zip_longest(*rows, fillvalue="") if any(cells)]
    sets = by_name((row[0], _gmt_set(*row)) for row in rows)
    if not any(definition["genes"] for definition in sets.values()):
        raise InputError(
            f"{path} names no genes. A set has a name, a description and then its genes, "
            "with tabs between them."
        )
    return sets


def _gmt_set(name: str, description: str = "", *cells: str) -> dict[str, Any]:
    """The description is kept only where it may be a gene that the set would otherwise lack."""
    genes = [WEIGHT.sub("", cell) for cell in cells if cell]
    description = WEIGHT.sub("", description)
    is_known = description.upper() in map(str.upper, ["na", name, *genes])
    if re.fullmatch(r"[\w.-]+", description) and not is_known:
        return {"genes": genes, "description": description}
    return {"genes": genes}


def _grp(path: Path) -> dict[str, dict[str, Any]]:
    """MSigDB writes the set's name, a comment, and the genes. Other .grp files are plain lists."""
    lines = [line.strip() for line in read_text(path).splitlines() if line.strip()]
    if len(lines) < 3 or lines[0][0] == "#" or lines[1][0] not in "#>":
        return {}
    name, comment, *rest = lines
    if re.fullmatch(r"[A-Z][A-Z\d-]+", name) and not re.match(r">|.*https?:", comment):
        raise InputError(
            f"{path} starts with {name!r}, which may be the set's name or its first gene. "
            "Put # before a name, or remove the comment after a gene."
        )
    return {name: {"genes": [gene for line in rest if (gene := line.split("#")[0].strip())]}}


def _with_heading_for_row_names(rows: Rows) -> Rows:
    """R's `write.table` gives them none, so that its header is one cell short."""
    header, *body = rows
    is_short = {len(row) for row in body} == {len(header) + 1} and all(row[-1] for row in body)
    are_headings = 2 * sum(map(str.isupper, header)) < len(header)
    if len(header) == 1:
        are_headings = bool(re.fullmatch(r"[a-z]\D*(2FC)?", header[0]))
    if is_short and are_headings and not any(map(NUMBER.fullmatch, header)):
        return [["", *header], *body]
    return rows


def _by_set_column(rows: Rows) -> dict[str, Rows]:
    """A long table's rows for each set, without the column that names it."""
    width = max(map(len, rows))
    wide = [row + [""] * (width - len(row)) for row in rows]
    top = next((i for i, row in enumerate(wide) if sum(map(bool, row)) > 1), len(wide))
    top = next((i for i, row in enumerate(wide[:LOWEST_HEADER]) if _heads_sets(row)), top)
    if len(wide) - top < 2:
        return {"": rows}
    first = wide[top]
    are_words = all(map(str.islower, first)) and set(first).isdisjoint(wide[top + 1])
    has_header = not first[0] or are_words or any(map(GENE_HEADING.fullmatch, first))
    header = first if has_header else [""] * width
    body = wide[top + has_header :]
    column = _set_column(header, body)
    dropped = {column}
    heading = ""
    is_one_set = column is None or len({row[column] for row in body}) == 1
    if is_one_set and (blocks := _block_column(header, body)) is not None:
        column = blocks
        dropped.add(column)
        heading = header[column]  # it may name no sets after all, so a refusal is to show it
    if column is None:
        return {"": rows}
    names = [row[column] for row in body]
    filled = [name for name in names if name]
    are_merged_cells = len(set(filled)) == len(filled)
    tables: dict[str, Rows] = {}
    name = "(none)"
    for row in body:
        name = row[column].removesuffix(".0") or (name if are_merged_cells else "(none)")
        table = tables.setdefault(within(heading, name), [header] if has_header else [])
        table.append(row)
    kept = [i for i in range(width) if i not in dropped and not ABOUT_THE_SET.fullmatch(header[i])]
    return {name: [[row[i] for i in kept] for row in table] for name, table in tables.items()}


def _heads_sets(row: list[str]) -> bool:
    others = [cell for cell in row if not is_set_heading(cell)]
    return len(others) < len(row) and any(map(GENE_HEADING.fullmatch, others))


def _set_column(header: list[str], body: Rows) -> int | None:
    """The column that is headed as one of sets, or else the first of text if its values repeat."""
    columns = [set(cells) - {""} for cells in zip(*body, strict=True)]
    texts = [i for i, values in enumerate(columns) if not all(map(NUMBER.fullmatch, values))]
    of_genes = [i for i in texts if not header[i] or GENE_HEADING.fullmatch(header[i])]
    for heading in likeliest_first(header, SET_HEADINGS):
        column = header.index(heading)
        if columns[column] and set(of_genes) - {column}:
            return column
    if len(texts) < 2:
        return None
    column, *later = texts
    names = columns[column]
    are_genes = GENE_HEADING.fullmatch(header[column]) and header[column].lower() != "name"
    if are_genes or any(map(CHROMOSOME.fullmatch, names)) or all(map(DIRECTION.fullmatch, names)):
        return None
    repeats = all(row[column] for row in body) and 2 * len(names) <= len(body)
    return column if repeats and any(len(columns[i]) > len(names) for i in later) else None


def _block_column(header: list[str], body: Rows) -> int | None:
    """The first column whose values cut the rows into unbroken blocks of several genes."""
    columns = list(zip(*body, strict=True))
    texts = [i for i, cells in enumerate(columns) if not all(map(NUMBER.fullmatch, cells))]
    of_genes = [i for i in texts if re.search("gene|symbol", header[i], re.I)] or texts
    for column, cells in enumerate(columns):
        names = [name for name, _ in groupby(cells)]
        is_unbroken = len(names) == len(set(names)) and all(names)
        is_measured = MEASUREMENT in map(_unmeasured, names)
        if (
            not is_unbroken
            or is_measured
            or any(map(CHROMOSOME.fullmatch, [header[column], *names]))
        ):
            continue
        blocks = [list(rows) for _, rows in groupby(body, itemgetter(column))]
        several = sum(any(len({row[i] for row in rows}) > 1 for i in of_genes) for rows in blocks)
        if several > 1 and 2 * several >= len(blocks):
            return column
    return None


def _unmeasured(cell: str) -> str:
    """A fraction names no gene, so a change of it is to rerun nothing."""
    cell = re.sub(r"^(\d+)\.0$", r"\1", cell)
    return MEASUREMENT if NUMBER.fullmatch(cell) and not cell.isdigit() else cell
