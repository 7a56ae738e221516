"""How often does the pooled interval cover the truth, where targets share cells?

python -m tests.benchmarks.coverage {panels,networks}

"panels": three screens stay the same, and each gives new cells and a random 10 of its 60 genes.
"networks": every screen is another one, with a network and knock-downs of its own.
The truth is the mean of all the estimates, and pools are drawn from the screens at random.
"""

import argparse
import warnings
from dataclasses import replace
from unittest import mock

import numpy as np
import pandas as pd

import robid
from robid.report.comparison import ratios
from robid.screens.simulate import simulate_screen
from robid.settings.dataset import Simulation

METHODS = ["mean", "ols", "ridge", "anchor", "rob_id"]
KEYS = ["kind", "regime", "method"]
SIZE = {"genes": 10, "unmeasured": 20, "controls": 1500, "cells": 120}
PARTS = 20  # into which a large screen is cut
NETWORKS = 60
POOLS = 150


def study(screen, genes):
    settings = {"methods": METHODS, "coverage": None, "sensitivity": None, "strengths": [1]}
    settings["method_settings"] = {name: {"grid": None} for name in METHODS[2:]}
    return robid.run_study(
        screen, panel=list(screen.var_names[genes]), training_cells=20, **settings
    )


def large_screen(seed):
    larger = {name: PARTS * SIZE[name] for name in ("controls", "cells")} | {"genes": 60}
    return simulate_screen(Simulation(seed=seed, **SIZE).model_copy(update=larger))


def pooled(studies):
    named = [
        robid.Results(replace(s.about, dataset=str(i)), s.files) for i, s in enumerate(studies)
    ]
    tables = []
    for correlation in (0, ratios.CORRELATION):
        with mock.patch.object(ratios, "CORRELATION", correlation):
            table = ratios.tabulate_ratios(named, ["fixed"] * len(named), METHODS[:-1], "rob_id")
        whole = (table.dataset == ratios.POOLED) & (table.n_screens == len(studies))
        tables.append(table[whole].assign(pool=f"correlation {correlation}"))
    return pd.concat(tables)


def report(name, pools):
    table = pd.concat(pools, ignore_index=True)
    truth = np.exp(np.log(table.ratio).groupby([table[key] for key in KEYS]).transform("mean"))
    table["covered"] = (table.ratio_low <= truth) & (truth <= table.ratio_high)
    by_comparison = table.groupby(["pool", *KEYS]).covered.mean().unstack("pool")
    print(f"{name}: {by_comparison.mean().round(3).to_dict()}\n{by_comparison}")


def panels(rng):
    parts = [
        [study(screen[i::PARTS].copy(), rng.choice(60, 10, replace=False)) for i in range(PARTS)]
        for screen in map(large_screen, range(3))
    ]
    return [pooled([of[rng.integers(PARTS)] for of in parts]) for _ in range(POOLS)]


def networks(rng):
    screens = (simulate_screen(Simulation(seed=seed, **SIZE)) for seed in range(NETWORKS))
    studies = [study(screen, slice(10)) for screen in screens]
    trios = (rng.choice(NETWORKS, 3, replace=False) for _ in range(POOLS))
    return [pooled([studies[i] for i in trio]) for trio in trios]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("design", choices=["panels", "networks"])
    design = parser.parse_args().design
    warnings.simplefilter("ignore", robid.ScreenWarning)
    report(design, {"panels": panels, "networks": networks}[design](np.random.default_rng(0)))


if __name__ == "__main__":
    main()
