"""`fit_model` on real screens, and its cost beside preprocessing.

python -m tests.benchmarks.model SCRATCH [table] [coverage] [replicates] [scale] [cost] [memory]
    [growth]
"""

import sys
import time
import warnings
from functools import partial

import anndata as ad
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import robid
from robid.methods import RobID
from robid.model import scale_check
from robid.screens.source import open_source
from robid.settings.dataset import ReadOptions
from tests.benchmarks.measure import arguments, measure, standin
from tests.benchmarks.preprocessing import BARE, ROBID, run
from tests.benchmarks.standin import SETTINGS, SHEET
from tests.screens.files import log_normalised
from tests.support import DATA

FIT = f"""
import sys, robid
table = dict(path=sys.argv[2], sheet={SHEET!r})
model = robid.fit_model(sys.argv[1], "RPL5", strong_perturbations=table, **{SETTINGS})
model.save(sys.argv[3])
"""
PREDICT = "import sys, robid; robid.Model.load(sys.argv[3]).predict(sys.argv[1])"
SCREENS = ("rpe1_drig10.csv", "papalexi.h5ad", "tapseq.h5ad", "gasperini_inference_input.h5mu")
# 60,000 cells × 3,000 genes, of whose counts a third are not zero.
WRITE_SPARSE = """
import sys, anndata, numpy, pandas, scipy.sparse
from tests.screens.files import save
rng = numpy.random.default_rng(0)
genes = [f"G{i}" for i in range(3000)]
levels = numpy.sort(rng.lognormal(-1.2, 1.3, len(genes)))[::-1]
parts = (rng.poisson(levels * rng.lognormal(0, 0.3, (5000, 1))) for _ in range(12))
x = scipy.sparse.vstack([scipy.sparse.csr_matrix(part, dtype="float32") for part in parts])
obs = pandas.DataFrame({"perturbation": rng.choice(["control"] * 10 + genes[:40], x.shape[0])})
obs, var = obs.rename(index=str), pandas.DataFrame(index=genes)
for layout in ("csr", "csc"):
    cells = anndata.AnnData(x.asformat(layout), obs, var)
    save(cells, f"{sys.argv[1]}/{layout}.h5ad")
"""
APPLY = """
import sys, robid
call, path, genes = sys.argv[1:]
if call == "fit":
    robid.fit_model(path, [f"G{50 + i}" for i in range(int(genes))], 3).save(f"{path}.{genes}.json")
else:
    getattr(robid.Model.load(f"{path}.{genes}.json"), call)(path)
"""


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
            errors = errors.assign(rob_id_on_all=rob_id_on_all(cells, model)).dropna()
            without_hits = pd.Series({"hit": model.hits["mse_without_hits"].mean()})
            parts.append(errors.assign(without_hits=without_hits))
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


def read_logs(name):
    """Return a real screen's logs of all genes, and each cell's label."""
    screen = robid.load_screen(DATA / name)
    if name.endswith(".csv"):
        return screen.X.astype(float), screen.obs["perturbation"].to_numpy(str)
    with open_source(DATA / name, ReadOptions()) as source:
        rows, columns = screen.obs["source_row"].to_numpy(), np.arange(source.matrix.shape[1])
        counts = np.vstack(list(source.matrix.gather(rows, columns)))
    return log_normalised(counts), screen.obs["perturbation"].to_numpy(str)


def scale(*_):
    """Print how often the check of the scale refuses n cells of one perturbation.

    The reference genes are the most expressed, after three that stand for the predictors. `noise`
    is the least NOISE with which 999 of 1,000 samples on the right scale would pass.
    """
    rng = np.random.default_rng(0)
    changes = {
        "right": lambda logs: logs,
        "half": lambda logs: np.log1p(np.expm1(logs) / 2),
        "twice": lambda logs: np.log1p(np.expm1(logs) * 2),
        "base 2": lambda logs: logs / np.log(2),
        "logged twice": np.log1p,
    }
    rows = []
    for name in SCREENS:
        logs, label = read_logs(name)
        logs = logs[:, np.argsort(-logs.mean(axis=0))[3 : 3 + scale_check.MAX_REFERENCE_GENES]]
        levels = [scale_check.Level(None, gene.mean(), gene.std()) for gene in logs.T]
        groups = list(pd.Series(label).groupby(label).indices.values())
        for n in (1, 2, 5, 10, 20, 50, 100, "all"):
            if n == "all":
                samples = [logs]
            else:
                large = [group for group in groups if len(group) >= n]
                picks = rng.integers(len(large), size=1000)
                samples = [logs[rng.choice(large[i], n, replace=False)] for i in picks]
            row = {"screen": name, "genes": len(levels), "cells": n}
            for change, function in changes.items():
                found = [scale_check.compare_levels(levels, function(x)) for x in samples]
                row[change] = np.mean([c.is_beyond(c.wrong_factor) for c in found])
                if n == "all":
                    row[f"{change}: ratio"] = found[0].ratio
                elif change == "right":
                    ratios, factor = np.array([c.ratio for c in found]), found[0].wrong_factor
                    is_outside = (ratios < 1 / factor) | (ratios > factor)
                    needed = np.where(is_outside, abs(ratios - 1) * np.sqrt(n), 0)
                    row["noise"] = np.quantile(needed, 0.999)
            rows.append(row)
    print(pd.DataFrame(rows).round(3).to_string(na_rep=""))


def memory(scratch, _):
    """Print the peak memory on CSC beside that on CSR, and for a signature beside one gene."""
    measure(sys.executable, "-c", WRITE_SPARSE, scratch)
    peaks = {}
    for layout, genes in (("csr", 1), ("csc", 1), ("csr", 1000)):
        for call in ("fit", "predict", "evaluate"):
            command = [sys.executable, "-c", APPLY, call, scratch / f"{layout}.h5ad", genes]
            peaks[call, layout, genes] = measure(*command, log=scratch / "last.log").peak_gb
    for call in ("fit", "predict", "evaluate"):
        plain = peaks[call, "csr", 1]
        print(
            f"{call}: {plain:.2f} GB; {peaks[call, 'csc', 1] / plain:.2f} times that on CSC, and "
            f"{peaks[call, 'csr', 1000] / plain:.2f} times for a signature of 1,000 genes"
        )


def simulate_screen(perturbations, cells_each=10, controls=2000, genes=40):
    """Return counts that share three factors, which a tenth of the perturbations move."""
    rng = np.random.default_rng(0)
    loadings, levels = rng.normal(0, 0.6, (3, genes)), rng.normal(1.5, 0.5, genes)
    codes = np.repeat(np.arange(perturbations + 1), [controls] + [cells_each] * perturbations)
    shifts = rng.normal(0, 0.5, (perturbations + 1, 3))
    shifts[np.arange(perturbations + 1) % 10 != 1] = 0
    means = np.exp(levels + (rng.normal(0, 0.3, (len(codes), 3)) + shifts[codes]) @ loadings)
    knocked_down = np.flatnonzero((codes > 0) & (codes <= genes))
    means[knocked_down, codes[knocked_down] - 1] *= 0.2
    names = np.array(["control", *(f"G{i}" for i in range(perturbations))])
    obs = pd.DataFrame({"perturbation": names[codes]}).rename(index=str)
    var = pd.DataFrame(index=names[1 : genes + 1])
    return ad.AnnData(rng.poisson(means).astype("float32"), obs, var)


def measure_cpu_seconds(call):
    """Return the result of a call, and its processor time with one BLAS thread."""
    with threadpool_limits(1):
        start = time.process_time()
        return call(), time.process_time() - start


def growth(*_):
    """Print how the processor time grows with the perturbations, each of which has ten cells."""
    robid.fit_model("demo", "SIM1", 3)  # so that no import is timed
    before = None
    for perturbations in (200, 2000, 20_000):
        cells = simulate_screen(perturbations)
        model, fit = measure_cpu_seconds(partial(robid.fit_model, cells, "G0"))
        seconds = {"fit_model": fit}
        for call in (model.predict, model.evaluate):
            seconds[call.__name__] = measure_cpu_seconds(partial(call, cells))[1]
        times = [
            f"{name} {now:.2f} s" + (f" ({now / before[name]:.1f} times)" if before else "")
            for name, now in seconds.items()
        ]
        print(f"{perturbations:6,} perturbations: {', '.join(times)}")
        before = seconds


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
    in_order = (cost, memory, growth, table, coverage, replicates, scale)
    steps = {step.__name__: step for step in in_order}
    options = arguments(__doc__, steps)
    for name in options.steps:
        steps[name](options.scratch, options.table_s2)
