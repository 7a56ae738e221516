"""How often does the pooled interval cover the truth, where targets share cells?

python -m tests.benchmarks.coverage [--screens N]

"cells": three screens keep their genes and networks, and get new cells.
"networks": every screen is another one, with a network and knock-downs of its own.
The truth is the mean of all the estimates, and pools are drawn from the screens at random.
"""

import argparse
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

import robid
from robid.report.comparison.ratios import POOLED, ratio_table
from robid.screens.simulate import simulate_screen
from robid.settings.dataset import Simulation

METHODS = ["mean", "ols", "ridge", "anchor", "rob_id"]
KEYS = ["kind", "regime", "method"]
SIZE = {"genes": 10, "unmeasured": 20, "controls": 1500, "cells": 120}
PARTS = 20  # into which a large screen is cut
POOLS = 150


def study(cells):
    settings = {"methods": METHODS, "coverage": None, "sensitivity": None, "strengths": [1]}
    settings["method_settings"] = {name: {"grid": None} for name in METHODS[2:]}
    return robid.run_study(cells, panel=list(cells.var_names[:10]), training_cells=20, **settings)


def large_screen(seed):
    larger = {name: PARTS * SIZE[name] for name in ("controls", "cells")}
    return simulate_screen(Simulation(seed=seed, **SIZE | larger))


def pooled(studies):
    named = [
        robid.Results(replace(s.about, dataset=str(i)), s.files) for i, s in enumerate(studies)
    ]
    table = ratio_table(named, ["fixed"] * len(named), METHODS[:-1], "rob_id")
    return table[(table.dataset == POOLED) & (table.n_screens == len(studies))]


def report(name, pools):
    table = pd.concat(pools, ignore_index=True)
    truth = np.exp(np.log(table.ratio).groupby([table[key] for key in KEYS]).transform("mean"))
    table["covered"] = (table.ratio_low <= truth) & (truth <= table.ratio_high)
    by_comparison = table.groupby(KEYS).covered.agg(["mean", "size"])
    print(f"{name}: {table.covered.mean():.1%} of {len(table):,} intervals\n{by_comparison}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--screens", type=int, default=120, help="for `networks`")
    screens = parser.parse_args().screens
    warnings.simplefilter("ignore", robid.ScreenWarning)
    rng = np.random.default_rng(0)
    large = map(large_screen, range(3))
    parts = [[study(cells[i::PARTS].copy()) for i in range(PARTS)] for cells in large]
    report("cells", [pooled([of[rng.integers(PARTS)] for of in parts]) for _ in range(POOLS)])
    others = [study(simulate_screen(Simulation(seed=seed, **SIZE))) for seed in range(screens)]
    trios = (rng.choice(screens, 3, replace=False) for _ in range(POOLS))
    report("networks", [pooled([others[i] for i in trio]) for trio in trios])


if __name__ == "__main__":
    main()
