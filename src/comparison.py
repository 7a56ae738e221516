"""`compare`: several studies against one method, screen by screen and pooled."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from .errors import InputError, listing
from .files import ownership
from .report.comparison.display import draw_forest, latex_table, wide_tables
from .report.comparison.rankings import draw_rankings, joined_rankings
from .report.comparison.ratios import POOLED, ratio_table
from .report.comparison.words import ComparisonWords
from .report.figures import figure_files, styled
from .results import Results
from .settings.config import Figures
from .study.selection import SELECTIONS
from .tables import file_bytes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Study = Results | str | PathLike[str]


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
        return latex_table(wide_tables(self.ratios, self._words.labels), self._words.footnote())

    def write(self, folder: str | PathLike[str], **style: float | bool) -> None:
        """Write the tables, the figures and `report.html`, as `Results.write` does."""
        folder = Path(folder).expanduser().resolve()
        inputs = [path for study in self._studies for path in study.input_files]
        files = self.files(Figures.checked(style))
        ownership.write_folder(folder, ownership.COMPARISON, files, inputs)

    def files(self, style: Figures) -> dict[str, bytes]:
        """The content of every file that `write` writes, by name."""
        ranks = partial(draw_rankings, self._studies, self._rules, self._words.mark)
        files = figure_files(self._forest, "ratios", style) | figure_files(ranks, "rankings", style)
        return files | {
            "ratios.tsv": file_bytes(".tsv", self.ratios),
            "rankings.tsv": file_bytes(".tsv", self.rankings),
            "table.tex": self.to_latex().encode(),
            "report.html": self._words.page(files).encode(),
            "headline.txt": f"{self}\n".encode(),
        }

    @property
    def _words(self) -> ComparisonWords:
        return ComparisonWords(self._studies, self._rules, self._methods, self.focus, self.ratios)

    def _forest(self) -> "Figure":
        words = self._words
        return draw_forest(self.ratios, words.labels, words.prose, words.mark)

    def __repr__(self) -> str:
        return self._words.headline()
