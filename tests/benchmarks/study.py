"""The study's stages on the stand-in, in CPU time of one process with one thread.

python -m tests.benchmarks.study SCRATCH [fit] [gate] [lasso] [scaling]
"""

import time
from dataclasses import astuple, replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from robid.methods.registry import DEFAULT_METHODS
from robid.panels.entry import PanelDefinition
from robid.pipeline import gather_panel, rank_methods, split_shifts
from robid.screens.screen import Screen
from robid.settings.layers import load_config
from robid.settings.methods import resolve_methods
from robid.settings.study import Scoring, StudySettings
from robid.study.cells import Cells, Perturbations
from robid.study.experiment import make_experiments
from robid.study.fitting import fit_all
from robid.study.lasso import order_predictors
from robid.study.selection import score_settings
from robid.study.split import classify_shifts
from robid.study.tasks import list_tasks
from robid.study.variants import DesignVariant
from tests.benchmarks import baseline, preprocessing
from tests.benchmarks.measure import arguments, standin
from tests.support import ROOT

BASELINE_TARGETS, LASSO_TARGETS = 4, 20

SETTINGS = StudySettings(training_cells=20)  # what `auto` chooses on the stand-in


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def cells_of(path, rule):
    with Screen.open(path) as screen:
        return gather_panel(screen, PanelDefinition(rule, {"rule": rule}), None).in_memory()


def fitted(cells, orders, methods):
    ready = list(make_experiments(cells, orders, [DesignVariant(SETTINGS)]))
    return ready, fit_all(ready, methods, orders)


def built_in(names):
    return resolve_methods(load_config({"methods": list(names)}), ROOT)


def fit(screen):
    """robid also fits every setting of each grid, which the baseline is spared."""
    cells, methods = cells_of(screen, "always_active"), built_in(baseline.METHODS)
    orders = order_predictors(cells, cells.panel.targets)
    fitted(cells, dict([*orders.items()][:1]), methods)  # the methods are imported on first use
    (ready, fits), fitting = timed(lambda: fitted(cells, orders, methods))
    scores, scoring = timed(
        lambda: {
            e.target: score_settings(e, classify_shifts(e, Scoring()), fits[e.name], methods)
            for e in ready
        }
    )
    times, gaps = [], []
    for experiment in ready[:BASELINE_TARGETS]:
        errors, seconds = timed(lambda one=experiment: baseline.errors(one))
        theirs = classify_shifts(experiment, Scoring()).groups.means(errors)
        ours = np.array([scores[experiment.target].mse[name][0] for name in baseline.METHODS])
        gaps.append(np.nanmax(np.abs(theirs / ours - 1)))
        times.append(seconds)
    ours, theirs = fitting + scoring, np.mean(times) * len(ready)
    print(
        f"Draw, fit and score {len(ready)} targets: {ours:.2f} s; baseline {theirs:.1f} s, "
        f"{theirs / ours:.0f} times as long; errors differ by a relative {max(gaps):.0e} at most"
    )


def gate(screen):
    cells = cells_of(screen, "always_active")
    orders = order_predictors(cells, cells.panel.targets)
    ready = list(make_experiments(cells, orders, [DesignVariant(SETTINGS)]))

    def cost(name):
        methods = built_in([name])
        fit_all(ready[:1], methods, orders)  # the method is imported on first use
        return timed(lambda: fit_all(ready, methods, orders))[1] / len(ready)

    plain, gated = cost("rob_id"), cost("rob_id_gate")
    print(f"CPU for each target: Gated Rob-ID {gated:.3f} s; Rob-ID with its grid {plain:.3f} s")


def lasso(screen):
    cells = cells_of(screen, "perturbed")
    genes = cells.panel.candidates
    targets = np.random.default_rng(0).choice(genes, min(LASSO_TARGETS, len(genes)), replace=False)
    controls = pd.DataFrame(cells.only_controls().of(genes), columns=genes)
    orders, ours = timed(lambda: order_predictors(cells, targets.tolist()))
    chosen, theirs = timed(lambda: {t: baseline.predictors(controls, t) for t in orders})
    same = sum(orders[target][:3] == chosen[target] for target in orders)
    print(
        f"Predictors for {len(orders)} of {len(genes)} genes: {ours:.1f} s; LassoCV {theirs:.1f} "
        f"s, {theirs / ours:.1f} times as long; the same three for {same}"
    )


def scaling(screen):
    """From the draws to the measured rows, with the default methods but rob_id_adapt."""
    cells, methods = cells_of(screen, "perturbed"), built_in(DEFAULT_METHODS)
    genes, known = cells.panel.candidates, cells.perturbations

    def seconds(cells, targets):
        orders = dict.fromkeys(genes[3 : 3 + targets], genes[:3])

        def work():
            fresh = replace(cells)
            tasks = list_tasks(fresh, orders, SETTINGS)
            ready = list(make_experiments(fresh, tasks.orders, [DesignVariant(SETTINGS)]))
            splits, fits = dict(split_shifts(ready, Scoring())), fit_all(ready, methods, ())
            return list(rank_methods(fresh, tasks, splits.get, fits.get, methods, SETTINGS))

        return timed(work)[1]

    seconds(cells, 1)  # the methods and the analyses are imported on first use
    few, many = seconds(cells, 28), seconds(cells, 280)
    print(f"28 targets {few:.1f} s; 280 targets {many:.1f} s; {many / few:.1f} times")
    kept = sorted({*range(len(known.labels) // 10), *(known.alone[gene][0] for gene in genes[:3])})
    rows = np.r_[*map(known.rows, kept)]
    fewer = Perturbations(*([field[e] for e in kept] for field in astuple(known)))
    tenth = Cells(cells.panel, fewer, lambda gene: cells.stored(gene)[rows], cells.covariates[rows])
    less = seconds(tenth, 28)
    print(
        f"{len(kept)} labels {less:.1f} s; {len(known.labels)} {few:.1f} s; {few / less:.1f} times"
    )


def main():
    steps = {step.__name__: step for step in (fit, gate, lasso, scaling)}
    options = arguments(__doc__, steps)
    screen = options.scratch / "screen.h5ad"
    if not screen.exists():
        source = standin(options.scratch, options.table_s2)
        preprocessing.run(preprocessing.ROBID, source, options.table_s2, screen.name)
    with threadpool_limits(1):
        for name in options.steps:
            steps[name](screen)


if __name__ == "__main__":
    main()
