"""Read text, and small tables of names such as gene lists, in the ways that people save them."""

import bz2
import csv
import gzip
import lzma
import math
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

UNPACK: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
}
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
COMMENT_LINE = re.compile(r"\s*#+ ")
INLINE_COMMENT = re.compile(r"(^|\s)#(\s+\D|$)")  # and not "Module # 1"
# A cell that starts with #, and is not a spreadsheet's error value, such as #N/A or #REF!.
COMMENTED_OUT = re.compile(r"#(?!(N/A|NV|[A-Z\d/]+[!?])$)")
DELIMITERS = "\t;|, "  # the rarest in ordinary text first
JSON_OBJECT = re.compile(r'[\s[]*\{\s*"')
MAX_LIST_BYTES = 20_000_000
SAMPLED_LINES = 300  # from which a file's layout is told
NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
TextRows = list[list[str]]


def read_text(path: Path) -> str:
    """Return the file's text, whatever its encoding. It is unpacked if its ending says so."""
    content = path.read_bytes()
    try:
        content = UNPACK.get(path.suffix.lower(), bytes)(content)
    except (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError) as error:
        raise InputError(
            f"{path} is truncated, or not compressed as its ending says ({error}). "
            "Copy it again, or correct the ending."
        ) from error
    if content.isascii():
        return content.decode()
    from ftfy import guess_bytes  # slow to import, and absent where only Snakemake is installed

    text, _ = guess_bytes(content)
    return unicodedata.normalize("NFC", text.removeprefix("\ufeff"))


def read_rows(path: Path) -> TextRows:
    """Return the rows of a text file or of a workbook's first sheet, as `read_sheets` does.

    An empty file has none.
    """
    return next(iter(read_sheets(path).values()), [])


def read_sheets(path: Path) -> dict[str, TextRows]:
    """Return the rows of each visible sheet by its name. A text file is one sheet, named "".

    Empty rows and comments are left out, and so is a sheet that has nothing else.

    A comment is a row's only cell if that starts with "#". In a text file it is also a line that
    starts with "# ", or the rest of a line from a " # " on, if that would add cells to its row. Any
    other # is data, as in #N/A or in "Module #1".
    """
    if path.stat().st_size > MAX_LIST_BYTES:
        raise InputError(
            f"{path} is too large to be a list of names. Check the path, or keep only the columns "
            "with the names."
        )
    is_workbook = path.suffix.lower() in WORKBOOKS
    sheets = _read_workbook(path) if is_workbook else {"": _read_text_rows(path)}
    return {
        name: rows
        for name, sheet in sheets.items()
        if (rows := [row for row in map(_trim_cells, sheet) if any(row) and not _is_comment(row)])
    }


def find_delimiter(lines: list[str]) -> str:
    """Return the delimiter of a text file's lines.

    It is the first one under which they are a table of numbers, or else the one that splits the
    most lines. A space also occurs in ordinary text, so it counts only if it splits most lines and
    no other delimiter does.
    """

    def rate(delimiter: str) -> float:
        rows = split_lines(lines, delimiter)
        if count_table_columns(rows):
            return math.inf
        share = sum(len(row) > 1 for row in rows) / max(len(rows), 1)
        if delimiter == " ":
            return 0.5 if share > 0.5 else -1
        return share

    return max(DELIMITERS, key=rate)


def split_lines(lines: list[str], delimiter: str, strict: bool = False) -> TextRows:
    """Return each line's cells, without the spaces around them. `strict` refuses a stray quote."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    try:
        return [[cell.strip() for cell in row] for row in reader]
    except csv.Error:  # also for a cell of over 131,072 characters, as under a wrong delimiter
        if strict:
            raise
        return []


def count_table_columns(rows: TextRows) -> int:
    """Return the number of columns if the rows are a table of numbers, and otherwise 0.

    In such a table most rows have the same three or more cells, of which two or more are numbers.
    """
    widths = Counter(len(row) for row in rows if len(list(filter(NUMBER.fullmatch, row))) >= 2)
    return next((w for w, count in widths.items() if w >= 3 and 2 * count > len(rows) - 1 > 0), 0)


def is_plain_number(text: str) -> bool:
    """Return whether the text is a number as programs write it. "007" and "1,5" are names."""
    is_number = NUMBER.fullmatch(text) and not re.search(r"[,−]|^[-+]?0\d", text)
    return bool(is_number) and math.isfinite(float(text))


def filter_by_patterns(
    names: Collection[str], patterns: Iterable[str], ending: str = ""
) -> list[str]:
    """Return the names that match a pattern followed by `ending`, in the order of the patterns.

    Letter case is ignored. Callers list the likeliest heading of a column first.
    """
    rules = (re.compile(f"({pattern}){ending}", re.I) for pattern in patterns)
    return [name for rule in rules for name in names if rule.fullmatch(name)]


def _read_workbook(path: Path) -> dict[str, TextRows]:
    """Return the cells of each visible sheet as text, by the sheet's name."""
    try:  # the Snakefile reads panels, and must plan without the jobs' libraries
        from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum
    except ImportError as error:
        raise InputError(
            f"{path} is a workbook, which needs python-calamine. "
            "Install that beside Snakemake, or save the sheet as CSV."
        ) from error
    try:
        book = CalamineWorkbook.from_path(path)
        return {
            sheet.name: _read_cells(book.get_sheet_by_name(sheet.name))
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible
        }
    except CalamineError as error:
        raise InputError(
            f"{path} is no workbook ({error}). Save it again as .xlsx, or if it is plain text, "
            "give it the ending .txt."
        ) from error


def _read_cells(sheet: "CalamineSheet") -> TextRows:
    """Return a sheet's cells as text. A cell merged over several rows is in each of them."""
    rows = [[str(cell).removesuffix(".0") for cell in row] for row in sheet.to_python()]
    first_row, first_column = sheet.start or (0, 0)  # empty rows and columns are skipped
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        top, bottom, column = top - first_row, bottom - first_row, left - first_column
        if top >= 0 and column >= 0:
            for row in rows[top + 1 : bottom + 1]:
                row[column : column + 1] = rows[top][column : column + 1]
    return rows


def _read_text_rows(path: Path) -> TextRows:
    """Return the cells of a text file's lines, without its comment lines. JSON is refused."""
    lines = read_text(path).splitlines()
    lines = [line.strip(" ") for line in lines if not COMMENT_LINE.match(line)]
    if JSON_OBJECT.match("".join(lines)):
        raise InputError(
            f"{path} is JSON, which is not read. Use plain text, CSV, TSV or a workbook. "
            "From MSigDB, download the gene set as .gmt."
        )
    # The spaces in a comment must not pass for the delimiter.
    sample = [INLINE_COMMENT.split(line)[0].rstrip(" ") for line in lines[:SAMPLED_LINES]]
    try:
        rows = split_lines(lines, find_delimiter(sample), strict=True)
    except csv.Error as error:
        raise InputError(f"{path} has a stray quote ({error}). Remove it.") from error
    rows = [row for row in rows if any(row)]
    widths = [len(row) for row in rows if "#" not in "".join(row)]
    if len(widths) < len(rows) // 2:  # where most rows have a #, it is data
        return rows
    # A comment's own commas make its row wider than those without a #.
    width = max(widths, default=1)
    return [_cut_comment(row) if len(row) > width else row for row in rows]


def _cut_comment(row: list[str]) -> list[str]:
    """Return the cells up to where a comment starts, or all of them if the row has none."""
    if COMMENTED_OUT.match(row[0]):
        return []
    for i, cell in enumerate(row):
        if comment := INLINE_COMMENT.search(cell):
            return [*row[:i], cell[: comment.start()]]
    return row


def _trim_cells(row: list[str]) -> list[str]:
    """Return the cells without the spaces, quotes and invisible characters around them."""
    return [cell.strip().strip("\u200b\x1a'\"") for cell in row]


def _is_comment(row: list[str]) -> bool:
    """Return whether the row's only cell is the first, and is commented out with a #."""
    return COMMENTED_OUT.match(row[0]) is not None and not any(row[1:])
