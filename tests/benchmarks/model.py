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


def screen_of(name):
    """The source's values of all genes, with plain labels, and up to ten targets."""
    screen = robid.load_screen(DATA / name)
    targets = list(screen.var.query("perturbed or @screen.n_vars == 10").index[:10])
    values = screen.to_df()
    if name.endswith(".h5ad"):
        values = ad.read_h5ad(DATA / name)[screen.obs["source_row"].to_numpy()].to_df()
    return ad.AnnData(values, screen.obs[["perturbation"]]), targets


def rob_id_on_all(cells, model):
    """The obvious recipe on the model's predictors, in five folds of its own."""
    label = cells.obs["perturbation"].astype(str)
    genes = [gene.id for gene in model.genes]
    table = cells.to_df()
    x, y = table[genes].to_numpy(), table[[model.response.id]].to_numpy()
    if target_sum := model.normalisation.target_sum:
        totals = table.to_numpy().sum(axis=1, keepdims=True)
        x, y = np.log1p(target_sum * x / (totals - y)), np.log1p(target_sum * y / totals)
    y = y[:, 0]
    names = sorted(set(label) - {"control", model.response.id}, key=lambda n: (n not in genes, n))
    errors = {}
    for held in (names[fold::5] for fold in range(5)):
        train = ~label.isin([*held, model.response.id])
        squares = (RobID().fit(x[train], y[train], label[train]).predict(x) - y) ** 2
        errors |= {name: squares[label == name].mean() for name in held}
    errors = pd.Series(errors)
    by_kind = errors.groupby(lambda name: "predictor" if name in genes else "other").mean()
    return pd.concat([by_kind, pd.Series({"hit": errors[list(model.hits.perturbation)].mean()})])


def table(*_):
    screens = [
        ("rpe1_drig10.csv", 3),
        ("rpe1_drig10.csv", 8),
        ("papalexi.h5ad", 10),
        ("tapseq.h5ad", 10),
    ]
    for name, count in screens:
        cells, targets = screen_of(name)
        parts = []
        for target in targets:
            model = robid.fit_model(cells, target, count)
            errors = model.validation.pivot(index="kind", columns="method", values="mse")
            parts.append(errors.assign(rob_id_on_all=rob_id_on_all(cells, model)).dropna())
        by_kind = pd.concat(parts).groupby("kind")
        print(
            f"{name}, {count} predictors\n{by_kind.mean().assign(targets=by_kind.size()).round(3)}"
        )


def with_coverage(evaluations):
    """The rows of evaluations, with the hits as a kind of their own."""
    rows = pd.concat(evaluations, ignore_index=True)
    covered = (rows["mse"] <= rows["bound"]).astype(float).where(rows["bound"].notna())
    return rows.assign(covered=covered, kind=rows["kind"].mask(rows["hit"], "hit"))


def coverage(*_):
    """Each fifth of the RPE1 perturbations in turn is withheld from `fit_model` altogether."""
    cells, targets = screen_of("rpe1_drig10.csv")
    label = cells.obs["perturbation"]
    names = np.random.default_rng(0).permutation(sorted(set(label) - {"control"}))
    rows = []
    for target in targets:
        for held in (names[fold::5] for fold in range(5)):
            model = robid.fit_model(cells[~label.isin(held)], target, 3)
            rows.append(model.evaluate(cells[label.isin([*held, "control"])], label="perturbation"))
    print(with_coverage(rows).groupby("kind")["covered"].agg(["mean", "count", "size"]))


def replicates(*_):
    cells = ad.read_h5ad(DATA / "papalexi.h5ad")
    rows = []
    for target in screen_of("papalexi.h5ad")[1]:
        model = robid.fit_model(cells, target, subset={"bio_rep": "rep_1"})
        for replicate in ("rep_2", "rep_3"):
            for centre in (False, True):
                found = model.evaluate(cells, centre=centre, subset={"bio_rep": replicate})
                about = {"distance": found.control_distance, "doubted": bool(found.doubts)}
                rows.append(found.assign(replicate=replicate, centre=centre, **about))
    groups = with_coverage(rows).groupby(["kind", "replicate", "centre"])
    means = groups[["distance", "doubted", "mse", "control_mean_mse", "covered"]].mean().round(3)
    print(means.assign(bounded=groups["covered"].count(), n=groups.size()).to_string())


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
