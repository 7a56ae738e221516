"""A comparison of studies in words: its answer, what it lacks, and its page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import pandas as pd

from ...analyses.claims import MIN_TARGETS
from ...analyses.selection import describe_unseen_term_off
from ...analyses.shared.measurements import rows_where
from ...analyses.shared.result_tables import ResultTables
from ...analyses.shared.section import Grid, Section
from ...analyses.shared.words import (
    REGIME_TITLES,
    SELECTION_TITLES,
    capitalise,
    describe_origins,
    format_estimate,
    format_interval,
    join_names,
)
from ...analyses.statuses import INDEFINITE_NOTE, find_inflated_errors
from ...methods.registry import ConfiguredMethod
from ...study.split import MAIN_ROWS
from ...study.statistics import TARGET_CORRELATION
from ..answers import DIRECTIONS, OPENINGS
from ..headline import list_warnings, wrap_paragraph
from ..methods_text import explain_method, list_references
from ..page import fill_template
from .differences import describe_differences, describe_other_versions
from .display import format_ratios, pivot_by_study
from .ratios import MIN_SCREENS, NO_SHIFTS, POOLED, read_target_errors, with_titles
from .screens import describe_shared_screens

INTRODUCTION = (
    "Each number is a method's test error divided by that of {focus}, so below 1 the method "
    "predicts better. It is pooled: a geometric mean over the predicted genes, and then over "
    "the screens. Its 95% interval follows in brackets, and a difference is called clear if that "
    "excludes 1. A gene's predictors are the other genes from which it is predicted."
)
POOL_NOTE = "A pooled interval holds for these screens, and does not say what a new one would give."
METHODS_TEXT = (
    "For each predicted gene, a method's mean squared test error was divided by that of {focus}. A "
    "study's ratio is the geometric mean of these over the predicted genes. Its 95% t interval was "
    "widened to allow for a correlation of {correlation:g} between genes. The studies of each "
    "screen were averaged, and the pooled ratio is the geometric mean over the screens. Its "
    "standard error comes from those of the screens, with Satterthwaite's degrees of freedom. The "
    "intervals are not corrected for multiple comparisons. The worst case is the error under the "
    "perturbation that is hardest for each predicted gene."
)
WORST_CASE_NOTE = (
    "These ratios use only each method's largest error for each predicted gene: that under the "
    "perturbation which it predicts worst."
)
BY_SCREEN_NOTE = (
    "Here the interval treats the screens as a sample, and so says what to expect on average of "
    "screens like these. It needs {screens} screens, and with so few it is very wide, even where a "
    "method is worse on each. A method counts as clearly better or worse on one screen if that "
    "screen's own interval lies below or above 1."
)
FOREST_CAPTION = (
    "Each method's {error} divided by that of {focus}, with its 95% interval. Left of the line at "
    "1, the method predicts better. Diamonds pool the screens, and smaller marks are single "
    "studies. A very wide interval is cut off at the frame, and an arrow gives a ratio beyond it. "
    '"Predictor shifts" perturb a predictor, and "other shifts" perturb another gene.'
)
RANKS_CAPTION = (
    "The methods were ranked by their error for each predicted gene, with 1 for the lowest. These "
    "are the means of those ranks."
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
            star += " Such a method has fixed settings, and may have run on a sample of the genes."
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
        meaning = (
            f"Each method's test error divided by that of {self.prose}, with its 95% interval. "
            f"Below 1, the method predicts better. {POOL_NOTE} {self.mark}"
        )
        return " ".join([meaning, *self.warnings, *self._describe_pools()])

    def error_footnote(self) -> str:
        """Return the footnote of the LaTeX table of mean errors, with all warnings and gaps."""
        meaning = (
            "Mean squared test error, averaged over the predicted genes. Bold marks the lowest "
            "error, and any that equals it in the digits shown. It does not mean a significant "
            f"difference. {self.mark}"
        )
        indefinite = [INDEFINITE_NOTE] if self.errors["driven_up"].any() else []
        return " ".join([meaning, *indefinite, *self.warnings, *self._describe_gaps()])

    def _describe_pools(self) -> list[str]:
        """Return sentences on the studies that count as one screen, and on what the pools lack."""
        lacking = [*self._describe_gaps(), *self._describe_unpooled()]
        return [*describe_shared_screens(self.ratios), *lacking, *self._describe_driven_up()]

    def _describe_driven_up(self) -> list[str]:
        """Return a sentence for each method whose error indefinite fits raised in some study."""
        raised = self.errors[self.errors["driven_up"]]
        return [
            f"On {join_names(list(studies))}, the error of {self.methods[name].prose} is driven up "
            "by fits in which its loss has no minimum. The ratios include those fits."
            for name, studies in raised.groupby("method")["study"].unique().items()
        ]

    def _describe_gaps(self) -> list[str]:
        """Return a sentence for each method and each regime for which a study has no ratio."""
        rows = self.table[(self.table["dataset"] != POOLED) & self.table["ratio"].isna()]
        sentences = (
            f"{row.study} has no test in which {_describe_test(row.kind, row.regime)}."
            if row.status == NO_SHIFTS
            else f"On {row.study}, {row.note}."
            for row in rows.itertuples()
        )
        return list(dict.fromkeys(sentences))

    def _describe_unpooled(self) -> list[str]:
        """Return a sentence for each study with too few genes to pool, or with no worst case."""
        sentences = []
        # A method with extra knowledge may have run on fewer genes than the study.
        known = rows_where(self.table, extra_knowledge="none")
        known = known[(known["dataset"] != POOLED) & known["ratio"].notna()]
        for study, rows in known.groupby("study", sort=False):
            few = rows[rows["n_targets"] < MIN_TARGETS].drop_duplicates(["kind", "regime"])
            if groups := [_describe_test(row.kind, row.regime) for row in few.itertuples()]:
                sentences.append(
                    f"{study} is left out of the pooled ratio when {', and when '.join(groups)}, "
                    f"because it has fewer than {MIN_TARGETS} predicted genes with such a test."
                )
            if rows["worst_ratio"].isna().all():
                sentences.append(f"{study} has no worst-case errors, so those ratios lack it.")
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
        """Return the pooled ratios in words, by the opening words for each kind and regime.

        Methods with extra knowledge are left out, so that none counts as the best.
        """
        pooled = rows_where(self.table, dataset=POOLED, extra_knowledge="none")
        keys = ["tag", "planted_effect", "kind", "regime", "method"]
        in_pools = self.table.query("dataset != @POOLED and n_targets >= @MIN_TARGETS")
        members = in_pools.groupby(keys)["study"].agg(frozenset).rename("members")
        pooled = pooled[pooled["method"] != self.focus].join(members, keys)
        answers = {}
        for pool, of_pool in pooled.groupby("study", sort=False):
            for kind, regime in MAIN_ROWS:
                title = f"When {_describe_test(kind, regime)} ({REGIME_TITLES[regime]})"
                rows = rows_where(of_pool, kind=kind, regime=regime).dropna(subset="ratio")
                question = title if len(of_pool) == len(pooled) else f"{capitalise(pool)}. {title}"
                answers[question] = self._write_answer(rows)
        return answers

    def _write_answer(self, rows: pd.DataFrame) -> str:
        """Return sentences on the best other method, and on which clearly differ from the focus.

        `rows` are the pooled ratios of one kind and regime, with the studies in each as `members`.
        Ratios over different studies cannot be ranked, so methods that lack a study are only named.
        """
        if rows.empty:
            return f"No study has {MIN_TARGETS} predicted genes with such a test to compare."
        widest = max(rows["members"], key=len)
        is_comparable = rows["members"].map(lambda studies: studies == widest)
        apart = [self.methods[name].prose for name in rows["method"][~is_comparable]]
        rows = rows[is_comparable]
        best = rows.loc[rows["ratio"].idxmin()]
        sentences = [
            f"Of the other methods, {self.methods[best['method']].prose} has the lowest error, "
            f"{format_estimate(best, 'ratio')} times that of {self.prose}."
        ]
        if best["n_screens"] > 1:
            sentences.append(f"Taken screen by screen, it is {_describe_wins(best)}.")
        clear = {"better": rows[rows["ratio_high"] < 1], "worse": rows[rows["ratio_low"] > 1]}
        verdicts = []
        for how, some in clear.items():
            if names := [self.methods[name].prose for name in some["method"]]:
                verb = "is" if len(names) == 1 else "are"
                verdicts.append(f"{join_names(names)} {verb} clearly {how} than {self.prose}")
        verdict = ", and ".join(verdicts) or f"no method clearly differs from {self.prose}"
        scope = "Over the screens together" if rows["n_screens"].max() > 1 else "On one screen only"
        sentences.append(f"{scope}, {verdict}.")
        if apart:
            sentences.append(f"This leaves out {join_names(apart)}, which some studies lack.")
        return " ".join(sentences)

    def _make_grids(self, table: pd.DataFrame, texts: pd.Series) -> list[Grid]:
        """Return the page's tables of `texts`, as methods by studies, for each kind and regime."""
        return [
            Grid(title, ["Method", *wide], wide.reset_index().to_numpy().tolist())
            for title, wide in pivot_by_study(table, texts, self.labels).items()
        ]

    def _make_sections(self) -> list[Section]:
        """Return the page's sections: methods, ratios, worst case, screens in general, ranks."""
        table, pooled = self.table, rows_where(self.table, dataset=POOLED)
        ratios = self._make_grids(table, format_ratios(table, "ratio"))
        worst = self._make_grids(table, format_ratios(table, "worst_ratio"))
        over_screens = self._make_grids(pooled, pooled.apply(_format_over_screens, axis=1))
        lines = {m.name: explain_method(m, s.about) for s in self.studies for m in s.about.methods}
        explained = [(method.label, lines[name]) for name, method in self.methods.items()]
        by_screen = BY_SCREEN_NOTE.format(screens=MIN_SCREENS)
        return [
            Section("The methods", grids=[Grid("", ["Method", "What it does"], explained)]),
            Section("The ratios in each study", [self.mark], self._list_caveats(), grids=ratios),
            Section("The worst case", [WORST_CASE_NOTE], figures=["worst_ratios"], grids=worst),
            Section(
                "What to expect of other screens", [by_screen], grids=over_screens, folded=True
            ),
            Section("Mean ranks in each study", figures=["rankings"], folded=True),
        ]

    @property
    def _title(self) -> str:
        """The first line of the terminal's text, and the page's title."""
        studies = "1 study" if len(self.studies) == 1 else f"{len(self.studies)} studies"
        return f"The methods compared with {self.prose}, in {studies}"

    @property
    def _introduction(self) -> str:
        """The sentences before the answers, which explain their numbers and terms."""
        text = f"{INTRODUCTION.format(focus=self.prose)} {POOL_NOTE}"
        if any(method.informed for method in self.methods.values()):
            text += " These answers leave out the methods that know something of the test shift."
        return text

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
            brief.append('Some studies have warnings of their own. See "The warnings in full".')
        if self._describe_gaps() or self._describe_unpooled():
            brief.append(
                'Some pooled ratios leave out a study. "The ratios in each study" says which.'
            )
        how = " ".join([how, *describe_origins(self.methods.values())])
        simulated = sorted({s.about.dataset for s in self.studies if s.about.simulated})
        caption = partial(FOREST_CAPTION.format, focus=self.prose)
        figures = {
            "summary": ("Ratios of errors", caption(error="test error"), images["ratios.png"]),
            "worst_ratios": (
                "Ratios of worst-case errors",
                caption(error="worst-case error"),
                images["worst_ratios.png"],
            ),
            "rankings": ("Mean ranks", RANKS_CAPTION, images["rankings.png"]),
        }
        return fill_template(
            self._title,
            f"{self._introduction} {self.mark}",
            self._write_answers(),
            self._make_sections(),
            figures,
            brief=brief,
            doubts=doubts,
            simulated=f"These data are simulated: {join_names(simulated)}." if simulated else "",
            methods=how,
            references=dict.fromkeys(r for s in self.studies for r in list_references(s.about)),
            settings="---\n".join(study.about.text for study in self.studies),
        )

    def headline(self) -> str:
        """Return the warnings, the pooled answers and the caveats as text for a terminal."""
        warnings = [f"Warning: {warning}" for warning in self.warnings]
        answers = [f"{title}: {answer}" for title, answer in self._write_answers().items()]
        opening = [
            f"{wrap_paragraph(text)}\n" for text in (*warnings, self._introduction, *answers)
        ]
        closing = map(wrap_paragraph, (self.mark, *self._list_caveats()))
        return "\n".join([self._title, *opening, *closing])


def _describe_test(kind: str, regime: str) -> str:
    """Return a clause such as "a predictor is perturbed in a new direction"."""
    return f"{OPENINGS[kind].removeprefix('When ')} {DIRECTIONS[regime]}"


def _describe_wins(row: pd.Series) -> str:
    """Return a phrase such as "clearly better on 2 of 3 screens and clearly worse on 0"."""
    screens = "screen" if row["n_screens"] == 1 else "screens"
    return (
        f"clearly better on {row['screens_better']:.0f} of {row['n_screens']} {screens} and "
        f"clearly worse on {row['screens_worse']:.0f}"
    )


def _format_over_screens(row: pd.Series) -> str:
    """Return a pooled ratio as text, with its interval over screens and its wins and losses."""
    if not row["n_screens"]:
        return "none"
    ratio = format_interval(row["ratio"], row["over_screens_low"], row["over_screens_high"])
    return f"{ratio}; {_describe_wins(row)}"
