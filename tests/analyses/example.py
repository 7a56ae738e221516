"""A study in which every regime, status and kind of note occurs."""

import anndata as ad
import numpy as np
import pandas as pd

from robid import run_study
from tests.screens.files import GENES, IDS, small_table

ID = dict(zip(GENES, IDS, strict=True))
SYMBOL = dict(zip(IDS, GENES, strict=True))
TARGETS = IDS[:-1]
DESIGN = {"predictors": 3, "training_cells": 20, "repeats": 2, "weights": "cells", "scale": "log1p"}
STRENGTHS = (0.1, 0.5, 1.0)
UNSEEN_SHARES = (0, 0.33, 1)
SAMPLE_TARGETS = 3
COVERAGE = {"predictors": 5, "perturbations": [1, 2, 4], "repeats": 2}
SENSITIVITY = {"scale": ["linear"], "training_cells": [10], "weights": ["uniform"]}

# Each method's one varied setting with its values, the fixed one first.
GRIDS = {
    "ridge": ("penalty", [1, 0.01, np.inf]),
    "anchor": ("gamma", [50, 0, 3]),
    "drig": ("gamma", [50, 2]),
    "rob_id": ("gamma", [50, 0.03]),
    "flat": ("n", [9, 0, 30]),
}
PLAIN = ["mean", "ols", "ridge", "anchor", "drig", "icp", "rob_id", "flat"]
KNOWLEDGE = dict.fromkeys(PLAIN, "none") | {"rob_id_gene": "gene", "rob_id_adapt": "test_x"}


def flat(training, n):
    """A user's method, which fails at n = 0."""
    if n == 0:
        raise ValueError("n is zero")
    return [1 / n] * training.d


def _cells():
    """Genes and labels are ids, so that a symbol cannot be mistaken for one."""
    table = small_table()
    label = table.perturbation
    table.loc[label == "HIDDEN", "RPL5"] -= 0.9  # an `other` shift that can be identifiable
    table.loc[label == "RPS3", "RPL5"] -= 0.6  # overlaps between 0 and 1
    table.loc[label == "CFL1", "CFL1"] = table.CFL1[label == "non-targeting"].to_numpy()[:45]
    table = table[(label != "PKM") | (table.groupby("perturbation").cumcount() < 15)]
    labels = table.perturbation.replace(ID | {"non-targeting": "control"})
    return table.assign(perturbation=labels).rename(columns=ID).reset_index(drop=True)


CELLS = _cells()


def example_study(**settings):
    obs = CELLS[["perturbation"]].set_axis(CELLS.index.astype(str))
    screen = ad.AnnData(CELLS[IDS].to_numpy(), obs, pd.DataFrame({"gene_name": GENES}, IDS))
    varied = {
        method: {name: values[0], "grid": {name: sorted(values)}}
        for method, (name, values) in GRIDS.items()
    }
    varied["rob_id"]["grid"]["c_ker"] = None
    usual = {
        "panel": "perturbed",
        "min_cells": 1,
        "methods": [flat if name == "flat" else name for name in KNOWLEDGE],
        "method_settings": varied | {"icp": {"grid": None}},
        "strengths": STRENGTHS,
        "unseen_shares": UNSEEN_SHARES,
        "sample_targets": SAMPLE_TARGETS,
        "coverage": COVERAGE,
        "sensitivity": SENSITIVITY,
    }
    return run_study(screen, **usual | DESIGN | settings)
