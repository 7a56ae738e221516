"""Read a CSV or TSV table of cells as people and spreadsheets save it."""

import io
import re
import warnings
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import pandas as pd

from ...errors import InputError
from ...files.text import (
    NUMBER,
    SAMPLED_LINES,
    count_table_columns,
    find_delimiter,
    read_text,
    split_lines,
)
from .gene_columns import CELL_NAMES

COMMENT_LINE = re.compile(r"#(?![,;\t|])")  # a lone # may head the column of row numbers
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def read_delimited(path: Path) -> tuple[pd.DataFrame, dict[str, pd.Series]]:
    """Return the table below the file's header, and the text of numeric columns that name cells.

    The text keeps a name such as 001 as it was written. Repeated headings stay, and a column
    without a heading is called "".
    """
    lines = [
        line
        for line in io.StringIO(read_text(path), newline=None)
        if line.strip(' \t\n,;|"\x1a') and not COMMENT_LINE.match(line)
    ]
    delimiter = find_delimiter(lines[:SAMPLED_LINES])
    rows = split_lines(lines[:SAMPLED_LINES], delimiter)
    width = count_table_columns(rows)
    if not width:
        raise InputError(
            "It is not a table of cells. Give one with a header row and then one row for each "
            "cell, with a column for each gene and a column of perturbation labels."
        )
    # A title has few cells, even where a spreadsheet padded it with delimiters.
    filled = [sum(map(bool, row)) for row in rows]
    start = next(
        i for i, row in enumerate(rows) if len(row) >= width - 1 and 2 * filled[i] > max(filled)
    )
    header = rows[start]
    if 2 * len(list(filter(NUMBER.fullmatch, header))) > len(header):
        raise InputError(
            f"No header names its {width} columns. Add one. If it has genes in rows, transpose it; "
            "if the numbers have decimal commas, save it with semicolons or tabs between columns."
        )
    if len(header) == width - 1:  # R leaves out the row names' heading; a final delimiter adds one
        header = [*header, ""] if all(not row[-1] for row in rows[start + 1 :]) else ["", *header]
    body = "".join(lines[start + 1 :])
    parse = partial(
        pd.read_csv,
        sep=delimiter,
        header=None,
        names=range(len(header)),
        index_col=False,
        decimal=_find_decimal_mark(rows[start + 1 :]),
        skipinitialspace=True,
        keep_default_na=False,
        na_values=[""],
        low_memory=False,
    )
    try:
        # Of a first row that is too long, pandas only warns.
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            table = parse(io.StringIO(body))
    except (pd.errors.ParserError, pd.errors.ParserWarning, pd.errors.EmptyDataError) as error:
        raise InputError(
            f"Its rows do not fit its header ({str(error).strip()}). "
            "Save it with one header row and the same number of columns in every row."
        ) from error
    written = {
        name: parse(io.StringIO(body), usecols=[i], dtype=object)[i]
        for i, name in enumerate(map(str.strip, header))
        if CELL_NAMES.fullmatch(name) and table[i].dtype.kind in "iuf" and table[i].count()
    }
    return table.set_axis(header, axis=1), written


def has_decimal_commas(cells: Iterable[str]) -> bool:
    """Return whether some cell is a number with a comma that cannot be a thousands separator."""
    return any(_has_comma(cell) and not THOUSANDS.fullmatch(cell) for cell in cells)


def _has_comma(cell: str) -> bool:
    """Return whether the cell is a number with a comma between its digits."""
    return "," in cell.strip(",") and NUMBER.fullmatch(cell) is not None


def _find_decimal_mark(rows: list[list[str]]) -> str:
    """Return "," or ".". A table whose commas could all separate thousands is refused."""
    with_comma = [cell for row in rows for cell in row if _has_comma(cell)]
    if with_comma and not has_decimal_commas(with_comma):
        raise InputError(
            f"The number {with_comma[0]!r} may have a decimal comma or a thousands separator. "
            "Save the table with decimal points and without thousands separators."
        )
    return "," if with_comma else "."
