"""Compare a preprocessed screen with the figures that are known for it."""

import logging
from collections.abc import Mapping
from typing import Any

import pandas as pd

from .read.genes import always_active
from .screen import Screen

log = logging.getLogger(__name__)


def compare_with_known(screen: Screen, expected: Mapping[str, Any]) -> pd.DataFrame:
    """One row for each figure. A mismatch is a warning, since a user may change the filters."""
    genes, history = screen.measured, screen.history
    active = genes["symbol"][always_active(genes)]
    found = {
        "source_cells": history["steps"]["cells"].iloc[0] if "steps" in history else None,
        "source_genes": len(genes),
        "controls": (screen.codes == 0).sum(),
        "cells": len(screen.codes),
        "genes": genes["perturbed"].sum(),
        "always_active": len(active),
    }
    known = {name: value for name, value in expected.items() if value is not None}
    if "strong_perturbations" in (history if "steps" in history else known):
        found["strong_perturbations"] = history.get("strong_perturbations")
    if named := known.pop("always_active_include", None):
        known["named_always_active"] = len(named)
        found["named_always_active"] = len(set(named) & set(active))
    rows = []
    for figure, value in found.items():
        outcome = "unknown"
        if value is None:
            outcome = "needs the source"
        elif figure in known:
            outcome = "agrees" if known[figure] == value else "differs"
            level = logging.INFO if outcome == "agrees" else logging.WARNING
            log.log(level, "%s: %d, which %s (known: %d).", figure, value, outcome, known[figure])
        rows.append((figure, value, known.get(figure), outcome))
    table = pd.DataFrame(rows, columns=["figure", "found", "expected", "outcome"])
    return table.astype({"found": "Int64", "expected": "Int64"})
