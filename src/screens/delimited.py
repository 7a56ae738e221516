"""Read a CSV or TSV table of cells as people and spreadsheets save it."""

import csv
import io
import re
from collections import Counter
from itertools import islice
from pathlib import Path

import pandas as pd

from ..errors import InputError
from ..text import read_text

SNIFFED_LINES = 300
COMMA_NUMBER = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")
THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")


def read_delimited(path: Path) -> pd.DataFrame:
    """The table under its header. Repeated names stay, and an unnamed column is called ""."""
    lines = [
        line
        for line in io.StringIO(read_text(path), newline=None)
        if line.strip(' \t\n,;|"\x1a') and not line.startswith("#")
    ]
    delimiter, rows, width = _sniff(lines[:SNIFFED_LINES])
    # A title has few cells, even where a spreadsheet padded it with delimiters.
    start = next(i for i, row in enumerate(rows) if 2 * sum(map(bool, row)) >= _filled(rows) + 1)
    header = rows[start]
    if len(header) == width - 1:  # R leaves out the row names' heading; a final delimiter adds one
        header = [*header, ""] if all(not row[-1] for row in rows[start + 1 :]) else ["", *header]
    try:
        table = pd.read_csv(
            io.StringIO("".join(lines[start + 1 :])),
            sep=delimiter,
            header=None,
            names=range(len(header)),
            index_col=False if len(header) >= width else None,
            decimal=_decimal_mark(rows[start + 1 :]),
            skipinitialspace=True,
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
            float_precision="round_trip",
        )
    except (pd.errors.ParserError, pd.errors.EmptyDataError) as error:
        raise InputError(
            f"Its rows do not fit its header ({str(error).strip()}). "
            "Save it with one header row and the same number of columns in every row."
        ) from error
    if len(header) < width:
        raise InputError(
            f"Its header has {len(header)} columns but its rows have {width}. If the numbers have "
            "decimal commas, save it with semicolons or tabs between the columns."
        )
    return table.set_axis(header, axis=1)


def _sniff(lines: list[str]) -> tuple[str, list[list[str]], int]:
    """The first delimiter that cuts most lines into the same three or more cells."""
    for delimiter in "\t;|, ":
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [[cell.strip() for cell in row] for row in islice(reader, SNIFFED_LINES)]
        except csv.Error:
            continue
        for width, count in Counter(map(len, rows)).most_common(1):
            if width >= 3 and 2 * count > len(rows) > 1:
                return delimiter, rows, width
    raise InputError(
        "It is not a table of cells. That needs a header row, then one row for each cell, "
        "with a column for each gene and a column of perturbation labels."
    )


def _filled(rows: list[list[str]]) -> int:
    return max(sum(map(bool, row)) for row in rows)


def _decimal_mark(rows: list[list[str]]) -> str:
    with_comma = [cell for row in rows for cell in row if COMMA_NUMBER.fullmatch(cell)]
    if with_comma and all(THOUSANDS.fullmatch(cell) for cell in with_comma):
        raise InputError(
            f"The number {with_comma[0]!r} may have a decimal comma or a thousands separator. "
            "Save the table with decimal points and without thousands separators."
        )
    return "," if with_comma else "."
