"""The comparison's two tables for a paper. Each is a `tabular` that needs no package."""

import re
import unicodedata
from collections.abc import Mapping

import pandas as pd

from ...analyses.shared.words import format_number
from ...analyses.statuses import INDEFINITE_MARK
from .display import format_ratios, pivot_by_study

# The characters whose translation compiles without a package. For most others, such as Cyrillic
# letters and rare symbols, pylatexenc gives commands that need one.
NEEDS_NO_PACKAGE = re.compile(
    "(?![«»ÐÞðþĄąĐđĘęĮįŉŊŋŲųΐ])"  # these few do, although they lie in the ranges below
    "[ -~¡-žΆ-ώ⁰-ₜ←-↙‐‒–—‘’“”†‡•…‰′″€℃™ℓ⇒⇔∂∆∈∑−∓∗√∝∞∩∪∼≈≠≡≤≥≪≫⊂⊃]"
)


def typeset_ratios(table: pd.DataFrame, labels: Mapping[str, str], footnote: str) -> str:
    """Return a LaTeX table of the ratios of the methods in `labels`, with a column for each study.

    `table` is `ratios.tsv` with the column `study` that `with_titles` adds.
    """
    return _typeset(pivot_by_study(table, format_ratios(table, "ratio", "--"), labels), footnote)


def typeset_errors(table: pd.DataFrame, labels: Mapping[str, str], footnote: str) -> str:
    """Return a LaTeX table of each study's mean errors and number of predicted genes.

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
        targets = counts[title].max().astype(int).astype(str).to_frame("Predicted genes").T
        tables[title] = pd.concat([errors, targets])
    return _typeset(tables, footnote)


def _typeset(tables: Mapping[str, pd.DataFrame], footnote: str) -> str:
    """Return one LaTeX `tabular` that stacks the tables under their titles, above a footnote.

    The cells must be LaTeX already. The names of rows and columns and the footnote are escaped
    here.
    """
    studies = next(iter(tables.values())).columns
    width = 1 + len(studies)

    def line(*cells: str) -> str:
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

    A character that would need one is given by its Unicode number, as in [U+0416].
    """
    from pylatexenc.latexencode import unicode_to_latex

    def translate(character: str) -> str:
        """Return the LaTeX for one character, or else its number."""
        latex: str = unicode_to_latex(character, unknown_char_warning=False)
        if NEEDS_NO_PACKAGE.match(character) and latex.isascii():
            return latex.replace("|", r"\textbar{}")  # a bare one prints as a dash
        return f"[U+{ord(character):04X}]"

    return "".join(map(translate, unicodedata.normalize("NFC", " ".join(text.split()))))
