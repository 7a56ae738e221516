"""What did the study find? A few sentences and one figure, from the other analyses' tables."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..study.selection import TIE
from ..study.split import MAIN_REGIMES, MAIN_ROWS
from ..study.statistics import EXACT
from .claims import CONTRADICTED, MIN_TARGETS, SUPPORTED, empty_regimes, held_out_share
from .sensitivity import overturning_levels
from .shared.drawing import Plot, canvas, say
from .shared.result_tables import ResultTables
from .shared.words import behind, capitalised, joined, number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ROW_TITLES = (
    "Predictor shift,\nidentifiable",
    "Predictor shift,\nnon-identifiable",
    "Other shift,\nnon-identifiable",
)
NARROW = 1.02  # the second error over the first
MOST_LEVELS = 4  # in one sentence
DARKEST = 3  # times the best error


def main_errors(findings: ResultTables) -> pd.DataFrame:
    """The mean error of each ranked method (rows) in each of `MAIN_ROWS`, the safest first."""
    errors = findings.ranking.pivot(index="method", columns=["kind", "regime"], values="mse")
    errors = errors.reindex([m.name for m in findings.about.plain_methods])[MAIN_ROWS].dropna(
        how="all"
    )
    return errors.loc[_ratios(errors).max(axis=1).sort_values(kind="stable").index]


def _ratios(errors: pd.DataFrame) -> pd.DataFrame:
    return errors.clip(lower=EXACT) / errors.min().clip(lower=EXACT)


def sentences(findings: ResultTables) -> dict[str, str]:
    """The answer, by the question that each sentence answers."""
    errors = main_errors(findings)
    found = {
        "Does the ranking change?": _ranking_changes(findings),
        "Lowest error": _best(findings, errors),
        "Safest overall": _safest(findings, errors),
        "Main doubt": next(_doubts(findings, errors)),
    }
    return {question: answer for question, answer in found.items() if answer}


def _ranking_changes(findings: ResultTables) -> str:
    claim = findings.table("claims", claim="ranking_changes").iloc[0]
    if claim["verdict"] not in (SUPPORTED, CONTRADICTED):
        return f"Inconclusive: {claim['reason']}."
    pair = ["anchor regression", "Rob-ID"][:: 1 if claim["identifiable"] < 0 else -1]
    lead = f"When a predictor is knocked down, {pair[0]} beats {pair[1]}"
    if claim["verdict"] == CONTRADICTED:
        return f"No. {lead} whether or not the shift is identifiable."
    return f"Yes. {lead} if the shift is identifiable, and loses if not."


def _leaders(values: pd.Series) -> list[str]:
    return list(values.index[values <= values.min() * (1 + TIE)])


def _names(findings: ResultTables, methods: list[str]) -> str:
    if len(methods) > 2:
        return f"{len(methods)} methods in a tie"
    return joined([findings.method(name).prose for name in methods])


def _best(findings: ResultTables, errors: pd.DataFrame) -> str:
    seen, unseen, other = (_leaders(errors[row]) for row in MAIN_ROWS)
    if seen and unseen:
        predictor = _names(findings, seen) + (
            ", identifiable or not"
            if seen == unseen
            else f" if identifiable, and {_names(findings, unseen)} if not"
        )
    else:
        predictor = f"{_names(findings, seen or unseen)} if {'non-' * (not seen)}identifiable"
    parts = [f"When a predictor is knocked down, {predictor}."] * bool(seen or unseen)
    if other:
        parts.append(f"For other knock-downs, if non-identifiable, {_names(findings, other)}.")
    leads = (np.sort(_ratios(errors)[row].dropna())[1:2] for row in MAIN_ROWS)
    if any(1 + TIE < lead < NARROW for own in leads for lead in own):
        parts.append(f"Some leads are under {NARROW - 1:.0%}.")
    return " ".join(parts)


def _safest(findings: ResultTables, errors: pd.DataFrame) -> str:
    if len(errors) < 2:
        return ""
    regret = _ratios(errors).max(axis=1)
    least = regret.min()
    if least <= 1 + TIE:
        gap = "never behind the best"
    elif least < 1.01:
        gap = "always within 1% of the best"
    elif least < 2:
        gap = f"at worst {least - 1:.0%} behind the best"
    else:
        gap = f"at worst with {behind(least)} the best error"
    return f"{capitalised(_names(findings, _leaders(regret)))}, {gap}."


def _doubts(findings: ResultTables, errors: pd.DataFrame) -> Iterator[str]:
    """Reasons for doubt, the most important first."""
    targets, no_span = len(findings.table("tasks")), findings.no_span_share
    if errors.empty:
        yield "No method has a result under an identifiable or a non-identifiable shift."
    if findings.selection == "oracle":
        yield "Settings were chosen on the test shifts, so all errors are optimistic."
    if len(findings.optional("placebo", level="warning")):
        yield "Groups of control cells differ too, so a shift may not be the knock-down's doing."
    if no_span > 0.5:
        yield (
            f"These results rest on the {1 - no_span:.0%} of draws in which training showed a "
            "shift."
        )
    if targets < MIN_TARGETS:
        yield f"With {targets} target{'s' * (targets > 1)}, no comparison is firm."
    if empty := [name for name in empty_regimes(findings) if "predictor" in name]:
        yield f"There are no {joined(empty)}."
    if levels := overturning_levels(findings):
        verdict = findings.table("claims", claim="ranking_changes")["verdict"].iloc[0]
        answer = "The reversal" if verdict == SUPPORTED else "The unchanged order"
        if len(levels) > MOST_LEVELS:
            levels[MOST_LEVELS - 1 :] = [f"with {len(levels) - MOST_LEVELS + 1} other choices"]
        yield f"{answer} is not confirmed {joined(levels, 'or')}."
    if _mean_is_unbeaten(findings):
        yield "Under non-identifiable shifts no method clearly beats predicting the control mean."
    if (held_out := held_out_share(findings)) > 0.5:
        yield (
            f"{held_out:.0%} of the identifiable shifts are just held-out cells of a perturbation "
            "trained on."
        )
    yield f"The {targets} targets share cells, so the intervals may be too narrow."


def _mean_is_unbeaten(findings: ResultTables) -> bool:
    where: dict[str, Any] = {"kind": "predictor", "regime": MAIN_REGIMES[1], "versus": "mean"}
    rows = findings.optional("comparisons", extra_knowledge="none", **where)
    return len(rows) > 0 and not (rows["ratio_high"] < 1).any()


def draw_summary(findings: ResultTables) -> "Figure":
    errors = main_errors(findings)
    mark = findings.mark([findings.method(name) for name in errors.index])
    figure, [[axes]] = canvas(1, 1, 1.25 + 0.32 * max(len(errors), 2), mark, width=5.8)
    axes.spines[:].set_visible(False)
    for heading in figure.texts:  # it explains the * of the sentences beside it, too
        heading.set_fontsize("small")
    if errors.empty:
        axes.set(xticks=[], yticks=[])
        say(axes, "no shift is identifiable or non-identifiable")
        return figure
    ratios = _ratios(errors).to_numpy()
    ratios = np.column_stack([ratios, np.nanmax(ratios, axis=1)])
    shades = np.sqrt(np.log(ratios) / np.log(DARKEST)).clip(max=1)  # black stays legible
    axes.pcolormesh(shades, vmin=0, vmax=1.6, cmap="Oranges", edgecolors="white", lw=1.5)
    for (y, x), ratio in np.ndenumerate(ratios):
        text = behind(ratio) if x == len(MAIN_ROWS) else number(errors.iloc[y, x])
        weight = "bold" if ratio <= np.fmin.reduce(ratios[:, x]) * (1 + TIE) else "normal"
        place: dict[str, Any] = {"ha": "center", "va": "center", "in_layout": False}
        axes.text(x + 0.5, y + 0.5, text or "no shifts", weight=weight, **place)
    axes.axvline(len(MAIN_ROWS), color="0.2", linewidth=0.8)
    axes.set_xticks(
        np.arange(len(MAIN_ROWS) + 1) + 0.5, [*ROW_TITLES, "At worst,\nagainst the best"]
    )
    axes.set_yticks(np.arange(len(errors)) + 0.5, errors.index.map(findings.method_labels))
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.set_xlabel(
        "Mean squared test error. Bold is lowest; darker is further behind.", size="small"
    )
    axes.invert_yaxis()
    return figure


def _caption(findings: ResultTables) -> str:
    text = (
        "Mean errors over the predicted genes. A predictor shift knocks down one of the gene's "
        "predictors, and an “other” shift any other gene. The last column is the regret: how far a "
        "method is behind the best one in its worst column. Columns have different test cells."
    )
    gated = any(method.method == "rob_id_gate" for method in findings.about.methods)
    return text + " Gated Rob-ID was designed on the RPE1, TAP-seq and Papalexi cells." * gated


FIGURES = {
    "summary": Plot(
        "Summary", "rankings_by_selection", draw_summary, _caption, follows_selection=True
    ),
}
