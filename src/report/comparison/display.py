"""The table of ratios as a forest plot, and as LaTeX."""

import unicodedata
from collections.abc import Mapping
from itertools import cycle
from typing import TYPE_CHECKING, Any

import pandas as pd

from ...analyses.shared.drawing import bars, canvas, legend, plain_log, say
from ...analyses.shared.measurements import rows_where
from ...analyses.shared.words import group_title, with_interval
from ...study.split import MAIN_ROWS
from .ratios import POOLED, with_titles

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#999933")
MARKERS = "os^v<>Ph"
LATEX = {sign: f"\\{sign}" for sign in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}
ACCENTS = {"\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0308": '"', "\u0327": "c"}


def wide_tables(
    ratios: pd.DataFrame, labels: Mapping[str, str], to: str = "--"
) -> dict[str, pd.DataFrame]:
    """For each kind and regime by its title, the ratios of the methods in `labels` by study.

    `to` stands between the ends of an interval, and by default is LaTeX's dash.
    """
    table = with_titles(ratios)
    texts = table.apply(with_interval, axis=1, name="ratio", to=to)
    table["text"] = texts.where(table["ratio"].notna(), table["status"])
    return {
        group_title(kind, regime): rows_where(table, kind=kind, regime=regime)
        .pivot(index="method", columns="study", values="text")
        .reindex(index=list(labels), columns=table["study"].unique())
        .rename(index=labels)
        for kind, regime in MAIN_ROWS
    }


def draw_forest(ratios: pd.DataFrame, labels: Mapping[str, str], focus: str, mark: str) -> "Figure":
    """A line for each method in `labels`, with each study's interval above the pooled one."""
    table = with_titles(ratios[ratios["method"].isin(list(labels))])
    styles = _study_looks(table)
    height = 1.6 + 2 * len(labels) * (0.06 + 0.055 * len(styles))
    figure, grid = canvas(2, 2, height, mark, sharey=True)
    for axes, (kind, regime) in zip(grid.T.flat, MAIN_ROWS, strict=True):
        known = rows_where(table, kind=kind, regime=regime).dropna(subset="ratio")
        axes.set_title(group_title(kind, regime))
        if known.empty:
            say(axes, "nothing to compare")
            continue
        for line in range(0, len(labels), 2):
            axes.axhspan(line - 0.5, line + 0.5, color="0.95", linewidth=0, zorder=0)
        for place, (study, look) in enumerate(styles.items()):
            rows = rows_where(known, study=study)
            lines = rows["method"].map(list(labels).index) + 0.8 * (
                (place + 0.5) / len(styles) - 0.5
            )
            axes.errorbar(rows["ratio"], lines, xerr=bars(rows, "ratio"), elinewidth=0.7, **look)
        axes.axvline(1, color="0.4", linewidth=0.8, zorder=1)
        low, high = min(known["ratio"].min(), 1), max(known["ratio"].max(), 1)
        ends = pd.concat([known["ratio_low"], known["ratio_high"]]).clip(low / 2, high * 2)
        plain_log(axes, "x", pd.concat([ends, pd.Series([low, high])]))
    grid[0, 0].set_yticks(range(len(labels)), list(labels.values()))
    grid[0, 0].set_ylim(max(len(labels), 1) - 0.5, -0.5)
    for axes in grid[1]:
        axes.set_xlabel(f"Error / error of {focus}")
    legend(figure, styles)
    return figure


def _study_looks(table: pd.DataFrame) -> dict[str, dict[str, Any]]:
    looks = {}
    shapes = zip(cycle(COLOURS), cycle(MARKERS))
    greys = cycle(("black", "0.45", "0.7"))
    for study, dataset in dict(zip(table["study"], table["dataset"], strict=True)).items():
        colour, marker = (next(greys), "D") if dataset == POOLED else next(shapes)
        size = 3.5 if dataset == POOLED else 2.5
        looks[study] = {
            "color": colour,
            "marker": marker,
            "markersize": size,
            "ls": "none",
            "label": study,
        }
    return looks


def latex_table(tables: Mapping[str, pd.DataFrame], footnote: str) -> str:
    """A `tabular` that needs no package."""
    studies = next(iter(tables.values())).columns
    width = 1 + len(studies)

    def line(*cells: str) -> str:  # braces keep a leading [ or * from being read as an option
        return " & ".join(f"{{{_escaped(cell)}}}" for cell in cells) + r" \\"

    lines = [rf"\begin{{tabular}}{{{'l' * width}}}", r"\hline", line("Method", *studies)]
    for title, table in tables.items():
        lines += [r"\hline", rf"\multicolumn{{{width}}}{{l}}{{\emph{{{title}}}}} \\"]
        lines += [line(method, *row) for method, row in table.iterrows()]
    note = rf"\multicolumn{{{width}}}{{p{{0.9\linewidth}}}}{{{_escaped(footnote)}}} \\"
    return "\n".join(
        [r"{\scriptsize\setlength{\tabcolsep}{4pt}", *lines, r"\hline", note, r"\end{tabular}}", ""]
    )


def _escaped(text: str) -> str:
    """Text that any LaTeX sets. A character that its usual fonts lack is given by its number."""
    parts = []
    for character in " ".join(text.split()):
        letter, *accents = list(unicodedata.normalize("NFD", character))
        if character.isascii() and character.isprintable():
            parts.append(LATEX.get(character, character))
        elif letter.isascii() and len(accents) == 1 and accents[0] in ACCENTS:
            parts.append(f"\\{ACCENTS[accents[0]]}{{{letter}}}")
        else:
            parts.append(f"[U+{ord(character):04X}]")
    return "".join(parts)
