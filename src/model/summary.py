"""Describe a model, and its errors on a screen, in sentences for the user."""

from collections.abc import Iterator
from textwrap import fill

import numpy as np
import pandas as pd

from ..analyses.shared.words import capitalise, format_number, join_names
from ..errors import argument, listing
from ..screens.read.symbols import spell_out_ids
from .scale_check import MIN_REFERENCE_GENES
from .schema import ModelFields

KIND_PHRASES = {"predictor": "perturbations of a predictor", "other": "other perturbations"}
COVERAGE_HEADINGS = {"hit": "Hits", "predictor": "Of a predictor", "other": "Others"}
MAX_HITS_IN_TEXT = 3
FORMAT_1_WARNING = (
    "This model is from an earlier release, and predicts as it did. Refit it: its predictors were "
    "scaled by totals that hold the response, so its errors may be too small and its predictions "
    "wrong on a file without the response. Nor was it validated on hits, nor can it check a scale."
)


def wrap_paragraphs(lines: list[str], indent: str = "") -> str:
    """Return the paragraphs, wrapped for a terminal. All but the first get the `indent`."""
    wrapped = (
        fill(line, 98, subsequent_indent=f"{indent}  ", break_on_hyphens=False) for line in lines
    )
    return f"\n{indent}".join(wrapped)


def describe_model(model: ModelFields, effects: pd.DataFrame) -> str:
    """Return a model's printed text: its errors, the identified `effects`, and its limits."""
    data = "simulated cells" if model.simulated else "cells"
    target = model.response.symbol
    if model.signature:
        target = f"the mean of {listing(gene.symbol for gene in model.signature)}"
    predictors = join_names([gene.symbol for gene in model.genes])
    lines = [
        f"Model of {target} from {predictors}, on {model.n_cells:,} {data}",
        *_describe_hits(model),
        *(_describe_kind(model, kind) for kind in KIND_PHRASES),
        _describe_effects(model, effects),
        *_list_caveats(model),
    ]
    return wrap_paragraphs(lines, "  ")


def describe_worst_shifts(hits: pd.DataFrame) -> str:
    """Return a sentence that names the hits whose mean shift is predicted worst."""
    missed = (hits["shift"] - hits["predicted_shift"]).abs()
    worst = hits.loc[missed.nlargest(MAX_HITS_IN_TEXT).index]
    shifts = [
        f"{spell_out_ids(hit.perturbation)} "
        f"({hit.shift:+#.2g}, predicted {hit.predicted_shift:+#.2g})"
        for hit in worst.itertuples()
    ]
    which = " that it predicts worst" if len(hits) > MAX_HITS_IN_TEXT else ""
    return f"The hits' mean shifts{which}: {join_names(shifts)}."


def describe_coverage(evaluation: pd.DataFrame) -> list[str]:
    """Return a line for the hits and each other kind, on how many errors stay under their bound.

    One count over all would pass over a group without a bound, which is usually the hits.
    """
    groups = evaluation["kind"].mask(evaluation["hit"], "hit")
    lines = []
    for group, name in COVERAGE_HEADINGS.items():
        rows = evaluation[groups == group]
        if rows["bound"].notna().any():
            covered = (rows["mse"] <= rows["bound"]).sum()
            lines.append(f"{name}: {covered:,} of {len(rows):,} under their bound")
        elif len(rows):
            lines.append(f"{name}: {len(rows):,}, without a bound")
    return lines


def _describe_hits(model: ModelFields) -> Iterator[str]:
    """Yield the paragraphs on the model's errors under hits, or on why there are none."""
    if model.hits is None:
        yield FORMAT_1_WARNING
    elif model.hits.empty:
        yield (
            "The screen had no hits: no perturbation clearly moved the response. So the model is "
            "untested under those that do, and no bound below holds for them."
        )
    else:
        text = _compare_errors(model, "hit", "the hits, which clearly move the response")
        if np.isnan(_get_kind_rows(model, "hit")["bound"]["model"]):
            worst = model.hits.loc[model.hits["mse"].idxmax()]
            label = spell_out_ids(worst["perturbation"])
            text += f" The largest error was {format_number(worst['mse'])}, under {label}."
        yield text
        yield _describe_new_pathway(model.hits)
        yield describe_worst_shifts(model.hits)


def _describe_new_pathway(hits: pd.DataFrame) -> str:
    """Return the sentences on the hits' error under the fit that saw none of them."""
    text = "Those errors are for a hit like the ones in this screen, since it trained on the rest."
    if "mse_without_hits" not in hits:
        return f"{text} Refit the model to learn its error for a new pathway."
    error = hits["mse_without_hits"].mean()
    text += (
        f" Fitted without any hit, its error under them is {format_number(error)}, which is the "
        "better guide for a hit in a new pathway."
    )
    if error >= hits["control_mean_mse"].mean():
        text += " There it is no better than the control mean."
    return text


def _describe_kind(model: ModelFields, kind: str) -> str:
    """Return a paragraph on the errors under one kind of perturbation, or say it is untested."""
    if _get_kind_rows(model, kind)["n_perturbations"]["model"]:
        return _compare_errors(model, kind, KIND_PHRASES[kind])
    if kind == "predictor" and model.trained_on:
        return f"No {KIND_PHRASES[kind]} were left out, so the model is untested under them."
    return f"The screen had no {KIND_PHRASES[kind]}, so the model is untested under them."


def _get_kind_rows(model: ModelFields, kind: str) -> pd.DataFrame:
    """Return the validation table's rows for one kind of perturbation, indexed by method."""
    return model.validation[model.validation["kind"] == kind].set_index("method")


def _compare_errors(model: ModelFields, kind: str, perturbations: str) -> str:
    """Return sentences that compare the model's error with the control mean's and OLS's.

    They are for one `kind`, which the text calls `perturbations`, and end with its bound.
    """
    rows = _get_kind_rows(model, kind)
    ours = rows.loc["model"]
    errors = rows["mse"]
    text = (
        f"Under {perturbations} ({ours['n_perturbations']:,}, held out in turn), its "
        f"{'mean squared ' if kind == 'hit' else ''}error is {format_number(errors['model'])}, the "
        f"control mean's {format_number(errors['mean'])} and OLS's {format_number(errors['ols'])}."
    )
    if errors["model"] >= errors["mean"]:
        text += " It is no better than the control mean."
    elif not ours["ratio_high"] < 1:
        text += " It is not clearly better than the control mean."
    if errors["ols"] < errors["model"] and format_number(errors["ols"]) != format_number(
        errors["model"]
    ):
        text += " OLS does better."
    if np.isnan(ours["bound"]):
        return f"{text} {capitalise(ours['note'])}."
    text += f" A new one's error should stay under {format_number(ours['bound'])}"
    unless = "" if kind == "hit" else ", unless it is a hit"
    return f"{text} (level {model.settings['bound_level']:g}){unless}."


def _describe_effects(model: ModelFields, effects: pd.DataFrame) -> str:
    """Return sentences that give the identified effects with their intervals, if there are any."""
    effects = effects[effects["identified"]].dropna()
    if effects.empty:
        if model.effect_intervals is None:
            return "Its effects have no intervals."
        rank = int(model.predictor.span.rank)
        combined = f", only effects along {rank} of their combinations" if rank else ""
        return f"Training identified no predictor's effect{combined}."
    known = [
        f"{row.Index} {row.effect:+#.2g} ({row.effect_low:+#.2g} to {row.effect_high:+#.2g})"
        for row in effects.itertuples()
    ]
    others = "" if len(effects) == len(model.genes) else ", and of no other predictor"
    return (
        f"Training identified the effect of {join_names(known)}{others}. An effect holds the other "
        "predictors fixed, so it is not all that a knock-down does. Intervals are at 95 %."
    )


def _list_caveats(model: ModelFields) -> Iterator[str]:
    """Yield sentences on how the predictors were scaled, and on what the model could not check."""
    if model.hits is None:
        return
    normalisation = model.normalisation
    excluded = listing(gene.symbol for gene in normalisation.excluded)
    if excluded and normalisation.target_sum:
        yield f"The predictors are scaled by totals without {excluded}."
    elif normalisation.rest_total:
        yield (
            f"The cells' totals are unknown, and {excluded} showed in the other genes through "
            "them. So the predictors are scaled by the sum of those other genes, and a new file "
            "needs them all."
        )
    elif excluded:
        yield (
            f"The cells' totals are unknown, so the predictors could not be scaled without "
            f"{excluded}. If that is a large share of the counts, these errors are too small."
        )
    else:
        yield (
            f"If {model.response.symbol} was computed from genes, its own genes may be among the "
            f"predictors, and these errors too small. Name them in {argument('exclude')}."
        )
    if model.kept_candidates:
        yield (
            f"Only the {model.kept_candidates:,} genes that `load_screen` kept were candidates. "
            "Fit on its source to choose among all."
        )
    if not model.scale_check.can_compare:
        yield (
            f"It cannot check a new file's scale, which takes the logs of {MIN_REFERENCE_GENES} "
            "well-expressed genes beside the predictors."
        )
