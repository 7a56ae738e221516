"""Make the tables that lie beside a screen, from the screen alone."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from . import CHECKS, Check
from .checks import COLUMNS
from .identity import tabulate_identity
from .read.genes import always_active
from .read.symbols import add_perturbation_symbols
from .screen import Screen

LACKING = "not known: the screen does not record it, and its source is not at hand"
log = logging.getLogger(__name__)


def screen_tables(screen: Screen, expected: Mapping[str, Any]) -> dict[str, pd.DataFrame]:
    """Return the tables that lie beside `screen.h5ad`, by their file names without `.tsv`.

    `expected` has the catalogue's known figures. A screen of the first release recorded no history,
    so each of its tables says what is missing.
    """
    history = screen.history
    kept = {"cells": len(screen.codes), "perturbations": len(screen.labels) - 1}
    steps = pd.DataFrame([{"step": f"stored screen (the steps before are {LACKING})", **kept}])
    inputs = pd.DataFrame([{"file": LACKING, "bytes": None, "sha256": None}])
    checks = pd.DataFrame([Check(name, "note", f"The result is {LACKING}.") for name in CHECKS])
    labels = history["labels"].assign(note="") if "labels" in history else _rebuild_labels(screen)
    return {
        "preprocessing": history.get("steps", steps),
        "known_figures": _compare_with_known(screen, expected),
        "inputs": history.get("inputs", inputs),
        "checks": history.get("checks", checks),
        "labels": labels,
        "identity": tabulate_identity(screen),
    }


def _rebuild_labels(screen: Screen) -> pd.DataFrame:
    """Return `labels.tsv` for a screen that did not record it, from the cells that are left."""
    symbols = screen.measured["symbol"]
    rows = []
    ids = [aim[0] for aim in screen.aims if len(aim) == 1 and aim[0] in screen.stored]
    values = dict(zip(ids, screen.read_stored_values(ids).T, strict=True))
    for code, (label, aim) in enumerate(zip(screen.labels, screen.aims, strict=True)):
        shift = np.nan
        cells = screen.codes == code
        if len(aim) == 1 and aim[0] in values:
            controls = values[aim[0]][screen.codes == 0]
            if controls.std() > 0:
                shift = (values[aim[0]][cells].mean() - controls.mean()) / controls.std(ddof=1)
        genes = ",".join(symbols[gene] for gene in aim if gene)
        role = "perturbation" if code else "control"
        rows.append((label, role, label, genes, cells.sum(), shift))
    note = f"after the filters; the source's own labels are {LACKING}"
    return add_perturbation_symbols(pd.DataFrame(rows, columns=COLUMNS)).assign(note=note)


def _compare_with_known(screen: Screen, expected: Mapping[str, Any]) -> pd.DataFrame:
    """Return a table that compares the screen's numbers of cells and genes with the known ones.

    A mismatch is logged as a warning and is no error, since a user may change the filters.
    """
    genes = screen.measured
    history = screen.history
    active = genes["symbol"][always_active(genes)]
    figures = {
        "source_cells": history["steps"]["cells"].iloc[0] if "steps" in history else None,
        "source_genes": len(genes),
        "controls": (screen.codes == 0).sum(),
        "cells": len(screen.codes),
        "genes": genes["perturbed"].sum(),
        "always_active": len(active),
    }
    known = {name: value for name, value in expected.items() if value is not None}
    # Without a history, only the known figures tell that the screen was filtered by strength.
    recorded = history if "steps" in history else known
    if "strong_perturbations" in recorded:
        figures["strong_perturbations"] = history.get("strong_perturbations")
    if named := known.pop("always_active_include", None):
        known["named_always_active"] = len(named)
        figures["named_always_active"] = len(set(named) & set(active))
    if among := known.pop("always_active_among", None):
        known["unexpected_always_active"] = 0
        figures["unexpected_always_active"] = len(set(active) - set(among))
    rows = []
    for figure, value in figures.items():
        outcome = "unknown"
        if value is None:
            outcome = "needs the source"
        elif figure in known:
            outcome = "agrees" if known[figure] == value else "differs"
            level = logging.INFO if outcome == "agrees" else logging.WARNING
            log.log(
                level,
                "%s: %d, which %s (the known value is %d).",
                figure,
                value,
                outcome,
                known[figure],
            )
        rows.append((figure, value, known.get(figure), outcome))
    table = pd.DataFrame(rows, columns=["figure", "found", "expected", "outcome"])
    return table.astype({"found": "Int64", "expected": "Int64"})
