"""Sentences on what a study had to leave out: draws, whole targets and cells."""

from dataclasses import dataclass

import pandas as pd

from ...errors import listing
from ...study.tasks import CELLS, TASK, TRAINING_ON
from .result_tables import ResultTables

MAX_QUIET_LOSS = 0.2  # the share of the draws or the targets above which a sentence is a warning


@dataclass(frozen=True)
class Dropped:
    """A sentence on something that was left out, and whether so much was that it is a warning."""

    text: str
    is_warning: bool


def describe_dropped(results: ResultTables) -> list[Dropped]:
    """Return a sentence for each kind of row in `skipped.tsv`, whichever setting caused it."""
    skipped = results.table_or_empty("skipped")
    if skipped.empty:
        return []
    found = []
    if len(small := skipped[skipped["item"].str.startswith(TRAINING_ON)]):
        found.append(_describe_small_perturbations(small, results))
    if len(targets := skipped[skipped["item"] == TASK]):
        found.append(_describe_skipped_targets(targets, results))
    reasons = skipped["reason"][skipped["item"] == CELLS]
    return [*found, *(Dropped(f"{reason}.", is_warning=False) for reason in reasons)]


def _describe_small_perturbations(small: pd.DataFrame, results: ResultTables) -> Dropped:
    """Return what was lost because perturbations have too few cells to be trained on.

    `small` has a row for each target and such perturbation. Under `train_on: each` that pair would
    have had draws of its own. Otherwise the target's draws train on fewer perturbations.
    """
    settings = results.about.settings
    if settings.training_cells == "all":
        cause = "only one cell"
        remedy = "skipped.tsv lists them."
        repeats = 1
    else:
        cause = f"fewer than the {settings.training_cells} cells that a draw takes"
        remedy = "skipped.tsv lists them, and a lower `training_cells` keeps more."
        repeats = settings.repeats
    if settings.train_on == "each":
        dropped = len(small) * repeats
        planned = dropped + len(results.table("draws"))
        share = dropped / planned
        fact = (
            f"{dropped:,} of {planned:,} training draws ({share:.0%}) were dropped, because their "
            f"perturbation has {cause}."
        )
    else:
        affected = small["target"].nunique()
        planned = len({*small["target"], *results.table("tasks")["target"]})
        share = affected / planned
        fact = (
            f"For {affected:,} of {planned:,} genes, perturbations were dropped from the "
            f"training draws, because they have {cause}."
        )
    return Dropped(f"{fact} {remedy}", share > MAX_QUIET_LOSS)


def _describe_skipped_targets(targets: pd.DataFrame, results: ResultTables) -> Dropped:
    """Return which targets have no draw at all, with the reason for the first."""
    planned = len(targets) + len(results.table("tasks"))
    first = targets.iloc[0]
    text = (
        f"{len(targets):,} of {planned:,} genes could not be predicted, and were skipped: "
        f"{listing(targets['symbol'])}. For {first['symbol']}, {first['reason']}."
    )
    return Dropped(text, len(targets) / planned > MAX_QUIET_LOSS)
