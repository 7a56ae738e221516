"""A comparison of studies in words: its answer, what it lacks, and its page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from textwrap import fill

import pandas as pd

from ...analyses.claims import MIN_TARGETS
from ...analyses.selection import describe_unseen_term_off
from ...analyses.shared.measurements import rows_where
from ...analyses.shared.result_tables import ResultTables
from ...analyses.shared.section import Grid, Section
from ...analyses.shared.words import (
    SELECTION_TITLES,
    describe_origins,
    format_estimate,
    format_interval,
    group_title,
    join_names,
)
from ...analyses.statuses import INDEFINITE_NOTE, find_inflated_errors
from ...methods.registry import ConfiguredMethod
from ...study.split import MAIN_ROWS
from ...study.statistics import TARGET_CORRELATION
from ..headline import TERMINAL_WIDTH, list_warnings, wrap_paragraph
from ..methods_text import list_references
from ..page import fill_template
from .differences import describe_differences, describe_other_versions
from .display import format_ratios, pivot_by_study
from .ratios import NO_SHIFTS, POOLED, read_target_errors, with_titles
from .screens import describe_shared_screens

POOL_NOTE = (
    "A pooled 95% interval is for these screens, and does not say what a new one would give."
)
METHODS_TEXT = (
    "For each screen, a ratio is the geometric mean over targets of a method's error over that of "
    "{focus}, with its 95% t interval, widened for a correlation of {correlation:g} between "
    "targets. Below 1, the method is the better one. The pooled ratio is the geometric mean over "
    "screens, after the studies of each screen were averaged. Its standard error comes from those "
    "of the screens, with Satterthwaite's degrees of freedom. Nothing corrects "
    "for multiplicity. The worst case is the error under each target's hardest perturbation."
)
BY_SCREEN_NOTE = (
    "Won and lost count the screens whose own interval lies below or above 1. The interval over "
    "screens asks what holds for screens like these in general. With few screens it is very wide, "
    "even where a method loses on each."
)


@dataclass(frozen=True)
class ComparisonWords:
    """Writes the sentences, the footnotes and the page of a comparison of studies.

    `ratios` is the table `ratios.tsv`, of each of the `methods` against the `focus`. `rules` has
    the selection rule of each of the `studies`.
    """

    studies: Sequence[ResultTables]
    rules: Sequence[str]
    methods: Mapping[str, ConfiguredMethod]
    focus: str
    ratios: pd.DataFrame

    @cached_property
    def table(self) -> pd.DataFrame:
        """The ratios, with a column `study` that has each study's title."""
        return with_titles(self.ratios)

    @property
    def labels(self) -> dict[str, str]:
        """The label of each method but the focus, by its name."""
        return {name: method.label for name, method in self.methods.items() if name != self.focus}

    @property
    def prose(self) -> str:
        """The name by which a sentence calls the focus method."""
        return self.methods[self.focus].prose

    @property
    def mark(self) -> str:
        """The note on every figure and table: how settings were selected, and what * and † mean."""
        rules: dict[str, list[str]] = {}
        for study, rule in zip(self.studies, self.rules, strict=True):
            rules.setdefault(SELECTION_TITLES[rule], []).append(study.about.tag or "no tag")
        named = [f"{title} ({join_names(sorted(set(tags)))})" for title, tags in rules.items()]
        star = self.studies[0].mark(list(self.methods.values()), data=False)
        if any(method.informed for method in self.methods.values()):
            star += " It has fixed settings, and may run on a sample of the targets."
        plantings = dict.fromkeys(study.about.planting for study in self.studies)
        selected = f"With {join_names(named if len(rules) > 1 else list(rules))}"
        if len(plantings) == 1 and (planting := next(iter(plantings))):
            selected += f" and {planting}"  # otherwise each pool's title says so
        return f"{selected}.  {star}".rstrip()

    @property
    def warnings(self) -> list[str]:
        """Sentences on results of other versions, and on what else differs within a pool."""
        studies = [study.about for study in self.studies]
        return [*describe_other_versions(studies), *describe_differences(studies, self.rules)]

    @cached_property
    def errors(self) -> pd.DataFrame:
        """The ratios' rows for single studies, with two more columns for the table of errors.

        `targets` counts the method's targets, and `driven_up` says whether indefinite fits raised
        its `mse`.
        """
        parts = []
        for study, rule in zip(self.studies, self.rules, strict=True):
            rows = rows_where(self.table, dataset=study.about.dataset, panel=study.about.folder)
            keys = rows.set_index(["method", "kind", "regime"]).index
            counts = read_target_errors(study, rule).value_counts(keys.names)
            raised = find_inflated_errors(study, rule)
            targets = counts.reindex(keys, fill_value=0).to_numpy()
            parts.append(rows.assign(targets=targets, driven_up=[key in raised for key in keys]))
        return pd.concat(parts)

    def ratio_footnote(self) -> str:
        """Return the footnote of the LaTeX table of ratios, with all warnings and gaps."""
        meaning = f"Error over that of {self.prose}, with 95% intervals. {POOL_NOTE} {self.mark}"
        return " ".join([meaning, *self.warnings, *self._describe_pools()])

    def error_footnote(self) -> str:
        """Return the footnote of the LaTeX table of mean errors, with all warnings and gaps."""
        meaning = (
            "Mean squared test error, averaged over targets. Bold is the lowest, and what equals "
            f"it in the digits shown; that is no test. {self.mark}"
        )
        indefinite = [INDEFINITE_NOTE] if self.errors["driven_up"].any() else []
        return " ".join([meaning, *indefinite, *self.warnings, *self._describe_gaps()])

    def _describe_pools(self) -> list[str]:
        """Return sentences on the studies that count as one screen, and on what the pools lack."""
        lacking = [*self._describe_gaps(), *self._describe_unpooled()]
        return [*describe_shared_screens(self.ratios), *lacking]

    def _describe_gaps(self) -> list[str]:
        """Return a sentence for each method and each regime for which a study has no ratio."""
        rows = self.table[(self.table["dataset"] != POOLED) & self.table["ratio"].isna()]
        sentences = (
            f"{row.study} has no {group_title(row.kind, row.regime).lower()}."
            if row.status == NO_SHIFTS
            else f"On {row.study}, {row.note}."
            for row in rows.itertuples()
        )
        return list(dict.fromkeys(sentences))

    def _describe_unpooled(self) -> list[str]:
        """Return a sentence for each study with too few targets to pool, or with no worst case."""
        sentences = []
        known = self.table[(self.table["dataset"] != POOLED) & self.table["ratio"].notna()]
        for study, rows in known.groupby("study", sort=False):
            few = rows[rows["n_targets"] < MIN_TARGETS].drop_duplicates(["kind", "regime"])
            if groups := [group_title(row.kind, row.regime).lower() for row in few.itertuples()]:
                sentences.append(
                    f"With fewer than {MIN_TARGETS} targets, {study} is not pooled for: "
                    f"{'; '.join(groups)}."
                )
            if rows["worst_ratio"].isna().all():
                sentences.append(f"{study} has no worst case.")
        return sentences

    def _list_caveats(self) -> list[str]:
        """Return the sentences on what the pools lack, and on Rob-ID's term being tuned away."""
        by_rule: dict[str, dict[str, ResultTables]] = {}
        for study, rule in zip(self.studies, self.rules, strict=True):
            by_rule.setdefault(rule, {})[f"{study.about.dataset}/{study.about.folder}"] = study
        caveats = self._describe_pools()
        for rule, studies in by_rule.items():
            caveats += describe_unseen_term_off(studies, rule)
        return caveats

    def _write_answers(self) -> dict[str, str]:
        """Return the pooled ratios in words, by the title of each kind and regime.

        Methods with extra knowledge are left out, so that none counts as the best.
        """
        pooled = rows_where(self.table, dataset=POOLED, extra_knowledge="none")
        pooled = pooled[pooled["method"] != self.focus]
        answers = {}
        for pool, of_pool in pooled.groupby("study", sort=False):
            for kind, regime in MAIN_ROWS:
                title = group_title(kind, regime)
                rows = rows_where(of_pool, kind=kind, regime=regime).dropna(subset="ratio")
                question = title if len(of_pool) == len(pooled) else f"{title} ({pool})"
                answers[question] = self._write_answer(rows)
        return answers

    def _write_answer(self, rows: pd.DataFrame) -> str:
        """Return sentences on the best other method, and on which clearly differ from the focus.

        `rows` are the pooled ratios of one kind and regime.
        """
        if rows.empty:
            return "Nothing to pool."
        best = rows.loc[rows["ratio"].idxmin()]
        sentences = [
            f"The best of the others is {self.methods[best['method']].prose}, at "
            f"{format_estimate(best, 'ratio')}; {_describe_wins(best)}."
        ]
        names = rows["method"].map(self.labels)
        clear = {"better": names[rows["ratio_high"] < 1], "worse": names[rows["ratio_low"] > 1]}
        verdicts = [
            f"Clearly {how}: {join_names(list(who))}." for how, who in clear.items() if len(who)
        ]
        sentences += verdicts or ["No difference is clear."]
        leader = self._name_leader(rows, "worst_ratio")
        if leader not in (None, self._name_leader(rows, "ratio")):
            sentences.append(f"In the worst case the lead passes to {leader}.")
        return " ".join(sentences)

    def _name_leader(self, rows: pd.DataFrame, ratio: str) -> str | None:
        """Return the name of the method with the lowest `ratio`, or None if no ratio is known.

        That is the focus itself if no other method's ratio is below 1.
        """
        ratios = rows.set_index("method")[ratio].dropna()
        if ratios.empty:
            return None
        return self.methods[ratios.idxmin() if ratios.min() < 1 else self.focus].prose

    def _make_grids(self, table: pd.DataFrame, texts: pd.Series) -> list[Grid]:
        """Return the page's tables of `texts`, as methods by studies, for each kind and regime."""
        return [
            Grid(title, ["Method", *wide], wide.reset_index().to_numpy().tolist())
            for title, wide in pivot_by_study(table, texts, self.labels).items()
        ]

    def _make_sections(self) -> list[Section]:
        """Return the page's sections: ratios, worst case, screens won and lost, and ranks."""
        table, pooled = self.table, rows_where(self.table, dataset=POOLED)
        ratios = self._make_grids(table, format_ratios(table, "ratio"))
        worst = self._make_grids(table, format_ratios(table, "worst_ratio"))
        over_screens = self._make_grids(pooled, pooled.apply(_format_over_screens, axis=1))
        text = f"{self.mark} {POOL_NOTE}"
        won_and_lost = "Screens won and lost, and the interval over screens"
        return [
            Section("The ratios", [text], self._list_caveats(), ["summary"], ratios),
            Section("The worst case", figures=["worst_ratios"], grids=worst),
            Section(won_and_lost, [BY_SCREEN_NOTE], grids=over_screens, folded=True),
            Section("Mean ranks in each study", figures=["rankings"], folded=True),
        ]

    def page(self, images: Mapping[str, bytes]) -> str:
        """Return the comparison's HTML page. `images` has the figures' files by file name."""
        how = METHODS_TEXT.format(focus=self.prose, correlation=TARGET_CORRELATION)
        doubts = [
            f"{study.about.title}: {study.about.worded(doubt)}"
            for study in self.studies
            for doubt in list_warnings(study)
        ]
        brief = self.warnings
        if doubts:
            brief.append("Some studies have warnings of their own. See below.")
        if self._describe_gaps() or self._describe_unpooled():
            brief.append("Not every study is in every pool. See below.")
        how = " ".join([how, *describe_origins(self.methods.values())])
        simulated = sorted({s.about.dataset for s in self.studies if s.about.simulated})
        caption = "Intervals are cut at the frame."
        return fill_template(
            f"{len(self.studies)} studies, against {self.prose}",
            f"Each method's error over that of {self.prose}, pooled. {POOL_NOTE} {self.mark}",
            self._write_answers(),
            self._make_sections(),
            {
                "summary": ("Paired ratios", caption, images["ratios.png"]),
                "worst_ratios": ("Worst-case ratios", caption, images["worst_ratios.png"]),
                "rankings": ("Mean ranks", self.mark, images["rankings.png"]),
            },
            brief=brief,
            doubts=doubts,
            simulated=f"These data are simulated: {join_names(simulated)}." if simulated else "",
            methods=how,
            references=dict.fromkeys(r for s in self.studies for r in list_references(s.about)),
            settings="---\n".join(study.about.text for study in self.studies),
        )

    def headline(self) -> str:
        """Return the warnings, the pooled answers and the caveats as text for a terminal."""
        lines = [f"Warning: {warning}" for warning in self.warnings]
        lines += [f"{title}: {answer}" for title, answer in self._write_answers().items()]
        title = fill(f"Errors over that of {self.prose}, pooled. {self.mark}", TERMINAL_WIDTH)
        return "\n".join([title, *map(wrap_paragraph, (*lines, POOL_NOTE, *self._list_caveats()))])


def _describe_wins(row: pd.Series) -> str:
    """Return a phrase such as "of 3 screens it won 2 and lost 0", for a pooled row."""
    screens = "screen" if row["n_screens"] == 1 else "screens"
    won, lost = row["screens_better"], row["screens_worse"]
    return f"of {row['n_screens']} {screens} it won {won:.0f} and lost {lost:.0f}"


def _format_over_screens(row: pd.Series) -> str:
    """Return a pooled ratio as text, with its interval over screens and its wins and losses."""
    if not row["n_screens"]:
        return "none"
    ratio = format_interval(row["ratio"], row["over_screens_low"], row["over_screens_high"])
    return f"{ratio}; {_describe_wins(row)}"
