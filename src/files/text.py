"""Text and small tables of names, read as people save them."""

import bz2
import csv
import gzip
import lzma
import re
import unicodedata
import zlib
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from ..errors import InputError

UNPACK: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
}
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
COMMENT = re.compile(r"\s*#+ ")
DELIMITERS = "\t;|,"  # the rarest in ordinary text first
JSON_OBJECT = re.compile(r'[\s[]*\{\s*"')
LARGEST_FILE = 20_000_000
NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?")
Rows = list[list[str]]


def read_text(path: Path) -> str:
    """The file's text, in whichever encoding it was saved, and unpacked if its ending says so."""
    from ftfy import guess_bytes  # the Snakefile loads this module with only Snakemake installed

    content = path.read_bytes()
    try:
        content = UNPACK.get(path.suffix.lower(), bytes)(content)
    except (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError) as error:
        raise InputError(
            f"{path} is truncated, or not compressed as its ending says ({error}). "
            "Copy it again, or correct the ending."
        ) from error
    text, _ = guess_bytes(content)
    return unicodedata.normalize("NFC", text.removeprefix("\ufeff"))


def read_rows(path: Path) -> Rows:
    """The rows of the first of `read_sheets`."""
    return next(iter(read_sheets(path).values()))


def read_sheets(path: Path) -> dict[str, Rows]:
    """Return the rows of each visible sheet by its name. A text file is one sheet, named "".

    Empty rows and comments are left out. A comment is a row that starts with "# ", or a lone cell
    that starts with "#". Any other # is data, as in a spreadsheet's #N/A or in "Module #1".
    """
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"{path} is too large to be a list of names. Check the path.")
    sheets = _workbook(path) if path.suffix.lower() in WORKBOOKS else {"": _delimited(path)}
    filled = {
        name: rows
        for name, sheet in sheets.items()
        if (rows := [row for row in map(_trim_cells, sheet) if any(row) and not _is_comment(row)])
    }
    if not filled:
        raise InputError(f"{path} names no genes. Write one gene on each line.")
    return filled


def find_delimiter(
    lines: list[str], merit: Callable[[Rows], int], delimiters: str = DELIMITERS
) -> tuple[str, Rows]:
    """The first delimiter whose rows have the highest merit, and those rows."""

    def rows(delimiter: str) -> Rows:
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        try:
            return [[cell.strip() for cell in row] for row in reader]
        except csv.Error:
            return []

    return max(((mark, rows(mark)) for mark in delimiters), key=lambda found: merit(found[1]))


def likeliest_first(names: Collection[str], patterns: Iterable[str], ending: str = "") -> list[str]:
    """The names that fit one of the patterns, in any letter case, in the order of the patterns."""
    rules = (re.compile(f"({pattern}){ending}", re.I) for pattern in patterns)
    return [name for rule in rules for name in names if rule.fullmatch(name)]


def _workbook(path: Path) -> dict[str, Rows]:
    try:  # the Snakefile reads panels, and must plan without the jobs' libraries
        from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum
    except ImportError as error:
        raise InputError(
            f"{path} is a workbook, which needs python-calamine. "
            "Install that beside Snakemake, or save the sheet as CSV."
        ) from error
    try:
        book = CalamineWorkbook.from_path(path)
        sheets = {
            sheet.name: book.get_sheet_by_name(sheet.name).to_python()
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible
        }
    except CalamineError as error:
        raise InputError(f"{path} is no workbook ({error}). Save it again.") from error
    return {
        name: [[str(cell).removesuffix(".0") for cell in row] for row in sheet]
        for name, sheet in sheets.items()
    }


def _delimited(path: Path) -> Rows:
    lines = [line.strip(" ") for line in read_text(path).splitlines() if not COMMENT.match(line)]
    if JSON_OBJECT.match("".join(lines)):
        raise InputError(
            f"{path} is JSON, which is not read. Use plain text, CSV, TSV or a workbook. "
            "From MSigDB, download the gene set as .gmt or .grp."
        )
    delimiter, rows = find_delimiter(lines, lambda rows: sum(len(row) > 1 for row in rows))
    if sum(map(_is_spaced, lines)) > max(sum(len(row) > 1 for row in rows), len(rows) / 2):
        delimiter = " "
    try:
        return list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise InputError(f"{path} has a stray quote ({error}). Remove it.") from error


def _is_spaced(line: str) -> bool:
    """Whether it looks like a row of R's `write.table`, which has spaces between its cells."""
    words = line.split(" ")
    return '" "' in line or (len(words) > 1 and any(map(NUMBER.fullmatch, words)))


def _trim_cells(row: list[str]) -> list[str]:
    return [cell.strip().strip("\u200b\x1a'\"") for cell in row]


def _is_comment(row: list[str]) -> bool:
    return row[0].startswith("#") and (COMMENT.match(row[0]) is not None or not any(row[1:]))
