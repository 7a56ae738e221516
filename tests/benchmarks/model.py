"""`fit_model` on real screens, and its cost beside preprocessing.

python -m tests.benchmarks.model SCRATCH [table] [coverage] [replicates] [cost]
"""

import warnings

import anndata as ad
import numpy as np
import pandas as pd

import robid
from robid.methods import RobID
from tests.benchmarks.measure import arguments, standin
from tests.benchmarks.preprocessing import BARE, ROBID, run
from tests.benchmarks.standin import SETTINGS, SHEET
from tests.support import DATA

FIT = f"""
import sys, robid
table = dict(path=sys.argv[2], sheet={SHEET!r})
model = robid.fit_model(sys.argv[1], "RPL5", strong_perturbations=table, **{SETTINGS})
model.save(sys.argv[3])
"""
PREDICT = "import sys, robid; robid.Model.load(sys.argv[3]).predict(sys.argv[1])"


def logs_of(name):
    """All genes of the screen's cells as logs, with their labels, and up to ten targets."""
    screen = robid.load_screen(DATA / name)
    targets = list(screen.var.query("perturbed or @screen.n_vars == 10").index[:10])
    if name.endswith(".h5ad"):
        counts = ad.read_h5ad(DATA / name)[screen.obs["source_row"].to_numpy()].to_df()
        values = np.log1p(counts.div(screen.obs["size_factor"].to_numpy(), axis=0))
    else:
        values = screen.to_df()
    return ad.AnnData(values, screen.obs[["perturbation"]]), targets


def rob_id_on_all(cells, model):
    """The obvious recipe, in five folds of its own."""
    label, genes = cells.obs["perturbation"].astype(str), [gene.id for gene in model.genes]
    x, y = cells[:, genes].X, cells[:, model.response.id].X[:, 0]
    names = sorted(set(label) - {"control", model.response.id}, key=lambda n: (n not in genes, n))
    errors = {}
    for held in (names[fold::5] for fold in range(5)):
        train = ~label.isin([*held, model.response.id])
        squares = (RobID().fit(x[train], y[train], label[train]).predict(x) - y) ** 2
        errors |= {name: squares[label == name].mean() for name in held}
    return pd.Series(errors).groupby(lambda name: "predictor" if name in genes else "other").mean()


def table(*_):
    screens = [
        ("rpe1_drig10.csv", 3),
        ("rpe1_drig10.csv", 8),
        ("papalexi.h5ad", 10),
        ("tapseq.h5ad", 10),
    ]
    for name, count in screens:
        (cells, targets), parts = logs_of(name), []
        for target in targets:
            model = robid.fit_model(cells, target, count)
            errors = model.validation.pivot(index="kind", columns="method", values="mse")
            parts.append(
                errors.assign(rob_id_on_all=rob_id_on_all(cells, model), n=errors["model"])
            )
        means = (
            pd.concat(parts).groupby("kind").agg(dict.fromkeys(parts[0], "mean") | {"n": "count"})
        )
        print(f"{name}, {count} predictors\n{means.round(3)}")


def coverage(*_):
    """Each fifth of the RPE1 perturbations in turn is withheld from `fit_model` altogether."""
    cells, targets = logs_of("rpe1_drig10.csv")
    label, rows = cells.obs["perturbation"], []
    names = np.random.default_rng(0).permutation(sorted(set(label) - {"control"}))
    for target in targets:
        for held in (names[fold::5] for fold in range(5)):
            model = robid.fit_model(cells[~label.isin(held)], target, 3)
            rows.append(model.evaluate(cells[label.isin([*held, "control"])], label="perturbation"))
    rows = pd.concat(rows).dropna(subset="bound")
    print((rows["mse"] <= rows["bound"]).groupby(rows["kind"]).agg(["mean", "size"]))


def replicates(*_):
    cells = ad.read_h5ad(DATA / "papalexi.h5ad")
    rows = []
    for target in logs_of("papalexi.h5ad")[1]:
        model = robid.fit_model(cells, target, subset={"bio_rep": "rep_1"})
        for replicate in ("rep_2", "rep_3"):
            for centre in (False, True):
                found = model.evaluate(cells, centre=centre, subset={"bio_rep": replicate})
                covered = (
                    (found["mse"] <= found["bound"]).where(found["bound"].notna()).astype(float)
                )
                about = {
                    "replicate": replicate,
                    "centre": centre,
                    "distance": found.control_distance,
                }
                rows.append(found.assign(covered=covered, **about))
    columns = ["distance", "mse", "control_mean_mse", "covered"]
    print(pd.concat(rows).groupby(["kind", "replicate", "centre"])[columns].mean().round(3))


def cost(scratch, table):
    path = standin(scratch, table)
    run(BARE, path, table)  # so that all meet the same page cache
    before = run(ROBID, path, table)
    print(f"Preprocessing: {before}")
    for name, code in (("fit", FIT), ("predict", PREDICT)):
        now = run(code, path, table, "model.json")
        print(f"{name}: {now}, {now.seconds / before.seconds:.2f} times")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    steps = {step.__name__: step for step in (cost, table, coverage, replicates)}
    options = arguments(__doc__, steps)
    for name in options.steps:
        steps[name](options.scratch, options.table_s2)
