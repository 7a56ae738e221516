"""The comparison's two tables for a paper. Each is a `tabular` that needs no package."""

import unicodedata
from collections.abc import Mapping

import pandas as pd

from ...analyses.shared.words import format_number
from ...analyses.statuses import INDEFINITE_MARK
from .display import format_ratios, pivot_by_study

LATEX = {sign: f"\\{sign}" for sign in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
}
ACCENTS = {"\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0308": '"', "\u0327": "c"}


def typeset_ratios(table: pd.DataFrame, labels: Mapping[str, str], footnote: str) -> str:
    """Return a LaTeX table of the ratios of the methods in `labels`, with a column for each study.

    `table` is `ratios.tsv` with the column `study` that `with_titles` adds.
    """
    return _typeset(pivot_by_study(table, format_ratios(table, "ratio", "--"), labels), footnote)


def typeset_errors(table: pd.DataFrame, labels: Mapping[str, str], footnote: str) -> str:
    """Return a LaTeX table of each study's mean errors and number of targets.

    The lowest error of each study, kind and regime is in bold. Methods with extra knowledge do not
    count for that.
    """
    groups = [table["study"], table["kind"], table["regime"]]
    texts = table["mse"].map(format_number)
    is_fair = table["extra_knowledge"] == "none"
    lowest = table["mse"].where(is_fair).groupby(groups).transform("min")
    is_lowest = is_fair & (texts == lowest.map(format_number))
    texts = texts.mask(table["driven_up"], texts + INDEFINITE_MARK).map(_escape)
    texts = texts.mask(is_lowest, r"\textbf{" + texts + "}")
    tables = pivot_by_study(table, texts.where(table["mse"].notna(), table["status"]), labels)
    counts = pivot_by_study(table, table["targets"], labels)
    for title, errors in tables.items():
        targets = counts[title].max().astype(int).astype(str).to_frame("Targets").T
        tables[title] = pd.concat([errors, targets])
    return _typeset(tables, footnote)


def _typeset(tables: Mapping[str, pd.DataFrame], footnote: str) -> str:
    """Return one LaTeX `tabular` that stacks the tables under their titles, above a footnote.

    The cells must be LaTeX already. The names of rows and columns and the footnote are escaped
    here.
    """
    studies = next(iter(tables.values())).columns
    width = 1 + len(studies)

    def line(*cells: str) -> str:  # braces keep a leading [ or * from being read as an option
        """Return a table row. Braces keep a leading [ or * from being read as an option."""
        return " & ".join(f"{{{cell}}}" for cell in cells) + r" \\"

    lines = [rf"\begin{{tabular}}{{{'l' * width}}}", r"\hline"]
    lines.append(line("Method", *map(_escape, studies)))
    for title, table in tables.items():
        lines += [r"\hline", rf"\multicolumn{{{width}}}{{l}}{{\emph{{{title}}}}} \\"]
        lines += [line(_escape(method), *row) for method, row in table.iterrows()]
    text = _escape(footnote.replace("`", ""))
    note = rf"\multicolumn{{{width}}}{{p{{0.9\linewidth}}}}{{{text}}} \\"
    lines += [r"\hline", note, r"\end{tabular}}", ""]
    return "\n".join([r"{\scriptsize\setlength{\tabcolsep}{4pt}", *lines])


def _escape(text: str) -> str:
    """Return the text as LaTeX source that compiles without any package.

    A character that the usual fonts lack is given by its number, as in [U+03B3].
    """
    parts = []
    for character in " ".join(text.split()):
        letter, *accents = list(unicodedata.normalize("NFD", character))
        if character in LATEX or (character.isascii() and character.isprintable()):
            parts.append(LATEX.get(character, character))
        elif letter.isascii() and len(accents) == 1 and accents[0] in ACCENTS:
            parts.append(f"\\{ACCENTS[accents[0]]}{{{letter}}}")
        else:
            parts.append(f"[U+{ord(character):04X}]")
    return "".join(parts)
