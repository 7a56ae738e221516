"""Numbers and names as a reader meets them."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

KIND_TITLES = {"predictor": "Predictor shifts", "other": "Other shifts"}
REGIME_TITLES = {
    "identifiable": "identifiable",
    "non_identifiable": "non-identifiable",
    "no_shift": "no shift",
    "no_span": "no span",
}
SCALE_TITLES = {"log1p": "log", "sqrt": "square-root", "linear": "linear"}
GATE_ORIGIN = "Gated Rob-ID was designed on the RPE1, TAP-seq and Papalexi data."
SELECTION_TITLES = {
    "fixed": "fixed settings",
    "training": "settings chosen on the training cells alone",
    "cross_target": "settings chosen on the other targets' test shifts",
    "oracle": "oracle settings, chosen on the test shifts themselves",
}


def group_title(kind: str, regime: str) -> str:
    """Such as "Other shifts, identifiable"."""
    return f"{KIND_TITLES[kind]}, {REGIME_TITLES[regime]}"


def number(value: float) -> str:
    """Three significant digits, a whole number from 1,000 on, and an empty text for NaN."""
    if pd.isna(value):
        return ""
    return f"{value:#.3g}".removesuffix(".") if abs(value) < 1000 else f"{value:,.0f}"


def format_interval(value: float, low: float, high: float, to: str = " to ") -> str:
    """Such as "1.20 (1.10 to 1.30)", or the value alone if it has no interval."""
    ends = "" if pd.isna(low) else f" ({number(low)}{to}{number(high)})"
    return number(value) + ends


def format_estimate(row: Any, name: str, to: str = " to ") -> str:
    """The `format_interval` of a row's column `name`, from `<name>_low` to `<name>_high`."""
    return format_interval(row[name], row[f"{name}_low"], row[f"{name}_high"], to)


def format_regret(ratio: float) -> str:
    """An error's ratio to the best one, such as "+5%" or "3.2×"."""
    if ratio < 2:
        return f"+{ratio - 1:.0%}"
    return f"{ratio:.1f}×" if ratio < 100 else f"{ratio:,.0f}×"


def joined(names: Sequence[str], word: str = "and") -> str:
    """Such as "a, b and c"."""
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} {word} {names[-1]}"


def describe_design(design: str) -> str:
    """Such as "on the linear scale" for "scale=linear"."""
    factor, _, level = design.partition("=")
    return {
        "scale": f"on the {SCALE_TITLES.get(level)} scale",
        "training_cells": f"with {level} training cells",
        "weights": "with uniform weights" if level == "uniform" else "with weights by cells",
        "adjust": "without adjustment" if level == "none" else f"after adjusting for {level}",
    }.get(factor, f"with {design}")


def capitalised(text: str) -> str:
    """The text with a capital first letter, and the others as they are."""
    return text[:1].upper() + text[1:]
