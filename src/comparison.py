"""`compare`: several studies against one method, screen by screen and pooled."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from .analyses.shared.charts import mark_driven_up
from .analyses.statuses import with_knowledge
from .errors import InputError, ScreenWarning, listing
from .files import ownership
from .report.comparison.display import draw_forest
from .report.comparison.latex import typeset_errors, typeset_ratios
from .report.comparison.rankings import draw_rankings, join_rankings
from .report.comparison.ratios import POOLED, tabulate_ratios
from .report.comparison.screens import find_screens
from .report.comparison.words import ComparisonWords
from .report.figures import render_figure, use_style
from .results import Results
from .settings.config import Figures
from .settings.methods import apply_labels, require_known_labels
from .settings.study import SELECTIONS
from .tables import encode_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Study = Results | str | PathLike[str]


def compare(
    studies: Iterable[Study] | Mapping[str, Study],
    focus: str | None = None,
    selection: str | None = None,
    method_labels: Mapping[str, str] | None = None,
) -> "Comparison":
    """Compare methods over several screens or panels.

    Parameters
    ----------
    studies
        `Results`, or their folders. A dict gives each its dataset's name. Studies of the same
        source file or the same cells are pooled as one screen, whatever their names.
    focus
        The method that the others are compared with. By default, the first study's `focus`.
    selection
        By default, each study's own rule. Else "fixed"; "training", if every study ran under it;
        "cross_target", which sees the other predicted genes' test shifts; or "oracle".
    method_labels
        The names to print, by each method's name. By default, those of the studies.

    Returns
    -------
    Comparison
        What the workflow writes to `results/comparison`.

    Warns
    -----
    ScreenWarning
        If another version of robid made a study, or if pooled studies differ in their protocol or
        in what one method's name stands for.

    Examples
    --------
    >>> board = compare([results, "results/light_tunnel/sensors"], focus="ols")
    >>> board.ratios, board.figure(), board.to_latex("errors")
    """
    if isinstance(studies, Results | str | PathLike) or not (given := list(studies)):
        raise InputError("compare needs a list of studies: Results, or their folders.")
    if selection not in (None, *SELECTIONS):
        raise InputError(f"selection must be one of {listing(SELECTIONS)}, not {selection!r}.")
    items = list(studies.values()) if isinstance(studies, Mapping) else given
    opened = [item if isinstance(item, Results) else Results.read(item) for item in items]
    if isinstance(studies, Mapping):
        if POOLED in studies:
            raise InputError(
                f"{POOLED!r} names the mean over screens. Give that study another name."
            )
        opened = _rename_datasets(opened, list(map(str, given)))
    firsts = find_screens(opened)
    names = _number_namesakes(opened, firsts)
    renamed = _rename_datasets(opened, names)
    for study in renamed:
        if selection and selection not in study.about.settings.rules:
            raise InputError(
                f"{study.about.title} has no fits for the rule {selection!r}. Run that study "
                f"again with `selection={selection}`."
            )
    focus = focus or opened[0].about.focus.name
    comparison = Comparison(renamed, firsts, focus, selection, method_labels or {})
    for warning in comparison.warnings:
        warnings.warn(warning, ScreenWarning, stacklevel=2)
    return comparison


def _rename_datasets(studies: Sequence[Results], names: Sequence[str]) -> list[Results]:
    """Return the studies with these names for their datasets."""
    return [
        Results(replace(study.about, dataset=name), study.files, study.input_files)
        for study, name in zip(studies, names, strict=True)
    ]


def _number_namesakes(studies: Sequence[Results], screens: Sequence[int]) -> list[str]:
    """Return each study's dataset name, with a number added where other data have the same name.

    All AnnData objects get the same name, for example. `screens` comes from `find_screens`.
    """
    namesakes: dict[str, list[object]] = {}
    names = []
    for study, screen in zip(studies, screens, strict=True):
        name, cells = study.about.dataset, (screen, study.files.get("labels.tsv"))
        known = namesakes.setdefault(name, [])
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
        with an interval, and the `worst_ratio`. `dataset` is "pooled" for the mean over screens,
        `screen` names the screen as which a study is pooled, and `note` explains what is lacking.
        Studies with planted effects are pooled apart, by their `planted_effect`.
    rankings : DataFrame
        The studies' `rankings`, which are at the fixed settings whatever the rule.
    focus : str
        The method that the others are compared with.
    warnings : list of str
        Which studies another version made, and how the pooled ones differ where they should not.
    """

    def __init__(
        self,
        studies: Sequence[Results],
        firsts: Sequence[int],
        focus: str,
        selection: str | None,
        method_labels: Mapping[str, str],
    ) -> None:
        # A name that has extra knowledge in any study counts as having it in all.
        every = sorted((m for s in studies for m in s.about.methods), key=lambda m: m.informed)
        methods = {method.name: method for method in every}
        require_known_labels(method_labels, list(methods))
        labels: dict[str, str] = {}
        for given in (*(study.about.settings.method_labels for study in studies), method_labels):
            labels |= given
        self._methods = {m.name: m for m in apply_labels(methods.values(), labels)}
        if focus not in (fair := [name for name, m in methods.items() if not m.informed]):
            fault = (
                f"{focus!r} has extra knowledge" if focus in methods else f"No study ran {focus!r}"
            )
            raise InputError(f"{fault}. Set `focus` to one of: {listing(fair, 20)}.")
        folders = [f"{study.about.dataset}/{study.about.folder}" for study in studies]
        if repeated := {folder for folder in folders if folders.count(folder) > 1}:
            raise InputError(
                f"{min(repeated)} is given twice. Give it once, or if these are different runs "
                "on one screen, give each its own `tag`."
            )
        self._studies = studies
        self.focus = focus
        self._rules = [selection or study.selection for study in studies]
        screens = [studies[first].about.dataset for first in firsts]  # as `find_screens` gave them
        ratios = tabulate_ratios(studies, self._rules, list(self._methods), focus, screens)
        self.ratios = with_knowledge(ratios, list(self._methods.values()))
        self.rankings = join_rankings(studies, ["fixed"] * len(studies))
        self.warnings = self._words.warnings

    def figure(self, font_size: float = Figures().font_size, worst_case: bool = False) -> "Figure":
        """Return the forest plot of `ratios`, or of their `worst_case`, as a new figure."""
        with use_style(font_size):
            figure = self._draw_forest(worst_case)
            figure.draw_without_rendering()
        return figure

    def to_latex(self, table: Literal["ratios", "errors"] = "ratios") -> str:
        """Return the ratios, or the mean errors, as a LaTeX `tabular` that needs no package."""
        words = self._words
        if table == "ratios":
            return typeset_ratios(words.table, words.labels, words.ratio_footnote())
        if table != "errors":
            raise InputError(f"The table must be 'ratios' or 'errors', not {table!r}.")
        labels = {name: method.label for name, method in self._methods.items()}
        return typeset_errors(words.errors, labels, words.error_footnote())

    def write(self, folder: str | PathLike[str], **style: float | bool) -> None:
        """Write the tables, the figures and `report.html`, as `Results.write` does."""
        folder = Path(folder).expanduser().resolve()
        inputs = [path for study in self._studies for path in study.input_files]
        files = self.files(Figures.checked(style))
        ownership.write_folder(folder, ownership.COMPARISON, files, inputs)

    def files(self, style: Figures) -> dict[str, bytes]:
        """Return the content of every file that `write` writes, by its name."""
        methods = [method for method in self._methods.values() if not method.informed]
        ranks = partial(draw_rankings, self._studies, self._rules, methods, self._words.mark)
        files = render_figure(ranks, "rankings", style)
        files |= render_figure(partial(self._draw_forest, False), "ratios", style)
        files |= render_figure(partial(self._draw_forest, True), "worst_ratios", style)
        return files | {
            "ratios.tsv": encode_table(".tsv", self.ratios),
            "rankings.tsv": encode_table(".tsv", self.rankings),
            "table.tex": self.to_latex().encode(),
            "errors.tex": self.to_latex("errors").encode(),
            "report.html": self._words.page(files).encode(),
            "headline.txt": f"{self}\n".encode(),
        }

    @property
    def _words(self) -> ComparisonWords:
        """The object that writes this comparison's sentences, footnotes and page."""
        return ComparisonWords(self._studies, self._rules, self._methods, self.focus, self.ratios)

    def _draw_forest(self, worst_case: bool) -> "Figure":
        """Draw the forest plot of the mean or the worst-case ratios, in the style now in force."""
        words = self._words
        ratio = "worst_ratio" if worst_case else "ratio"
        xlabel = f"Error / error of {words.prose}"
        if worst_case:
            xlabel = f"Worst-case error / that of {words.prose}"
        mark = f"{words.mark}\nLeft of 1 is better than {words.prose}. Bars are 95% intervals."
        table = mark_driven_up(words.table, list(self._methods.values()))
        return draw_forest(table, ratio, words.labels, xlabel, mark)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Restore a pickled comparison, with the columns that an earlier release lacked."""
        vars(self).update(state)
        screens = self.ratios["dataset"].replace(POOLED, "")  # each dataset was a screen of its own
        added = {"screen": screens, "planted_effect": 0.0, "extra_knowledge": "none"}
        self.ratios = self.ratios.assign(**{c: v for c, v in added.items() if c not in self.ratios})

    def __repr__(self) -> str:
        """Return the warnings, the pooled answers and the caveats as text."""
        return self._words.headline()
