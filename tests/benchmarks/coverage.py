"""How often does the interval over targets cover the truth, where targets share cells?

python -m tests.benchmarks.coverage {networks,panels} [--targets 10 30 200]

"networks": every screen is another one, with a network and knock-downs of its own.
"panels": one screen stays the same, and gives new cells and a new choice among its genes.
The truth for an estimate is the mean of all the others. Pools are three screens drawn at random.
"""

import argparse
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

import robid
from robid.report.comparison import ratios
from robid.screens.simulate import simulate_screen
from robid.settings.dataset import Simulation
from robid.study.statistics import TARGET_CORRELATION

METHODS = ["mean", "ols", "ridge", "anchor", "rob_id"]
KEYS = ["kind", "regime", "method"]
SIZE = {"unmeasured": 20, "controls": 1500, "cells": 120}
SCREENS = 40
PARTS = 20  # into which a large screen is cut
SPARE_GENES = 50  # that a large screen has beyond one panel's
POOLS = 150


def study(screen, genes):
    settings = {"coverage": None, "sensitivity": None, "planted": None, "strengths": [1]}
    settings["method_settings"] = {name: {"grid": None} for name in METHODS[2:]}
    panel = list(screen.var_names[genes])
    return robid.run_study(screen, panel=panel, methods=METHODS, training_cells=20, **settings)


def networks(targets, rng):
    for seed in range(SCREENS):
        yield study(simulate_screen(Simulation(seed=seed, genes=targets, **SIZE)), slice(targets))


def panels(targets, rng):
    genes = targets + SPARE_GENES
    larger = {name: PARTS * SIZE[name] for name in ("controls", "cells")} | {"genes": genes}
    screen = simulate_screen(Simulation(**SIZE).model_copy(update=larger))
    for part in range(PARTS):
        yield study(screen[part::PARTS].copy(), rng.choice(genes, targets, replace=False))


def compare(studies):
    named = [
        robid.Results(replace(s.about, dataset=str(i)), s.files) for i, s in enumerate(studies)
    ]
    table = ratios.tabulate_ratios(named, ["fixed"] * len(named), METHODS[:-1], "rob_id")
    return table[table.n_targets >= ratios.MIN_TARGETS]


def covered(table, narrower=1):
    """The share of each comparison's intervals that hold the mean of the other estimates."""
    logs = np.log(table.ratio)
    groups = logs.groupby([table[key] for key in KEYS])
    truth = (groups.transform("sum") - logs) / (groups.transform("size") - 1)
    inside = (logs - truth).abs() <= (np.log(table.ratio_high) - logs) / narrower
    return inside.groupby([table[key] for key in KEYS]).mean()


def measure(design, targets):
    rng = np.random.default_rng(0)
    studies = list(design(targets, rng))
    single = compare(studies).query("dataset != @ratios.POOLED")
    widening = np.sqrt((1 + (single.n_targets - 1) * TARGET_CORRELATION) / (1 - TARGET_CORRELATION))
    trios = (compare([studies[i] for i in rng.permutation(len(studies))[:3]]) for _ in range(POOLS))
    pools = pd.concat(trios, ignore_index=True).query("n_screens == 3")
    return {
        "targets": targets,
        "covered": covered(single).mean(),
        "least for one comparison": covered(single).min(),
        "if not widened": covered(single, widening).mean(),
        "pools of three": covered(pools).mean(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("design", choices=["networks", "panels"])
    parser.add_argument("--targets", type=int, nargs="+", default=[10, 30, 200])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", robid.ScreenWarning)
    design = {"networks": networks, "panels": panels}[arguments.design]
    for targets in arguments.targets:
        print(pd.Series(measure(design, targets)).round(3).to_dict(), flush=True)


if __name__ == "__main__":
    main()
