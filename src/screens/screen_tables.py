"""The tables that describe a screen, from the screen alone."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .check import CHECKS, Check
from .known import compare_with_known
from .label_table import COLUMNS
from .screen import Screen

LACKING = "not known: the screen does not record it, and its source is not at hand"


def screen_tables(screen: Screen, expected: Mapping[str, Any]) -> dict[str, pd.DataFrame]:
    """By file name. For a screen of the first release, each table names what it lacks."""
    kept = {"cells": len(screen.codes), "perturbations": len(screen.labels) - 1}
    steps = pd.DataFrame([{"step": f"stored screen (the steps before are {LACKING})", **kept}])
    inputs = pd.DataFrame([{"file": LACKING, "bytes": None, "sha256": None}])
    return {
        "preprocessing": screen.history.get("steps", steps),
        "known_figures": compare_with_known(screen, expected),
        "inputs": screen.history.get("inputs", inputs),
        "checks": screen.history["checks"] if "checks" in screen.history else _checks(screen),
        "labels": screen.history["labels"] if "labels" in screen.history else _labels(screen),
    }


def _checks(screen: Screen) -> pd.DataFrame:
    return pd.DataFrame([Check(name, "note", f"The result is {LACKING}.") for name in CHECKS])


def _labels(screen: Screen) -> pd.DataFrame:
    """The labels that are left, with their cells and shifts after the filters."""
    symbols, rows = screen.measured["symbol"], []
    single = {
        e: aim[0] for e, aim in enumerate(screen.aims) if len(aim) == 1 and aim[0] in screen.stored
    }
    values = dict(zip(single, screen.stored_values(list(single.values())).T, strict=True))
    for code, (label, aim) in enumerate(zip(screen.labels, screen.aims, strict=True)):
        shift, cells = np.nan, screen.codes == code
        if code in values and (controls := values[code][screen.codes == 0]).std() > 0:
            shift = (values[code][cells].mean() - controls.mean()) / controls.std(ddof=1)
        genes, role = (
            ",".join(symbols[gene] for gene in aim if gene),
            "perturbation" if code else "control",
        )
        rows.append((label, role, label, genes, cells.sum(), shift))
    note = f"after the filters; the source's own labels are {LACKING}"
    return pd.DataFrame(rows, columns=COLUMNS).assign(note=note)
