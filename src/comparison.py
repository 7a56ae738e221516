"""`compare`: several studies against one method, screen by screen and pooled."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING

import pandas as pd

from .analyses.shared.measurements import rows_where
from .analyses.shared.section import Grid, Section
from .analyses.shared.words import GATE_ORIGIN, SELECTION_TITLES, group_title, joined, number
from .errors import InputError, listing
from .files import ownership
from .files.writing import write_bytes
from .report.comparison.display import draw_forest, latex_table, wide_tables
from .report.comparison.rankings import draw_rankings, joined_rankings
from .report.comparison.ratios import POOLED, ratio_table, with_titles
from .report.figures import figure_files, styled
from .report.headline import warnings_of
from .report.methods_text import references
from .report.page import fill_template
from .results import Results
from .settings.config import Figures
from .study.selection import SELECTIONS
from .study.split import MAIN_ROWS
from .tables import file_bytes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Study = Results | str | PathLike[str]
HOW = (
    "For each screen, a ratio is the geometric mean over targets of a method's error over that of "
    "{focus}, with its 95% t interval. Below 1, the method is the better one. The pooled ratio is "
    "the geometric mean over screens, after a screen's panels were averaged, and its interval is "
    "over screens."
)


def compare(
    studies: Iterable[Study] | Mapping[str, Study],
    focus: str | None = None,
    selection: str | None = None,
) -> "Comparison":
    """Compare methods over several screens or panels.

    Parameters
    ----------
    studies
        `Results`, or their folders. A dict gives each its dataset's name.
    focus
        The method that the others are compared with. By default, the first study's `focus`.
    selection
        "fixed", "cross_target" or "oracle". By default, each study's own rule.

    Returns
    -------
    Comparison
        What the workflow writes to `results/comparison`.

    Examples
    --------
    >>> board = compare([results, "results/light_tunnel/sensors"], focus="ols")
    >>> board.ratios, board.figure(), board.to_latex()
    """
    if isinstance(studies, Results | str | PathLike) or not (given := list(studies)):
        raise InputError("compare needs a list of studies: Results, or their folders.")
    if selection not in (None, *SELECTIONS):
        raise InputError(f"selection must be one of {listing(SELECTIONS)}, not {selection!r}.")
    items = list(studies.values()) if isinstance(studies, Mapping) else given
    opened = [item if isinstance(item, Results) else Results.read(item) for item in items]
    names = list(map(str, given)) if isinstance(studies, Mapping) else _screen_names(opened)
    if POOLED in names:
        raise InputError(f"{POOLED!r} names the mean over screens. Give that study another name.")
    renamed = [
        Results(replace(study.about, dataset=name), study.files, study.input_files)
        for study, name in zip(opened, names, strict=True)
    ]
    return Comparison(renamed, focus or opened[0].about.focus.name, selection)


def _screen_names(studies: Sequence[Results]) -> list[str]:
    """The datasets' names. Other cells under one name, as all AnnDatas have, get a number."""
    screens: dict[tuple[str, str], list[bytes | None]] = {}
    names = []
    for study in studies:
        name, cells = study.about.dataset, study.files.get("labels.tsv")
        known = screens.setdefault((name, study.about.tag), [])
        if cells not in known:
            known.append(cells)
        number = known.index(cells) + 1
        names.append(f"{name} {number}" if number > 1 or name == POOLED else name)
    return names


class Comparison:
    """Several studies side by side, from `compare`. Printed, it gives the pooled answer.

    Attributes
    ----------
    ratios : DataFrame
        For each dataset, panel, kind, regime and method, its `mse` and its `ratio` to the focus,
        with an interval. `dataset` is "pooled" for the mean over screens, and `note` explains
        what is lacking.
    rankings : DataFrame
        The studies' `rankings`, which are at the fixed settings whatever the rule.
    focus : str
        The method that the others are compared with.
    """

    def __init__(self, studies: Sequence[Results], focus: str, selection: str | None) -> None:
        self._methods = {m.name: m for study in studies for m in study.about.plain_methods}
        if focus not in self._methods:
            raise InputError(
                f"No study ran {focus!r}. Set `focus` to one of: {listing(self._methods, 20)}."
            )
        folders = [f"{study.about.dataset}/{study.about.folder}" for study in studies]
        if repeated := {folder for folder in folders if folders.count(folder) > 1}:
            raise InputError(
                f"{min(repeated)} is given twice. Give each run on one screen its own `tag`."
            )
        self._studies, self.focus = studies, focus
        self._rules = [selection or study.selection for study in studies]
        self._labels = {name: m.label for name, m in self._methods.items() if name != focus}
        self.ratios = ratio_table(studies, self._rules, list(self._methods), focus)
        self.rankings = joined_rankings(studies, ["fixed"] * len(studies))

    def figure(self, font_size: float = Figures().font_size) -> "Figure":
        """The forest plot of `ratios`, as a new Matplotlib figure."""
        with styled(font_size):
            figure = self._forest()
            figure.draw_without_rendering()
        return figure

    def to_latex(self) -> str:
        """`ratios` as a LaTeX `tabular`, which needs no package."""
        footnote = f"Error over that of {self._prose}, with 95% intervals. {self._mark}"
        return latex_table(
            wide_tables(self.ratios, self._labels), " ".join([footnote, *self._gaps()])
        )

    def write(self, folder: str | PathLike[str], **style: float | bool) -> None:
        """Write the tables, the figures and `report.html`, as `Results.write` does."""
        folder = Path(folder).expanduser().resolve()
        files = {
            folder / name: content for name, content in self.files(Figures.checked(style)).items()
        }
        inputs = [path for study in self._studies for path in study.input_files]
        if (folder / "claims.tsv").exists():
            raise InputError(
                f"{folder} holds a study, whose files would be lost. Choose another folder."
            )
        ownership.require_ours(folder, files, inputs)
        ownership.claim(folder, "compare", files, inputs)
        for path, content in files.items():
            write_bytes(path, content)

    def files(self, style: Figures) -> dict[str, bytes]:
        """The content of every file that `write` writes, by name."""
        ranks = partial(draw_rankings, self._studies, self._rules, self._mark)
        files = figure_files(self._forest, "ratios", style) | figure_files(ranks, "rankings", style)
        return files | {
            "ratios.tsv": file_bytes(".tsv", self.ratios),
            "rankings.tsv": file_bytes(".tsv", self.rankings),
            "table.tex": self.to_latex().encode(),
            "report.html": self._page(files).encode(),
            "headline.txt": f"{self}\n".encode(),
        }

    @property
    def _prose(self) -> str:
        return self._methods[self.focus].prose

    @property
    def _mark(self) -> str:
        """What every figure and table must say: the rule, and what * means."""
        rules: dict[str, list[str]] = {}
        for study, rule in zip(self._studies, self._rules, strict=True):
            rules.setdefault(SELECTION_TITLES[rule], []).append(study.about.tag or "no tag")
        named = [f"{title} ({joined(sorted(set(tags)))})" for title, tags in rules.items()]
        star = self._studies[0].mark(list(self._methods.values()), simulated=False)
        return f"With {joined(named if len(rules) > 1 else list(rules))}.  {star}".rstrip()

    def _forest(self) -> "Figure":
        return draw_forest(self.ratios, self._labels, self._prose, self._mark)

    def _gaps(self) -> list[str]:
        """A sentence for each method and each regime that a study lacks."""
        rows = with_titles(self.ratios)
        rows = rows[(rows["dataset"] != POOLED) & rows["ratio"].isna()]
        sentences = (
            f"{row.study} has no {group_title(row.kind, row.regime).lower()}."
            if row.note == "no shifts"
            else f"On {row.study}, {row.note}."
            for row in rows.itertuples()
        )
        return list(dict.fromkeys(sentences))

    def _answers(self) -> dict[str, str]:
        """For each kind and regime, the pooled ratios in words."""
        pooled = with_titles(self.ratios).query("dataset == @POOLED and method != @self.focus")
        answers = {}
        for pool, of_pool in pooled.groupby("study", sort=False):
            for kind, regime in MAIN_ROWS:
                title = group_title(kind, regime)
                rows = rows_where(of_pool, kind=kind, regime=regime).dropna(subset="ratio")
                answers[title if len(of_pool) == len(pooled) else f"{title} ({pool})"] = (
                    self._answer(rows)
                )
        return answers

    def _answer(self, rows: pd.DataFrame) -> str:
        if rows.empty:
            return "Nothing to compare."
        best, names = rows.loc[rows["ratio"].idxmin()], rows["method"].map(self._labels)
        leader = self._methods[best["method"]].prose
        text = f"The best of the others is {leader}, at {number(best['ratio'])}."
        if rows["ratio_low"].isna().all():
            return f"{text} There are too few screens for an interval."
        clear = {"better": names[rows["ratio_high"] < 1], "worse": names[rows["ratio_low"] > 1]}
        verdicts = [
            f"Clearly {word}: {joined(list(some))}." for word, some in clear.items() if len(some)
        ]
        return " ".join([text, *(verdicts or ["No difference is clear over screens."])])

    def _page(self, images: Mapping[str, bytes]) -> str:
        how = HOW.format(focus=self._prose)
        tables = wide_tables(self.ratios, self._labels)
        grids = [
            Grid(title, ["Method", *table], table.reset_index().to_numpy().tolist())
            for title, table in tables.items()
        ]
        doubts = [
            f"{study.about.title}: {study.about.worded(doubt)}"
            for study in self._studies
            for doubt in warnings_of(study)
        ]
        brief = ["Some studies have warnings of their own. See below."] if doubts else []
        if self._gaps():
            brief.append("Some studies lack a method or a regime, so the pools differ. See below.")
        if any(method.method == "rob_id_gate" for method in self._methods.values()):
            how += f" {GATE_ORIGIN}"
        simulated = sorted({s.about.dataset for s in self._studies if s.about.simulated})
        return fill_template(
            f"{len(self._studies)} studies, against {self._prose}",
            f"Each method's error over that of {self._prose}, pooled over screens. {self._mark}",
            self._answers(),
            [
                Section("The ratios", [self._mark], self._gaps(), ["summary"], grids),
                Section("Mean ranks in each study", figures=["rankings"], folded=True),
            ],
            {
                "summary": (
                    "Paired ratios",
                    "Intervals are cut at the frame.",
                    images["ratios.png"],
                ),
                "rankings": ("Mean ranks", self._mark, images["rankings.png"]),
            },
            brief=brief,
            doubts=doubts,
            simulated=f"These data are simulated: {joined(simulated)}." if simulated else "",
            methods=how,
            references=dict.fromkeys(r for study in self._studies for r in references(study.about)),
            settings="---\n".join(study.about.text for study in self._studies),
        )

    def __repr__(self) -> str:
        lines = [f"{title}: {answer}" for title, answer in self._answers().items()]
        lines = [
            fill(line, 100, initial_indent="  ", subsequent_indent="    ")
            for line in lines + self._gaps()
        ]
        return "\n".join(
            [fill(f"Errors over that of {self._prose}, pooled. {self._mark}", 100), *lines]
        )
