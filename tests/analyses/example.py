"""A study in which every regime, status and kind of note occurs."""

import anndata as ad
import numpy as np
import pandas as pd

from robid import run_study
from tests.screens.files import GENES, IDS, small_table

ID = dict(zip(GENES, IDS, strict=True))
SYMBOL = dict(zip(IDS, GENES, strict=True))
TARGETS = IDS[:-1]
DESIGN = {
    "predictors": 3,
    "training_cells": 20,
    "repeats": 2,
    "weights": "cells",
    "scale": "log1p",
    "adjust": "none",
}
STRENGTHS = (0.1, 0.5, 1.0)
UNSEEN_SHARES = (0, 0.33, 1)
SAMPLE_TARGETS = 3
COVERAGE = {"predictors": 5, "perturbations": [1, 2, 4], "repeats": 2}
SENSITIVITY = {
    "scale": ["linear"],
    "training_cells": [10],
    "weights": ["uniform"],
    "adjust": ["batch+depth"],
    "predictors": [2],
}

# Each method's one varied setting with its values, the fixed one first.
GRIDS = {
    "ridge": ("penalty", [1, 0.01, np.inf]),
    "anchor": ("gamma", [50, 0, 3]),
    "drig": ("gamma", [50, 2]),
    "rob_id": ("gamma", [50, 0.03]),
    "flat": ("n", [9, 0, 30]),
}
PLAIN = ["mean", "ols", "ridge", "anchor", "drig", "icp", "rob_id", "rob_id_gate", "flat"]
LINEAR = [name for name in PLAIN if name != "rob_id_gate"]  # those of the side studies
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
    table = table.assign(perturbation=labels, **_covariates(table))
    # An unrelated gene dominates each cell's sum, so that no target is corrected for a leak.
    table["MALAT1"] = 3 + np.random.default_rng(1).permutation(table.MALAT1)
    return table.rename(columns=ID).reset_index(drop=True)


def _covariates(table):
    """Batches and guides that go with a gene. One of each has too few controls to be used."""
    rng, n = np.random.default_rng(0), len(table)

    def going_with(gene, noise, shares):
        return pd.qcut(table[gene] + rng.normal(0, noise, n), shares, labels=False).astype(str)

    return {
        "batch": ("b" + going_with("TPT1", 0.4, [0, 0.5, 0.75, 1])).mask(rng.random(n) < 0.04, "b"),
        "guide": table.perturbation + "_g" + going_with("ACTB", 0.5, [0, 0.05, 0.4, 0.7, 1]),
        "total_counts": np.round(3000 * np.exp(rng.normal(0, 0.2, n) + 0.3 * table.MALAT1)),
    }


CELLS = _cells()


def example_study(**settings):
    obs = CELLS.drop(columns=IDS).set_axis(CELLS.index.astype(str))
    screen = ad.AnnData(CELLS[IDS].to_numpy(), obs, pd.DataFrame({"gene_name": GENES}, IDS))
    varied = {
        method: {name: values[0], "grid": {name: sorted(values)}}
        for method, (name, values) in GRIDS.items()
    }
    varied["rob_id"]["grid"]["c_ker"] = None
    usual = {
        "panel": "perturbed",
        "min_cells": 1,
        "label": "perturbation",
        "guide": "guide",
        "methods": [flat if name == "flat" else name for name in KNOWLEDGE],
        "method_settings": varied | {"icp": {"grid": None}, "rob_id_gate": {"carry_over": 0.5}},
        "strengths": STRENGTHS,
        "unseen_shares": UNSEEN_SHARES,
        "sample_targets": SAMPLE_TARGETS,
        "coverage": COVERAGE,
        "sensitivity": SENSITIVITY,
        "planted": None,  # tests/study/test_planting.py holds it equal to main studies
    }
    return run_study(screen, **usual | DESIGN | settings)
