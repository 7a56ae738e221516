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

from charset_normalizer import from_bytes

from ..errors import InputError

UNPACK: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
}
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
COMMENT = re.compile(r"\s*#")
DELIMITERS = "\t;|,"  # the rarest in ordinary text first
LARGEST_FILE = 20_000_000


def read_text(path: Path) -> str:
    """The file's text, in whichever encoding it was saved, and unpacked if its ending says so."""
    content = path.read_bytes()
    try:
        content = UNPACK.get(path.suffix.lower(), bytes)(content)
    except (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError) as error:
        raise InputError(
            f"{path} is truncated, or not compressed as its ending says ({error}). "
            "Copy it again, or correct the ending."
        ) from error
    decoded = from_bytes(content).best()
    if decoded is None:
        raise InputError(f"{path} is not a text file. Check that its ending matches its format.")
    return unicodedata.normalize("NFC", str(decoded))


def read_rows(path: Path) -> list[list[str]]:
    """The non-empty rows, without comments. A workbook gives its first sheet that has any."""
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"{path} is too large to be a list of names. Check the path.")
    sheets = _workbook(path) if path.suffix.lower() in WORKBOOKS else [_delimited(path)]
    for sheet in sheets:
        if rows := [row for row in map(_without_comment, sheet) if any(row)]:
            return rows
    raise InputError(f"{path} names no genes. Write one gene on each line.")


def find_delimiter(
    lines: list[str], merit: Callable[[list[list[str]]], int], delimiters: str = DELIMITERS
) -> tuple[str, list[list[str]]]:
    """The first delimiter whose rows have the highest merit, and those rows."""

    def rows(delimiter: str) -> list[list[str]]:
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


def _workbook(path: Path) -> list[list[list[str]]]:
    try:  # the Snakefile reads panels, and must plan without the jobs' libraries
        from python_calamine import CalamineError, CalamineWorkbook
    except ImportError as error:
        raise InputError(
            f"{path} is a workbook, which needs python-calamine. "
            "Install that beside Snakemake, or save the sheet as CSV."
        ) from error
    try:
        book = CalamineWorkbook.from_path(path)
        sheets = [book.get_sheet_by_name(name).to_python() for name in book.sheet_names]
    except CalamineError as error:
        raise InputError(f"{path} is no workbook ({error}). Save it again.") from error
    return [[[str(cell).removesuffix(".0") for cell in row] for row in sheet] for sheet in sheets]


def _delimited(path: Path) -> list[list[str]]:
    lines = [line.strip(" ") for line in read_text(path).splitlines() if not COMMENT.match(line)]
    uncommented = [line.split("#")[0] for line in lines]
    delimiter, _ = find_delimiter(uncommented, lambda rows: sum(len(row) > 1 for row in rows))
    try:
        return list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise InputError(f"{path} has a stray quote ({error}). Remove it.") from error


def _without_comment(row: list[str]) -> list[str]:
    cells = []
    for cell in row:
        cells.append(cell.split("#")[0].strip().strip("\u200b\x1a'\""))
        if "#" in cell and cell.strip() != "#":
            break
    return cells
