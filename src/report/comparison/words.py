"""A comparison of studies in words: its answer, what it lacks, and its page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from textwrap import fill

import pandas as pd

from ...analyses.shared.measurements import rows_where
from ...analyses.shared.result_tables import ResultTables
from ...analyses.shared.section import Grid, Section
from ...analyses.shared.words import GATE_ORIGIN, SELECTION_TITLES, group_title, joined, number
from ...methods.registry import ConfiguredMethod
from ...study.split import MAIN_ROWS
from ..headline import warnings_of
from ..methods_text import references
from ..page import fill_template
from .display import wide_tables
from .ratios import NO_SHIFTS, POOLED, with_titles

HOW = (
    "For each screen, a ratio is the geometric mean over targets of a method's error over that of "
    "{focus}, with its 95% t interval. Below 1, the method is the better one. The pooled ratio is "
    "the geometric mean over screens, after a screen's panels were averaged, and its interval is "
    "over screens."
)


@dataclass(frozen=True)
class ComparisonWords:
    """What is said of the `ratios` to the `focus`. `rules` has each study's selection rule."""

    studies: Sequence[ResultTables]
    rules: Sequence[str]
    methods: Mapping[str, ConfiguredMethod]
    focus: str
    ratios: pd.DataFrame

    @property
    def labels(self) -> dict[str, str]:
        """The label of each method but the focus, by its name."""
        return {name: method.label for name, method in self.methods.items() if name != self.focus}

    @property
    def prose(self) -> str:
        """The focus, as a sentence names it."""
        return self.methods[self.focus].prose

    @property
    def mark(self) -> str:
        """What every figure and table must say: the rule, and what * means."""
        rules: dict[str, list[str]] = {}
        for study, rule in zip(self.studies, self.rules, strict=True):
            rules.setdefault(SELECTION_TITLES[rule], []).append(study.about.tag or "no tag")
        named = [f"{title} ({joined(sorted(set(tags)))})" for title, tags in rules.items()]
        star = self.studies[0].mark(list(self.methods.values()), simulated=False)
        return f"With {joined(named if len(rules) > 1 else list(rules))}.  {star}".rstrip()

    def footnote(self) -> str:
        """What stands under the LaTeX table."""
        meaning = f"Error over that of {self.prose}, with 95% intervals. {self.mark}"
        return " ".join([meaning, *self._gaps()])

    def _gaps(self) -> list[str]:
        """A sentence for each method and each regime that a study lacks."""
        rows = with_titles(self.ratios)
        rows = rows[(rows["dataset"] != POOLED) & rows["ratio"].isna()]
        sentences = (
            f"{row.study} has no {group_title(row.kind, row.regime).lower()}."
            if row.status == NO_SHIFTS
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
        best = rows.loc[rows["ratio"].idxmin()]
        names = rows["method"].map(self.labels)
        leader = self.methods[best["method"]].prose
        text = f"The best of the others is {leader}, at {number(best['ratio'])}."
        if rows["ratio_low"].isna().all():
            return f"{text} There are too few screens for an interval."
        clear = {"better": names[rows["ratio_high"] < 1], "worse": names[rows["ratio_low"] > 1]}
        verdicts = [
            f"Clearly {word}: {joined(list(some))}." for word, some in clear.items() if len(some)
        ]
        return " ".join([text, *(verdicts or ["No difference is clear over screens."])])

    def page(self, images: Mapping[str, bytes]) -> str:
        """The HTML page, with the `images` that are named as their files."""
        how = HOW.format(focus=self.prose)
        tables = wide_tables(self.ratios, self.labels, to=" to ")
        grids = [
            Grid(title, ["Method", *table], table.reset_index().to_numpy().tolist())
            for title, table in tables.items()
        ]
        doubts = [
            f"{study.about.title}: {study.about.worded(doubt)}"
            for study in self.studies
            for doubt in warnings_of(study)
        ]
        brief = ["Some studies have warnings of their own. See below."] if doubts else []
        if self._gaps():
            brief.append("Some studies lack a method or a regime, so the pools differ. See below.")
        if any(method.method == "rob_id_gate" for method in self.methods.values()):
            how += f" {GATE_ORIGIN}"
        simulated = sorted({s.about.dataset for s in self.studies if s.about.simulated})
        return fill_template(
            f"{len(self.studies)} studies, against {self.prose}",
            f"Each method's error over that of {self.prose}, pooled over screens. {self.mark}",
            self._answers(),
            [
                Section("The ratios", [self.mark], self._gaps(), ["summary"], grids),
                Section("Mean ranks in each study", figures=["rankings"], folded=True),
            ],
            {
                "summary": (
                    "Paired ratios",
                    "Intervals are cut at the frame.",
                    images["ratios.png"],
                ),
                "rankings": ("Mean ranks", self.mark, images["rankings.png"]),
            },
            brief=brief,
            doubts=doubts,
            simulated=f"These data are simulated: {joined(simulated)}." if simulated else "",
            methods=how,
            references=dict.fromkeys(r for study in self.studies for r in references(study.about)),
            settings="---\n".join(study.about.text for study in self.studies),
        )

    def headline(self) -> str:
        """The pooled answer, for the terminal."""
        lines = [f"{title}: {answer}" for title, answer in self._answers().items()]
        lines = [
            fill(line, 100, initial_indent="  ", subsequent_indent="    ")
            for line in lines + self._gaps()
        ]
        return "\n".join(
            [fill(f"Errors over that of {self.prose}, pooled. {self.mark}", 100), *lines]
        )
