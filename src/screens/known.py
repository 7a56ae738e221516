"""Compare a preprocessed screen with the figures that are known for it."""

import logging
from collections.abc import Mapping
from typing import Any

import pandas as pd

from .options import Filters
from .screen import always_active
from .selection import Selection

log = logging.getLogger(__name__)


def compare_with_known(
    selection: Selection, filters: Filters, expected: Mapping[str, Any]
) -> pd.DataFrame:
    """One row for each figure. A mismatch is a warning, since a user may change the filters."""
    active = selection.genes["symbol"][always_active(selection.genes)]
    found = {
        "source_cells": selection.steps["cells"].iloc[0],
        "source_genes": len(selection.genes),
        "controls": selection.controls,
        "cells": selection.steps["cells"].iloc[-1],
        "genes": selection.genes["perturbed"].sum(),
        "always_active": len(active),
    }
    known = dict(expected)
    if filters.strong_perturbations is not None:
        found["strong_perturbations"] = len(filters.strong_perturbations)
    if named := known.pop("always_active_include", None):
        known["named_always_active"] = len(named)
        found["named_always_active"] = len(set(named) & set(active))
    rows = []
    for figure, value in found.items():
        outcome = "unknown"
        if figure in known:
            outcome = "agrees" if known[figure] == value else "differs"
            level = logging.INFO if outcome == "agrees" else logging.WARNING
            log.log(level, "%s: %d, which %s (known: %d).", figure, value, outcome, known[figure])
        rows.append((figure, value, known.get(figure), outcome))
    table = pd.DataFrame(rows, columns=["figure", "found", "expected", "outcome"])
    return table.astype({"expected": "Int64"})
