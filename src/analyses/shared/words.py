"""Format numbers, lists and the names of kinds, regimes and rules for a reader."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from ...methods.registry import AUTO, ConfiguredMethod

KIND_TITLES = {"predictor": "Predictor shifts", "other": "Other shifts"}
REGIME_TITLES = {
    "identifiable": "identifiable",
    "non_identifiable": "non-identifiable",
    "no_shift": "no shift",
    "no_span": "no span",
}
SCALE_TITLES = {"log1p": "log", "sqrt": "square-root", "linear": "linear"}
ADDITIONS_ORIGIN = (
    "The methods marked * were designed on robid's example datasets, so their results on those may "
    "flatter them."
)
AUTO_ORIGIN = "The rules behind the setting `auto` were chosen on robid's example datasets."
SELECTION_TITLES = {
    "fixed": "fixed settings",
    "training": "settings chosen on the training cells alone",
    "cross_target": "settings chosen on the other genes' test shifts",
    "oracle": "oracle settings, chosen on the test shifts themselves",
}


def group_title(kind: str, regime: str) -> str:
    """Return the heading for a kind and regime of shifts, such as "Other shifts, identifiable"."""
    return f"{KIND_TITLES[kind]}, {REGIME_TITLES[regime]}"


def format_number(value: float) -> str:
    """Return the value with three significant digits, or whole from 1,000 on. NaN gives ""."""
    if pd.isna(value):
        return ""
    return f"{value:#.3g}".removesuffix(".") if abs(value) < 1000 else f"{value:,.0f}"


def format_interval(value: float, low: float, high: float, to: str = " to ") -> str:
    """Return a text such as "1.20 (1.10 to 1.30)", or the value alone if `low` is NaN."""
    ends = "" if pd.isna(low) else f" ({format_number(low)}{to}{format_number(high)})"
    return format_number(value) + ends


def format_estimate(row: Any, name: str, to: str = " to ") -> str:
    """Return the row's value in the column `name` as text, followed by its interval.

    The ends of the interval are in the columns `<name>_low` and `<name>_high`.
    """
    return format_interval(row[name], row[f"{name}_low"], row[f"{name}_high"], to)


def count_genes(number: int) -> str:
    """Return a text such as "1 gene" or "1,200 genes"."""
    return "1 gene" if number == 1 else f"{number:,} genes"


def format_regret(ratio: float) -> str:
    """Return an error's ratio to the best error as text, such as "+5%" or "3.2×"."""
    if ratio < 2:
        return f"+{ratio - 1:.0%}"
    return f"{ratio:.1f}×" if ratio < 100 else f"{ratio:,.0f}×"


def join_names(names: Sequence[str], word: str = "and") -> str:
    """Return the names as a list in prose, such as "a, b and c"."""
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} {word} {names[-1]}"


def describe_design(design: str) -> str:
    """Return a phrase for a level of a factor, such as "on the linear scale" for "scale=linear"."""
    factor, _, level = design.partition("=")
    return {
        "scale": f"on the {SCALE_TITLES.get(level)} scale",
        "training_cells": f"with {level} training cells",
        "predictors": f"with {level} predictor{'' if level == '1' else 's'}",
        "weights": "with uniform weights" if level == "uniform" else "with weights by cells",
        "adjust": "without adjustment" if level == "none" else f"after adjusting for {level}",
    }.get(factor, f"with {design}")


def capitalise(text: str) -> str:
    """Return the text with a capital first letter. Unlike `str.capitalize`, keep the others."""
    return text[:1].upper() + text[1:]


def describe_origins(methods: Iterable[ConfiguredMethod]) -> list[str]:
    """Return sentences on the data on which this project's additions among `methods` were designed.

    An addition's results on those data are not out of sample.
    """
    built_in = [method for method in methods if method.method]
    unmarked = [method for method in built_in if not method.description.addition]
    origins = {
        ADDITIONS_ORIGIN: any(method.description.addition for method in built_in),
        AUTO_ORIGIN: any(AUTO in s.values() for method in unmarked for s in method.settings),
    }
    return [text for text, applies in origins.items() if applies]
