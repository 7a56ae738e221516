"""A study's findings in a few sentences, which open both the terminal's text and the page.

They use no term that they or `describe_study` do not explain. They say "perturbed", since a screen
may as well raise its genes as knock them down.
"""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..analyses.claims import (
    CONTRADICTED,
    MAX_NO_SPAN_SHARE,
    MIN_TARGETS,
    SUPPORTED,
    compute_held_out_share,
    list_empty_regimes,
)
from ..analyses.comparisons import compute_regret
from ..analyses.gains import MIN_GAIN, summarise_gains
from ..analyses.planted import describe_lead
from ..analyses.rankings import compare_with_control_mean
from ..analyses.sensitivity import find_reversal_verdicts
from ..analyses.shared.measurements import rows_where
from ..analyses.shared.result_tables import ResultTables
from ..analyses.shared.words import (
    SELECTION_TITLES,
    capitalise,
    count_genes,
    format_number,
    join_names,
)
from ..analyses.summary import tabulate_main_errors
from ..methods.registry import names_by_built_in
from ..study.selection import TIE
from ..study.split import MAIN_REGIMES

MAX_GENES_NAMED = 12
MAX_LEVELS_NAMED = 4  # in one sentence
DIRECTIONS = {
    "identifiable": "in a direction that training showed",
    "non_identifiable": "in a new direction",
}
OPENINGS = {"predictor": "When a predictor is perturbed", "other": "When another gene is perturbed"}
CLEAR_GAIN = (
    "A method clearly beats the control mean for one gene if its error there is at least "
    f"{MIN_GAIN:.0%} lower, with 95% confidence."
)
REVERSAL_WITHOUT_GAIN = "Only between methods that do not clearly beat the control mean."
EARLIER_RELEASE = (
    "An earlier release of robid made these results. Its intervals are too narrow, so run the "
    "study again before you rely on a verdict."
)


def describe_gain(results: ResultTables) -> str:
    """Return the first sentence: how much the best method gains on the control mean, if any does.

    It is "" if only the control mean was ranked, and for the results of an earlier release.
    """
    if "gains" not in results.tables or (gains := summarise_gains(results)).empty:
        return ""
    fixed = " at the fixed settings" if results.selection == "oracle" else ""
    if not gains["wins"].any():
        exceptions = results.table("gains", clear=True)["symbol"].unique()
        apart = f", except for {_name_genes(list(exceptions))}" if len(exceptions) else ""
        return (
            f"No method predicts clearly better than the control mean over all perturbations{fixed}"
            f"{apart}, so no winner is named. The lowest error is "
            f"{_format_times(gains.iloc[0], first=True)} that of the control mean."
        )
    best = gains[gains["wins"]].iloc[0]
    interval = ""
    if pd.notna(best["ratio_high"]):
        least, most = 1 - best["ratio_high"], 1 - best["ratio_low"]
        interval = f" (95% interval: {least:z.0%} to {most:.0%})"
    return (
        f"Over all perturbations{fixed}, the best method, {results.method(best['method']).prose}, "
        f"has an error {1 - best['ratio']:.0%}{interval} below that of the control mean, and "
        f"clearly beats it for {best['n_clear']} of {count_genes(best['n_targets'])}."
    )


def describe_study(results: ResultTables) -> str:
    """Return sentences that name the predicted genes, and explain the terms of the answers."""
    symbols = sorted(results.table("tasks")["symbol"])
    count = results.about.settings.predictors
    which = f"each of the {len(symbols):,} genes in the panel ({_name_genes(symbols)})"
    sources = f"{count} other genes, its predictors" if count > 1 else "one other, its predictor"
    return (
        f"The expression of {which if len(symbols) > 1 else symbols[0]} was predicted from that of "
        f"{sources}, in the same cell. The control mean ignores the predictors, and always gives "
        "the gene's mean in the unperturbed control cells. A perturbation, whether of a predictor "
        "or of another gene, can shift the predictors' expression. That shift is identifiable if "
        "it goes in a direction that training showed, and non-identifiable if it goes in a new "
        "one. Ratios of errors are geometric means over the genes, and their intervals "
        "reflect how much the genes differ. "
        + (CLEAR_GAIN if results.about.target_correlation else EARLIER_RELEASE)
    )


def _name_genes(symbols: list[str]) -> str:
    """Return the symbols as a list in prose. Of many, it names the first and counts the rest."""
    if len(symbols) > MAX_GENES_NAMED:
        symbols = [*symbols[: MAX_GENES_NAMED - 2], f"{len(symbols) - MAX_GENES_NAMED + 2:,} more"]
    return join_names(symbols)


def write_answers(results: ResultTables) -> dict[str, str]:
    """Return the findings that follow the first sentence, by the question that each one answers.

    No method is put first unless one clearly beats the control mean, and training showed a shift in
    most draws.
    """
    errors = tabulate_main_errors(results)
    has_gain = "gains" not in results.tables or summarise_gains(results)["wins"].any()
    answers = {"Does the ranking change?": _describe_reversal(results, has_gain)}
    if has_gain and results.no_span_share <= MAX_NO_SPAN_SHARE:
        answers["Lowest error"] = _describe_lowest_errors(results, errors)
        answers["Safest overall"] = _describe_safest(results, errors)
        answers["With added effects"] = describe_lead(results)
    answers["Main doubt"] = next(_list_doubts(results, errors))
    return {question: answer for question, answer in answers.items() if answer}


def _format_times(row: pd.Series, first: bool = False) -> str:
    """Return a row's `ratio` as in "2.29 times (1.23 to 4.26)". The `first` says what that is."""
    text = f"{format_number(row['ratio'])} times"
    if pd.isna(row["ratio_high"]):
        return text
    ends = f"{format_number(row['ratio_low'])} to {format_number(row['ratio_high'])}"
    return f"{text} ({'95% interval: ' if first else ''}{ends})"


def _describe_reversal(results: ResultTables, has_gain: bool) -> str:
    """Return whether anchor regression and Rob-ID change places, with their ratio in each regime.

    `has_gain` says whether any method beats the control mean. If the focus is another method, a
    last sentence says how that did.
    """
    claim = results.table("claims", claim="ranking_changes").iloc[0]
    if results.no_span_share > MAX_NO_SPAN_SHARE:
        return f"That cannot be told, because {claim['reason']}."
    if not claim["n_targets"]:
        lacking = "no predicted gene was tested in both old and new directions"
        reason = claim["reason"] if "ranked" in claim["reason"] else lacking
        return f"That cannot be told, because {reason}. {_describe_focus(results)}".strip()
    ends = {"ratio": "", "ratio_low": "_low", "ratio_high": "_high"}
    seen, unseen = (
        pd.Series({name: np.exp(claim.get(regime + end, np.nan)) for name, end in ends.items()})
        for regime in MAIN_REGIMES
    )
    ratios = (
        "The test is whether anchor regression and Rob-ID change places once the direction is new. "
        f"{OPENINGS['predictor']}, the error of anchor regression is "
        f"{_format_times(seen, first=True)} that of Rob-ID {DIRECTIONS['identifiable']}, and "
        f"{_format_times(unseen)} {DIRECTIONS['non_identifiable']}."
    )
    if claim["verdict"] == SUPPORTED:
        opening = "Yes." if has_gain else REVERSAL_WITHOUT_GAIN
        text = f"{opening} {ratios} So the two methods change places."
    elif claim["verdict"] == CONTRADICTED:
        ahead = "anchor regression" if seen["ratio"] < 1 else "Rob-ID"
        text = f"No. {ratios} So {ahead} is ahead in both cases."
    elif claim["n_targets"] < MIN_TARGETS:
        text = f"That cannot be told from fewer than {MIN_TARGETS} genes. {ratios}"
    else:
        unclear = [row["ratio_low"] <= 1 <= row["ratio_high"] for row in (seen, unseen)]
        which = "The first interval includes" if unclear[0] else "The second interval includes"
        which = "Both intervals include" if all(unclear) else which
        text = f"Not clearly. {ratios} {which} 1, so it is open whether the two change places."
    return f"{text} {_describe_focus(results)}".strip()


def _describe_focus(results: ResultTables) -> str:
    """Return a sentence on a focus that is neither anchor regression nor Rob-ID, and else "".

    The focus is compared with Rob-ID under predictor shifts, or with the first of anchor
    regression, OLS and the control mean that was run.
    """
    focus = results.about.focus
    names = names_by_built_in(results.about.methods)
    rivals = [names[role] for role in ("rob_id", "anchor", "ols", "mean") if role in names]
    in_claim = [names.get(role) for role in ("rob_id", "anchor")]
    rivals = [name for name in rivals if name != focus.name]
    if not rivals or (all(in_claim) and focus.name in in_claim):
        return ""
    rows = results.table_or_empty(
        "comparisons", kind="predictor", method=focus.name, versus=rivals[0]
    )
    rival = results.method(rivals[0]).prose
    parts = [
        f"{_format_times(row)} that of {rival} {DIRECTIONS[row['regime']]}"
        for _, row in rows.iterrows()
        if row["regime"] in DIRECTIONS
    ]
    if not parts:
        return ""
    return f"{OPENINGS['predictor']}, the error of {focus.prose} is {', and '.join(parts)}."


def _find_leaders(values: pd.Series) -> list[str]:
    """Return the names of the methods that have the lowest value, or tie for it."""
    return list(values.index[values <= values.min() * (1 + TIE)])


def _name_leaders(results: ResultTables, methods: list[str]) -> str:
    """Return the names of one or two methods in prose, or else how many are in the tie."""
    if len(methods) > 2:
        return f"a tie of {len(methods)} methods"
    return join_names([results.method(name).prose for name in methods])


def _describe_leader(results: ResultTables, errors: pd.Series, clear: list[str]) -> str:
    """Return a clause on the method with the lowest of the `errors` in one kind and regime.

    `clear` names the methods that clearly beat the control mean there, and the clause says if the
    leader is not among them. Without shifts it is "".
    """
    if not (leaders := _find_leaders(errors)):
        return ""
    if not clear:
        return "no method clearly beats the control mean"
    verb = "have" if len(leaders) == 2 else "has"
    but = "" if leaders[0] in clear else ", though not clearly below the control mean's"
    return f"{_name_leaders(results, leaders)} {verb} the lowest error{but}"


def _describe_lowest_errors(results: ResultTables, errors: pd.DataFrame) -> str:
    """Return sentences for each kind of shift, on the methods with the lowest error."""
    ratios = compare_with_control_mean(results, results.selection)
    clear = ratios[(ratios["ratio_high"] < 1) & (ratios["ratio"] < 1 - MIN_GAIN)]

    def describe(kind: str, regime: str) -> str:
        names = list(rows_where(clear, kind=kind, regime=regime)["method"])
        return _describe_leader(results, errors[kind, regime], names)

    sentences = []
    for kind, opening in OPENINGS.items():
        seen, unseen = (describe(kind, regime) for regime in MAIN_REGIMES)
        if seen and seen == unseen:
            sentences.append(f"{opening}, {seen}, whether or not the direction is new.")
            continue
        if seen:
            sentences.append(f"{opening} {DIRECTIONS['identifiable']}, {seen}.")
        if unseen:
            new = DIRECTIONS["non_identifiable"]
            sentences.append(f"{capitalise(new) if seen else f'{opening} {new}'}, {unseen}.")
    return " ".join(sentences)


def _describe_safest(results: ResultTables, errors: pd.DataFrame) -> str:
    """Return sentences on the method with the lowest regret, or "" if fewer than two are ranked.

    If the user chose a focus other than Rob-ID, and it is not the safest, its regret is added.
    """
    if len(errors) < 2:
        return ""
    regrets = compute_regret(errors)
    safest = _find_leaders(regrets)
    focus = results.about.settings.focus
    text = (
        f"{capitalise(_name_leaders(results, safest))}. In each column of the table, "
        f"its error is {_describe_regret(regrets.min())}."
    )
    if focus != "rob_id" and focus in regrets and focus not in safest:
        text += f" That of {results.method(focus).prose} is {_describe_regret(regrets[focus])}."
    return text


def _describe_regret(ratio: float) -> str:
    """Return a regret in words, such as "at most 12% above the best method's", rounded up."""
    if ratio <= 1 + TIE:
        return "the lowest"
    if ratio < 2:
        return f"at most {math.ceil(round(100 * (ratio - 1), 8))}% above the best method's"
    return f"up to {format_number(ratio)} times the best method's"


def _list_doubts(results: ResultTables, errors: pd.DataFrame) -> Iterator[str]:
    """Yield sentences with reasons to doubt the findings, the most important first.

    There is always at least one.
    """
    targets = len(results.table("tasks"))
    no_span = results.no_span_share
    if errors.empty:
        yield "No method has a result under an identifiable or a non-identifiable shift."
    if results.selection == "oracle":
        yield "The methods' settings were chosen on the test cells, so all errors are too low."
    verdict = results.table("claims", claim="ranking_changes")["verdict"].iloc[0]
    opposite = {SUPPORTED: CONTRADICTED, CONTRADICTED: SUPPORTED}.get(verdict)
    do = "do not change places" if verdict == SUPPORTED else "do change places"
    by_rule = results.table("claims_by_selection", claim="ranking_changes", verdict=opposite)
    if rules := [SELECTION_TITLES[rule] for rule in by_rule["selection"] if rule != "oracle"]:
        yield f"With {join_names(rules, 'and with')}, anchor regression and Rob-ID {do}."
    by_level = find_reversal_verdicts(results) if opposite else {}
    if levels := [level for level, other in by_level.items() if other == opposite]:
        yield f"{_join_levels(levels)}, anchor regression and Rob-ID {do}."
    if len(results.table_or_empty("placebo", level="warning")):
        yield (
            "Groups of control cells differ from each other too, so a shift need not be the "
            "perturbation's doing."
        )
    if no_span > MAX_NO_SPAN_SHARE:
        yield (
            f"In only {1 - no_span:.0%} of the random draws of training cells did the perturbation "
            "visibly shift the predictors. The table of errors rests on those draws."
        )
    if targets < MIN_TARGETS:
        yield f"With {targets} predicted gene{'s' * (targets > 1)}, no comparison is firm."
    if empty := list_empty_regimes(results, ["predictor"]):
        yield f"There are no {join_names(empty)}."
    if levels := [level for level, other in by_level.items() if other != verdict]:
        yield f"{_join_levels(levels)}, the answer about the ranking is no longer clear."
    if (held_out := compute_held_out_share(results)) > 0.5:
        yield (
            f"When a predictor is perturbed {DIRECTIONS['identifiable']}, the test cells "
            f"{'always' if held_out == 1 else 'mostly'} come from the very perturbation that was "
            "trained on. That is an easier test than a new perturbation."
        )
    yield "This is one screen, and other screens or genes can give another ranking."


def _join_levels(levels: list[str]) -> str:
    """Join the phrases with "or", to open a sentence. Of many, it names the first few."""
    if len(levels) > MAX_LEVELS_NAMED:
        named = levels[: MAX_LEVELS_NAMED - 1]
        levels = [*named, f"with {len(levels) - len(named)} other choices"]
    return capitalise(join_names(levels, "or"))
