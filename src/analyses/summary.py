"""What did the study find? A few sentences and one figure, from the other analyses' tables."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ..study.selection import TIE
from ..study.split import MAIN_REGIMES, MAIN_ROWS
from .claims import CONTRADICTED, MIN_TARGETS, SUPPORTED, compute_held_out_share, list_empty_regimes
from .comparisons import compute_regret, divide_by_best
from .planted import describe_lead
from .selection import describe_unseen_term_off
from .sensitivity import find_reversal_verdicts
from .shared.charts import draw_heat_map, find_centres
from .shared.drawing import Figure, annotate_empty, make_figure
from .shared.result_tables import ResultTables
from .shared.section import Plot
from .shared.words import (
    REGIME_TITLES,
    SELECTION_TITLES,
    capitalise,
    describe_origins,
    format_number,
    format_regret,
    join_names,
)
from .statuses import INDEFINITE_MARK, INDEFINITE_NOTE, find_inflated_errors

ROW_TITLES = [f"{kind.capitalize()} shift,\n{REGIME_TITLES[regime]}" for kind, regime in MAIN_ROWS]
WORST_CASE = "In the worst case"
NARROW_LEAD = 1.02  # a lead is narrow if the second error over the lowest is below this
MAX_LEVELS_NAMED = 4  # in one sentence
DARKEST_RATIO = 3  # an error of this many times the best one gets the darkest shade


def tabulate_main_errors(results: ResultTables, column: str = "mse") -> pd.DataFrame:
    """Return the mean errors, with a row for each ranked method and a column for each `MAIN_ROWS`.

    The method with the lowest regret comes first. `column` may also be "worst_mse".
    """
    errors = results.ranking.pivot(index="method", columns=["kind", "regime"], values=column)
    names = [method.name for method in results.about.uninformed_methods]
    errors = errors.reindex(names)[MAIN_ROWS].dropna(how="all")
    return errors.loc[compute_regret(errors).sort_values(kind="stable").index]


def write_answers(results: ResultTables) -> dict[str, str]:
    """Return the study's main findings as sentences, by the question that each one answers."""
    errors = tabulate_main_errors(results)
    answers = {
        "Does the ranking change?": _describe_reversal(results),
        "Lowest error": _describe_lowest_errors(results, errors),
        WORST_CASE: _describe_worst_case(results, errors),
        "Safest overall": _describe_safest(results, errors),
        "With true effects": describe_lead(results),
        "Main doubt": next(_list_doubts(results, errors)),
    }
    return {question: answer for question, answer in answers.items() if answer}


def _describe_reversal(results: ResultTables) -> str:
    """Return the answer to whether anchor regression and Rob-ID swap places between the regimes."""
    claim = results.table("claims", claim="ranking_changes").iloc[0]
    if claim["verdict"] not in (SUPPORTED, CONTRADICTED):
        return f"Inconclusive: {claim['reason']}."
    seen, unseen = (format_number(np.exp(claim[regime])) for regime in MAIN_REGIMES)
    return (
        f"{'Yes' if claim['verdict'] == SUPPORTED else 'No'}. When a predictor is knocked down, "
        f"anchor regression has {seen} times Rob-ID's error if the shift is identifiable, and "
        f"{unseen} times if not."
    )


def _find_leaders(values: pd.Series) -> list[str]:
    """Return the names of the methods that have the lowest value, or tie for it."""
    return list(values.index[values <= values.min() * (1 + TIE)])


def _name_leaders(results: ResultTables, methods: list[str]) -> str:
    """Return the names of one or two methods in prose, or else how many are in the tie."""
    if len(methods) > 2:
        return f"{len(methods)} methods in a tie"
    return join_names([results.method(name).prose for name in methods])


def _describe_leaders(results: ResultTables, errors: pd.DataFrame, kind: str) -> str:
    """Return a phrase that names the method with the lowest error in each regime of one kind."""
    leaders = [_find_leaders(errors[kind, regime]) for regime in MAIN_REGIMES]
    seen, unseen = (_name_leaders(results, of_regime) for of_regime in leaders)
    if not unseen:
        return f"{seen} if identifiable" if seen else ""
    if not seen:
        return f"{unseen} if non-identifiable"
    if leaders[0] == leaders[1]:
        return f"{seen}, identifiable or not"
    return f"{seen} if identifiable, and {unseen} if not"


def _describe_lowest_errors(results: ResultTables, errors: pd.DataFrame) -> str:
    """Return sentences on which methods have the lowest error under each kind of shift."""
    openings = {"predictor": "When a predictor is knocked down", "other": "For other knock-downs"}
    parts = [
        f"{opening}, {leaders}."
        for kind, opening in openings.items()
        if (leaders := _describe_leaders(results, errors, kind))
    ]
    ratios = divide_by_best(errors)
    if any(_lead_is_narrow(ratios[row]) for row in MAIN_ROWS):
        parts.append(f"Some leads are under {NARROW_LEAD - 1:.0%}.")
    return " ".join(parts)


def _describe_worst_case(results: ResultTables, errors: pd.DataFrame) -> str:
    """Return a sentence on where another method leads in the worst case than on average, or ""."""
    worst = tabulate_main_errors(results, "worst_mse")
    ratios = divide_by_best(worst)
    by_leader: dict[str, list[str]] = {}
    is_narrow = False
    for kind, regime in MAIN_ROWS:
        leaders = _find_leaders(worst[kind, regime])
        former = _find_leaders(errors[kind, regime])
        if leaders and set(leaders).isdisjoint(former):
            groups = by_leader.setdefault(_name_leaders(results, leaders), [])
            groups.append(f"{REGIME_TITLES[regime]} {kind}")
            is_narrow |= ratios.loc[former, (kind, regime)].min() < NARROW_LEAD
    if not by_leader:
        return ""
    leads = [f"to {name} under {join_names(some)} shifts" for name, some in by_leader.items()]
    caveat = f" Not every lead reaches {NARROW_LEAD - 1:.0%}." if is_narrow else ""
    return f"The lead passes {join_names(leads)}.{caveat}"


def _lead_is_narrow(ratios: pd.Series) -> bool:
    """Return whether the second method is close behind the best, yet not tied with it."""
    in_order = sorted(ratios.dropna())
    return len(in_order) > 1 and 1 + TIE < in_order[1] < NARROW_LEAD


def _describe_safest(results: ResultTables, errors: pd.DataFrame) -> str:
    """Return a sentence on the method with the lowest regret, or "" if fewer than two are ranked.

    If the user chose a focus other than Rob-ID, and it is not the safest, its regret is added.
    """
    if len(errors) < 2:
        return ""
    regrets = compute_regret(errors)
    safest = _find_leaders(regrets)
    focus = results.about.settings.focus
    text = f"{capitalise(_name_leaders(results, safest))}, {_describe_regret(regrets.min())}."
    if focus != "rob_id" and focus in regrets and focus not in safest:
        text += f" For {results.method(focus).prose}: {_describe_regret(regrets[focus])}."
    return text


def _describe_regret(ratio: float) -> str:
    """Return a regret in words, such as "at worst 12% behind the best"."""
    if ratio <= 1 + TIE:
        return "never behind the best"
    if ratio < 1.01:
        return "always within 1% of the best"
    if ratio < 2:
        return f"at worst {ratio - 1:.0%} behind the best"
    return f"at worst with {format_regret(ratio)} the best error"


def _list_doubts(results: ResultTables, errors: pd.DataFrame) -> Iterator[str]:
    """Yield sentences with reasons to doubt the findings, the most important first.

    There is always at least one.
    """
    targets = len(results.table("tasks"))
    no_span = results.no_span_share
    if errors.empty:
        yield "No method has a result under an identifiable or a non-identifiable shift."
    if results.selection == "oracle":
        yield "Settings were chosen on the test shifts, so all errors are optimistic."
    verdict = results.table("claims", claim="ranking_changes")["verdict"].iloc[0]
    answer = "The reversal" if verdict == SUPPORTED else "The unchanged order"
    opposite = {SUPPORTED: CONTRADICTED, CONTRADICTED: SUPPORTED}.get(verdict)
    by_rule = results.table("claims_by_selection", claim="ranking_changes", verdict=opposite)
    if rules := [SELECTION_TITLES[rule] for rule in by_rule["selection"] if rule != "oracle"]:
        yield f"{answer} is contradicted with {join_names(rules, 'and with')}."
    by_level = find_reversal_verdicts(results) if opposite else {}
    if levels := [level for level, other in by_level.items() if other == opposite]:
        yield f"{answer} is contradicted {_join_levels(levels)}."
    if len(results.table_or_empty("placebo", level="warning")):
        yield "Groups of control cells differ too, so a shift may not be the knock-down's doing."
    if no_span > 0.5:
        yield (
            f"These results rest on the {1 - no_span:.0%} of draws in which training showed a "
            "shift."
        )
    if targets < MIN_TARGETS:
        noun = "targets" if targets > 1 else "target"
        yield f"With {targets} {noun}, no comparison is firm."
    if empty := list_empty_regimes(results, ["predictor"]):
        yield f"There are no {join_names(empty)}."
    if levels := [level for level, other in by_level.items() if other != verdict]:
        yield f"{answer} is not confirmed {_join_levels(levels)}."
    if _mean_is_unbeaten(results):
        yield "Under non-identifiable shifts no method clearly beats predicting the control mean."
    if (held_out := compute_held_out_share(results)) > 0.5:
        yield (
            f"{held_out:.0%} of the identifiable shifts are just held-out cells of a perturbation "
            "trained on."
        )
    yield "This is one screen, and other screens or genes can give another ranking."


def _join_levels(levels: list[str]) -> str:
    """Join the phrases with "or". If there are too many, name the first few and count the rest."""
    if len(levels) > MAX_LEVELS_NAMED:
        named = levels[: MAX_LEVELS_NAMED - 1]
        levels = [*named, f"with {len(levels) - len(named)} other choices"]
    return join_names(levels, "or")


def _mean_is_unbeaten(results: ResultTables) -> bool:
    """Return whether no method clearly beats the control mean.

    Only non-identifiable predictor shifts are considered.
    """
    where: dict[str, Any] = {"kind": "predictor", "regime": "non_identifiable", "versus": "mean"}
    rows = results.table_or_empty("comparisons", extra_knowledge="none", **where)
    return len(rows) > 0 and not (rows["ratio_high"] < 1).any()


def draw_summary(results: ResultTables) -> Figure:
    """Draw a table of each method's mean errors and regret, shaded by the distance to the best."""
    errors = tabulate_main_errors(results)
    mark = results.mark([results.method(name) for name in errors.index])
    figure, [[axes]] = make_figure(1, 1, 1.25 + 0.32 * max(len(errors), 2), mark, width=6.6)
    axes.spines[:].set_visible(False)
    if errors.empty:
        axes.set(xticks=[], yticks=[])
        annotate_empty(axes, "no shift is identifiable or non-identifiable")
        return figure
    ratios = divide_by_best(errors).set_axis(ROW_TITLES, axis=1)
    ratios["At worst,\nagainst the best"] = compute_regret(errors)
    numbers = errors.map(format_number).replace("", "no shifts")
    driven_up = find_inflated_errors(results, results.selection)
    for name, kind, regime in driven_up:
        numbers.loc[name, (kind, regime)] += INDEFINITE_MARK
    texts = np.column_stack([numbers, compute_regret(errors).map(format_regret)])
    shades = np.sqrt(np.log(ratios.fillna(1)) / np.log(DARKEST_RATIO)).clip(upper=1)
    draw_heat_map(axes, shades.rename_axis(index=None), texts)
    axes.set_xticks(find_centres(ratios.columns), ratios.columns)
    axes.set_yticks(find_centres(ratios.index), ratios.index.map(results.method_labels))
    lowest = np.ravel(ratios <= ratios.min() * (1 + TIE))
    for text, is_lowest in zip(axes.texts, lowest, strict=True):
        text.set(weight="bold" if is_lowest else "normal")
    axes.axvline(len(MAIN_ROWS), color="0.2", linewidth=0.8)
    axes.tick_params(labeltop=True, labelbottom=False)
    legend = "Mean squared test error. Bold is lowest; darker is further behind."
    axes.set_xlabel(f"{legend}\n{INDEFINITE_NOTE}" if driven_up else legend, size="small")
    return figure


def _write_caption(results: ResultTables) -> str:
    """Return the caption of the summary figure, with any caveats on the methods that it shows."""
    text = (
        "Mean errors over the predicted genes. A predictor shift knocks down one of the gene's "
        "predictors, and an “other” shift anything else. The last column is the regret: how far a "
        "method is behind the best one in its worst column. Columns have different test cells."
    )
    origins = describe_origins(results.about.methods)
    return " ".join([text, *origins, *describe_unseen_term_off({"": results}, results.selection)])


FIGURES = {
    "summary": Plot(
        "Summary", "rankings_by_selection", draw_summary, _write_caption, settings="selected"
    ),
}
