"""The study's stages against the baseline and against size, in one process with one thread.

python -m tests.benchmarks.study SCRATCH
"""

import time
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from robid.screens.options import Filters, ReadOptions
from robid.screens.preprocess import preprocess
from robid.screens.strong import strong_perturbations
from robid.study.cells import Cells
from robid.study.design import Design
from robid.study.fit import fit_tasks
from robid.study.gather import SourceFile, gather_panel
from robid.study.groups import GROUPS, group_means
from robid.study.instances import SELECTIONS
from robid.study.lasso import order_predictors
from robid.study.moments import experiments
from robid.study.rank import COLUMNS, rank_shard
from robid.study.score import score
from robid.study.selection import Choice
from robid.study.shard import Task
from robid.study.split import split
from tests.benchmarks import baseline
from tests.benchmarks.measure import arguments, standin
from tests.benchmarks.standin import SHEET
from tests.study.pipeline import PLAIN, Files

STRENGTHS = np.arange(1, 10) / 10


@contextmanager
def timed(times, name):
    start = time.perf_counter()
    yield
    times[name] = time.perf_counter() - start


def stages(cells, orders, times):
    cells = Cells(cells.info, cells.stored)  # with nothing cached
    with timed(times, "moments"):
        pairs = list(experiments(cells, orders, [Design()], STRENGTHS))
    with timed(times, "split"):
        splits = [split(*pair) for pair in pairs]
    with timed(times, "fit"):
        fits = {m.name: list(fit_tasks(m, [draws for draws, _ in pairs])) for m in PLAIN}
    tasks = [
        Task(*pair, splits[i], {name: own[i] for name, own in fits.items()})
        for i, pair in enumerate(pairs)
    ]
    with timed(times, "score"):
        scores = list(map(score, tasks))
    return tasks, scores


def fit_and_score(cells, sample=4):
    orders, runs = order_predictors(cells, cells.info.targets), [{}, {}, {}]
    for times in runs:
        tasks, scores = stages(cells, orders, times)
    ours = pd.DataFrame(runs).median()
    label, times, gaps = np.repeat(np.arange(len(cells.info.sizes)), cells.info.sizes), {}, []
    for task, scored in zip(tasks[:sample], scores, strict=False):
        values = cells.of(task.draws.genes)
        with timed(times, task.draws.target):
            errors = baseline.errors(values, label, cells.info.starts, task.draws)
        theirs = group_means(errors[..., task.shifts.labels], task.split.group, len(GROUPS))
        gaps.append(np.nanmax(np.abs(theirs / scored.mse - 1)))
    theirs = np.mean(list(times.values())) * len(tasks)
    print(f"{len(tasks)} targets, seconds: {ours.round(3).to_dict()}")
    print(
        f"Baseline: {theirs:.1f} s, from {sample} targets; errors differ by {max(gaps):.0e} at most"
    )
    print(f"  fit and score: {theirs / (ours['fit'] + ours['score']):.0f} times faster")
    print(f"  with moments and split as well: {theirs / ours.sum():.0f} times faster")


def lasso(cells):
    targets, times = cells.info.targets[::31], {}
    controls = pd.DataFrame(cells.controls(cells.info.candidates), columns=cells.info.candidates)
    with timed(times, "ours"):
        ours = [order[:3] for order in order_predictors(cells, targets).values()]
    with timed(times, "theirs"):
        theirs = [baseline.predictors(controls, target) for target in targets]
    same = sum(a == b for a, b in zip(ours, theirs, strict=True))
    print(
        f"Lasso for {len(targets)} of {controls.shape[1]} genes: {times['ours']:.1f} s against "
        f"{times['theirs']:.1f} s, {times['theirs'] / times['ours']:.1f} times faster; "
        f"the same predictors for {same}"
    )


def scaling(cells, candidates, files):
    def seconds(cells, targets):
        times, cells = {}, replace(cells, info=replace(cells.info, candidates=candidates))
        with timed(times, "all"):
            tasks, _ = stages(cells, order_predictors(cells, targets), {})
            fixed = np.zeros((len(PLAIN), len(SELECTIONS), len(GROUPS)), dtype=int)
            outputs = {name: files[name] for name in COLUMNS}
            rank_shard(cells.info, tasks, PLAIN, [Choice(t, fixed) for t in targets], outputs)
        return times["all"]

    info, targets = cells.info, cells.info.targets
    few, many = seconds(cells, targets[:28]), seconds(cells, targets[:280])
    print(f"28 targets {few:.1f} s, 280 targets {many:.1f} s: {many / few:.1f} times")

    needed = {0, *(info.own[gene] for gene in candidates)}
    others = [e for e in range(len(info.labels)) if e not in needed]
    kept = sorted([*needed, *others[: len(info.labels) // 10 - len(needed) + 1]])
    columns = np.concatenate([np.arange(*info.starts[e : e + 2]) for e in kept])
    parts = {name: [getattr(info, name)[e] for e in kept] for name in ("labels", "sizes", "aims")}
    tenth = seconds(Cells(replace(info, **parts), cells.stored.take(columns, 1)), targets[:28])
    print(
        f"{len(kept) - 1} perturbations {tenth:.1f} s, {len(info.labels) - 1} perturbations "
        f"{few:.1f} s: {few / tenth:.1f} times"
    )


def main():
    scratch, table = arguments(__doc__)
    source, screen, panels = standin(scratch, table), scratch / "screen.h5ad", {}
    preprocess(source, screen, ReadOptions(), Filters(strong_perturbations(table, SHEET), 10, 101))
    for rule in ("always_active", "perturbed"):
        files = Files(scratch / rule)
        gather_panel(rule, {"rule": rule}, screen, SourceFile(source, ReadOptions()), files)
        panels[rule] = Cells.read(files["panel"], files["cells"])
    with threadpool_limits(1):
        fit_and_score(panels["always_active"])
        lasso(panels["perturbed"])
        scaling(panels["perturbed"], panels["always_active"].info.candidates, files)


if __name__ == "__main__":
    main()
