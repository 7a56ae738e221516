"""The tables that describe a screen, from the screen alone."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from .known import compare_with_known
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
    }
