"""Measure the tables of docs/results.md on the five real datasets of the optional test data.

python -m tests.benchmarks.results SCRATCH

Each dataset is studied at its defaults, with each size of planted effects. A study that is already
in SCRATCH is read from there, so empty that folder after a change to the code.
"""

import argparse
import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import robid
from robid.analyses.planted import describe_lead
from robid.analyses.shared.words import format_number
from robid.methods.registry import DEFAULT_METHODS
from robid.report.answers import describe_gain
from robid.report.headline import list_study_warnings
from robid.study.split import MAIN_ROWS
from tests.support import DATA

REAL = {
    "RPE1": ("rpe1_drig10.csv", {"panel": "drig10"}),
    "light tunnel": ("lt_interventions_standard_v1.zip", {"dataset": "light_tunnel"}),
    "Gasperini": ("gasperini_inference_input.h5mu", {"dataset": "gasperini_small"}),
    "TAP-seq": ("tapseq.h5ad", {}),
    "Papalexi": ("papalexi.h5ad", {}),
}
PUBLISHED = {"RPE1 as published": ("rpe1_drig10_published.csv", {"panel": "drig10"})}
SIZES = (0, 0.1, 0.25, 0.5)
VERSIONS = {
    "gate_0": {"method": "rob_id_gate", "carry_over": 0},
    "gate_auto": {"method": "rob_id_gate", "carry_over": "auto"},
    "anchor_ridge": {"method": "anchor", "penalty": 1},
}
# The best of these is the yardstick of the gate's test. They were the defaults when it was fixed.
EARLIER = ["mean", "ols", "ridge", "anchor", "drig", "icp", "rob_id", "gate_0"]
SHOWN = [*EARLIER[:4], "anchor_ridge", *EARLIER[4:7], "rob_id_auto", "gate_0", "gate_auto"]
INTERVAL = "{:.2f} ({:.2f} to {:.2f})"
UNSEEN = {"kind": "predictor", "regime": "non_identifiable"}


def load_study(scratch, name, size):
    if not (file := scratch / f"{name} {size}.pickle").exists():
        source, settings = (REAL | PUBLISHED).get(name, (None, {}))
        if size:
            settings = settings | dict.fromkeys(["coverage", "sensitivity", "planted"])
        methods = [*(m for m in DEFAULT_METHODS if m != "rob_id_gate"), *VERSIONS]
        results = robid.run_study(
            DATA / source if source else name,
            methods=methods,
            method_settings=VERSIONS,
            planted_effect=size,
            **settings,
        )
        file.write_bytes(pickle.dumps(results))
    return pickle.loads(file.read_bytes())


def get_errors(results):
    errors = results.rankings.pivot(index="method", columns=["kind", "regime"], values="mse")
    return errors.loc[SHOWN, MAIN_ROWS]


def get_ratio(results, method, versus, regime="non_identifiable", kind="predictor"):
    rows = results.table("comparisons", kind=kind, regime=regime, method=method, versus=versus)
    return INTERVAL.format(*rows.iloc[0][["ratio", "ratio_low", "ratio_high"]]) if len(rows) else ""


def describe_dataset(results):
    own = results.labels.query("role == 'perturbation'").drop_duplicates("perturbation")
    sizes = own.own_shift_sd.abs().dropna()
    return {
        "targets": len(results.tasks),
        "training cells": results.about.settings.training_cells,
        "no span": f"{results.no_span_share:.0%}",
        "knock-downs": f"{sizes.median():.1f} ({sizes.min():.1f} to {sizes.max():.1f})",
        "identifiable": get_ratio(results, "anchor", "rob_id", "identifiable"),
        "non-identifiable": get_ratio(results, "anchor", "rob_id"),
        "reversal": results.claims.verdict[0],
    }


def show(title, rows):
    table = pd.DataFrame(rows).T.map(lambda v: format_number(v) if isinstance(v, float) else v)
    lines = [["", *table], ["---"] * (1 + table.shape[1]), *table.itertuples()]
    print(f"\n{title}\n", *("| " + " | ".join(map(str, line)) + " |" for line in lines), sep="\n")


def list_reversals(results):
    rows = {}
    for name in ("claims_by_sensitivity", "claims_by_selection"):
        for _, row in results.table(name, claim="ranking_changes").iterrows():
            ratios = np.exp(row.filter(regex="identifiable").astype(float)).to_numpy().reshape(2, 3)
            choice = f"{row.factor}={row.level}" if "factor" in row else row.selection
            rows[choice] = [*(INTERVAL.format(*of_regime) for of_regime in ratios), row.verdict]
    return rows


def show_rpe1_details(results):
    bounds = results.bounds.assign(width=lambda table: table.bound / table.mse)
    summary = {"bound": "mean", "width": "median", "coverage": "mean"}
    show("RPE1: calibrated bounds", bounds.groupby(["kind", "method"]).agg(summary).T)
    terms = results.table("bounds", method="rob_id")[["kind", "gamma", "c_ker", "minimax_risk"]]
    show("RPE1: what they imply for Rob-ID", terms.groupby("kind").mean().T)


def judge_carry_over(studies):
    errors = {key: get_errors(results) for key, results in studies.items()}
    regrets = {key: (table / table.loc[EARLIER].min()).max(axis=1) for key, table in errors.items()}
    regrets = pd.DataFrame(regrets).T
    show("Regret without planting", regrets.xs(0, level=1).T)
    show("Regret over all sizes", (largest := regrets.groupby(level=0, sort=False).max()).T)
    price = {name: t.loc["gate_auto"] / t.loc["gate_0"] for (name, c), t in errors.items() if not c}
    show("The error with carry-over, over that without", price)
    share, worst = (
        largest.gate_auto.max() / largest.gate_0.max(),
        pd.DataFrame(price).max(axis=None),
    )
    print(f"\nRegret: {share:.3f} of the other's, where under 0.5 passes.")
    print(f"Price: {worst:.3f}, where up to 1.25 passes.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    (scratch := parser.parse_args().scratch).mkdir(exist_ok=True)
    warnings.simplefilter("ignore", robid.ScreenWarning)
    studies = {(name, c): load_study(scratch, name, c) for name in [*REAL, "demo"] for c in SIZES}
    real = {name: studies[name, 0] for name in REAL}
    show("Anchor over Rob-ID", {name: describe_dataset(r) for name, r in real.items()})
    show(
        "With its zeros unrestored",
        {n: describe_dataset(load_study(scratch, n, 0)) for n in PUBLISHED},
    )
    show("Its errors", get_errors(load_study(scratch, *PUBLISHED, 0)).T)
    show_rpe1_details(real["RPE1"])
    for group in MAIN_ROWS:
        show(f"Errors, {group}", {name: get_errors(r)[group] for name, r in real.items()})
    pairs = [(m, "rob_id") for m in ("mean", "ridge", "anchor_ridge", "ols", "rob_id_auto")]
    pairs += [("anchor", "rob_id_auto"), ("rob_id_auto", "ridge"), ("gate_auto", "mean")]
    pairs += [("gate_auto", "ols")]
    for regime in ("identifiable", "non_identifiable"):
        ratios = {n: {p: get_ratio(r, *p, regime) for p in pairs} for n, r in real.items()}
        show(f"Ratios under {regime} predictor shifts", ratios)
    for name, results in real.items():
        print(f"\n{name}: {describe_gain(results)}", *list_study_warnings(results), sep="\n")
        planted = results.table("planted", **UNSEEN).pivot(index="method", columns="size")
        show(f"{name}: {describe_lead(results)}", planted["mse"].loc[SHOWN])
        show(f"{name}: the reversal, with one choice changed", list_reversals(results))
    judge_carry_over(studies)


if __name__ == "__main__":
    main()
