"""The result of the simulations in the linear model, as text for a terminal."""

import pandas as pd

from ..analyses.shared.measurements import rows_where
from ..analyses.shared.words import format_estimate, format_number, join_names
from ..analyses.statuses import INDEFINITE_MARK
from ..methods.registry import ConfiguredMethod
from .headline import wrap_paragraph

CASES = {
    "identifiable": "When the shift stays in directions that training showed (identifiable)",
    "partially_identifiable": "When it may also take new directions (partially identifiable)",
}


def write_theory_headline(strength: pd.DataFrame, extra_methods: pd.DataFrame) -> str:
    """Return sentences on each method's error at the strongest shift, beside the minimax risk.

    `strength` is `strength.tsv`, and `extra_methods` is `methods.tsv`.
    """
    gamma = strength["strength"].max()
    strongest = rows_where(strength, strength=gamma)
    paragraphs = [
        "Each method was fitted on simulated cells. It was then tested under the shift, and the "
        "true effects, that are worst for it among those that training cannot rule out. These are "
        f"the mean squared errors at the largest shift strength, γ = {gamma:g}, with 95% intervals."
    ]
    built_in = extra_methods.dropna(subset="built_in").set_index("method")["built_in"].to_dict()
    built_in |= {name: name for name in set(strength["method"]) - set(extra_methods["method"])}
    names = {name: ConfiguredMethod(name, built_in.get(name)).prose for name in strength["method"]}
    for case, opening in CASES.items():
        paragraphs.append(f"{opening}, {_describe_errors(rows_where(strongest, case=case), names)}")
    if (strongest["indefinite_share"] > 0).any():
        paragraphs.append(
            f"{INDEFINITE_MARK} Includes indefinite fits, in which DRIG's objective has no "
            "minimum. Raise `theory.training_cells` to avoid them."
        )
    if ran := [names[name] for name in extra_methods["method"] if name in names]:
        paragraphs.append(f"The settings of {join_names(ran)} were fixed, and not adapted to γ.")
    for extra in extra_methods.dropna(subset="note").itertuples():
        paragraphs.append(f"The method {extra.method} was left out: {extra.note}.")
    return "\n".join(["Simulations in the linear model", *map(wrap_paragraph, paragraphs)])


def _describe_errors(rows: pd.DataFrame, names: dict[str, str]) -> str:
    """Return one case's errors from the lowest up, and then a sentence on its minimax risk."""
    errors = [
        f"{format_estimate(row, 'mse')}{INDEFINITE_MARK if row['indefinite_share'] > 0 else ''} "
        f"for {names[row['method']]}"
        for _, row in rows.sort_values("mse").iterrows()
    ]
    return (
        f"the error is {join_names(errors)}. The lowest error that any linear method can "
        f"guarantee there, the minimax risk, is {format_number(rows['minimax_risk'].iloc[0])}."
    )
