"""Read a CSV or TSV table of cells as people and spreadsheets save it."""

import io
import re
import warnings
from collections import Counter
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import pandas as pd

from ...errors import InputError
from ...files.text import DELIMITERS, find_delimiter, read_text
from .gene_columns import CELL_NAMES

SNIFFED_LINES = 300
COMMA_NUMBER = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")
NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
COMMENT = re.compile(r"#(?![,;\t|])")  # a lone # may head the column of row numbers
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def read_delimited(path: Path) -> tuple[pd.DataFrame, dict[str, pd.Series]]:
    """The table under its header, and as written those numbers in it that may name the cells.

    Repeated names stay, and an unnamed column is called "".
    """
    lines = [
        line
        for line in io.StringIO(read_text(path), newline=None)
        if line.strip(' \t\n,;|"\x1a') and not COMMENT.match(line)
    ]
    delimiter, rows = find_delimiter(
        lines[:SNIFFED_LINES], lambda rows: _width(rows) > 0, DELIMITERS + " "
    )
    width = _width(rows)
    if not width:
        raise InputError(
            "It is not a table of cells. That needs a header row, then one row for each cell, "
            "with a column for each gene and a column of perturbation labels."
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
        decimal=_decimal_mark(rows[start + 1 :]),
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


def _width(rows: list[list[str]]) -> int:
    """The number of cells that most rows have, with numbers among them. 0 if they are no table."""
    widths = Counter(len(row) for row in rows if len(list(filter(NUMBER.fullmatch, row))) >= 2)
    return next((w for w, count in widths.items() if w >= 3 and 2 * count > len(rows) - 1 > 0), 0)


def has_decimal_commas(cells: Iterable[str]) -> bool:
    """Whether some number has a comma that cannot be a thousands separator."""
    return any(COMMA_NUMBER.fullmatch(cell) and not THOUSANDS.fullmatch(cell) for cell in cells)


def _decimal_mark(rows: list[list[str]]) -> str:
    with_comma = [cell for row in rows for cell in row if COMMA_NUMBER.fullmatch(cell)]
    if with_comma and not has_decimal_commas(with_comma):
        raise InputError(
            f"The number {with_comma[0]!r} may have a decimal comma or a thousands separator. "
            "Save the table with decimal points and without thousands separators."
        )
    return "," if with_comma else "."
