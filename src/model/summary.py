"""Describe a model, and its errors on a screen, in sentences for the user."""

from collections.abc import Iterator
from textwrap import fill

import numpy as np
import pandas as pd

from ..analyses.shared.words import format_number, join_names
from ..errors import argument, listing
from ..screens.read.symbols import spell_out_ids
from .scale_check import MIN_REFERENCE_GENES
from .schema import ModelFields

KIND_PHRASES = {"predictor": "perturbations of a predictor", "other": "other perturbations"}
COVERAGE_HEADINGS = {"hit": "Hits", "predictor": "Of a predictor", "other": "Others"}
MAX_HITS_IN_TEXT = 3
INTRODUCTION = (
    "It predicts a cell from these genes, which must be measured in that same cell. Errors are "
    "mean squared errors under perturbations that were left out of training, with 95 % intervals. "
    "They are compared with those of the control mean, which ignores the predictors, and of "
    "ordinary least squares (OLS)."
)
FORMAT_1_WARNING = (
    "This model is from an earlier release, and predicts as it did. Its predictors were scaled by "
    "total counts that include the predicted gene. So its errors may be too small, and its "
    "predictions may be wrong on a file without that gene. It was not tested on perturbations "
    "that clearly move the gene, and it cannot check how a new file was normalised. Refit it."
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
        f"Model of {target} from {predictors}, fitted on {model.n_cells:,} {data}",
        INTRODUCTION,
        *_describe_hits(model),
        *(_describe_kind(model, kind) for kind in KIND_PHRASES),
        _describe_effects(model, effects),
        *_list_caveats(model),
    ]
    return wrap_paragraphs(lines, "  ")


def name_response(model: ModelFields) -> str:
    """Return the word by which sentences refer to what the model predicts."""
    return "the signature" if model.signature else model.response.symbol


def describe_worst_shifts(hits: pd.DataFrame) -> str:
    """Return a sentence that names the hits whose mean shift is predicted worst."""
    missed = (hits["shift"] - hits["predicted_shift"]).abs()
    worst = hits.loc[missed.nlargest(MAX_HITS_IN_TEXT).index]
    shifts = [
        f"{spell_out_ids(hit.perturbation)} "
        f"(observed {hit.shift:+#.2g}, predicted {hit.predicted_shift:+#.2g})"
        for hit in worst.itertuples()
    ]
    listed = join_names(shifts)
    if len(hits) > MAX_HITS_IN_TEXT:
        return f"Of the hits, the change from the controls is predicted worst for {listed}."
    return f"The change from the controls under each hit: {listed}."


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
            "The screen had no hits, which are perturbations that clearly move "
            f"{name_response(model)}. So the model is untested under hits, and no bound below "
            "holds for them."
        )
    else:
        text = f"A hit is a perturbation that clearly moves {name_response(model)}. "
        text += _compare_errors(model, "hit", "the hits")
        if np.isnan(_get_kind_rows(model, "hit")["bound"]["model"]):
            worst = model.hits.loc[model.hits["mse"].idxmax()]
            label = spell_out_ids(worst["perturbation"])
            text += f" The largest error was {format_number(worst['mse'])}, under {label}."
        yield text
        yield _describe_new_pathway(model.hits)
        yield describe_worst_shifts(model.hits)


def _describe_new_pathway(hits: pd.DataFrame) -> str:
    """Return the sentences on the hits' error under the fit that saw none of them."""
    text = "These errors are for a hit like this screen's, since training had the other hits."
    if "mse_without_hits" not in hits:
        return f"{text} Refit the model to learn its error for a hit in another pathway."
    error = hits["mse_without_hits"].mean()
    text += (
        f" Fitted without any hit, its error under them is {format_number(error)}. Go by this "
        "number for a hit in a pathway that the screen did not perturb."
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
    low, high = ours["mse_low"], ours["mse_high"]
    interval = "" if np.isnan(high) else f" ({format_number(low)} to {format_number(high)})"
    text = (
        f"Under {perturbations} (n = {ours['n_perturbations']:,}), its error is "
        f"{format_number(errors['model'])}{interval}. The control mean's is "
        f"{format_number(errors['mean'])}, and that of OLS {format_number(errors['ols'])}."
    )
    if errors["model"] >= errors["mean"]:
        text += " The model is no better than the control mean."
    elif not ours["ratio_high"] < 1:
        text += " The model is not clearly better than the control mean."
    if errors["ols"] < errors["model"] and format_number(errors["ols"]) != format_number(
        errors["model"]
    ):
        text += " OLS does better."
    if np.isnan(ours["bound"]):
        return f"{text} There is no upper bound for a new one's error: {ours['note']}."
    new = "a new hit" if kind == "hit" else "a new one that is no hit"
    return (
        f"{text} For {new}, the error should stay under a bound of {format_number(ours['bound'])} "
        f"with a chance of {100 * model.settings['bound_level']:g} %."
    )


def _describe_effects(model: ModelFields, effects: pd.DataFrame) -> str:
    """Return sentences that give the identified effects with their intervals, if there are any."""
    effects = effects[effects["identified"]].dropna()
    if effects.empty:
        if model.effect_intervals is None:
            return "Its effects have no intervals. Refit the model to get them."
        rank = int(model.predictor.span.rank)
        combinations = "one combination" if rank == 1 else f"{rank} combinations"
        combined = f" It identified only the effect of {combinations} of them." if rank else ""
        return (
            "Training identified no predictor's effect. That would take strong perturbations of "
            f"more of the predictors.{combined}"
        )
    known = [
        f"{row.Index} {row.effect:+#.2g} ({row.effect_low:+#.2g} to {row.effect_high:+#.2g})"
        for row in effects.itertuples()
    ]
    others = "" if len(effects) == len(model.genes) else ", and of no other predictor"
    return (
        f"Training identified the effect of {join_names(known)}{others}. An effect is the change "
        f"in {name_response(model)} when a predictor rises by one unit. It holds the other "
        "predictors fixed, so it is not all that a knock-down does."
    )


def _list_caveats(model: ModelFields) -> Iterator[str]:
    """Yield sentences on how the predictors were scaled, and on what the model could not check."""
    if model.hits is None:
        return
    normalisation = model.normalisation
    excluded = listing(gene.symbol for gene in normalisation.excluded)
    if excluded and normalisation.target_sum:
        yield (
            f"The predictors are scaled by each cell's total count without {excluded}, so that "
            "the total cannot give the answer away."
        )
    elif normalisation.rest_total:
        yield (
            f"The values were already scaled by unknown total counts, and {excluded} showed in the "
            "other genes through those totals. To undo that, the predictors are scaled by the sum "
            "of the other genes, so a new file needs all of them."
        )
    elif excluded:
        yield (
            "The cells' total counts are unknown, so the predictors could not be scaled without "
            f"{excluded}. If that is a large share of a cell's counts, these errors are too small. "
            "Fit on raw counts to rule that out."
        )
    else:
        yield (
            f"If {model.response.symbol} was computed from genes, its own genes may be among the "
            f"predictors, and these errors too small. Name them in {argument('exclude')}, and "
            f"none of them in {argument('predictors')}."
        )
    if model.kept_candidates:
        yield (
            f"Only the {model.kept_candidates:,} genes that `load_screen` kept could become "
            "predictors. To choose among all genes, fit on the original file."
        )
    if not model.scale_check.can_compare:
        yield (
            "It cannot check a new file's scale, since training had fewer than "
            f"{MIN_REFERENCE_GENES} well-expressed genes on a log scale beside the predictors. "
            "Make sure that new data are normalised as the training data were."
        )
