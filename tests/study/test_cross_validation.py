"""The rule `training` sees a draw's training cells, and nothing else.

tests/analyses holds it equal to a plain implementation for the methods that fit moments.
"""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsRegressor

from robid import methods
from robid.methods.registry import ConfiguredMethod
from robid.methods.user_code import load_user_code
from robid.study import cross_validation
from robid.study.cell_errors import training_rows
from robid.study.cross_validation import tune_settings
from robid.study.fitting import fit_all
from robid.study.selection import first_best
from tests.screens.files import GENES, small_table
from tests.study.studies import cells_of, experiment_of, study

NEIGHBOURS = [1, 4, 15, 60]
SPREADS = [400.0, 0.1, 5.0]
TUNED = [
    ConfiguredMethod("anchor", "anchor", {"gamma": 50.0}, {"gamma": [0.0, 1.0, 3.0, 10.0]}),
    ConfiguredMethod("rob_id", "rob_id", {"gamma": 50.0}, {"gamma": [0.0, 0.01, 0.1, 1.0]}),
    ConfiguredMethod("gate", "rob_id_gate", {"spread": 400.0}, {"spread": SPREADS}),
    load_user_code(
        ConfiguredMethod(
            "knn", None, {"n_neighbors": 1}, {"n_neighbors": NEIGHBOURS}, KNeighborsRegressor()
        )
    ),
]


def chosen(experiment, tuned=TUNED):
    [fits] = fit_all([experiment], tuned, ()).values()
    return np.array([f.chosen for f in tune_settings(experiment, fits, tuned).values()])


@pytest.fixture
def fold_errors(monkeypatch):
    """Collect the errors (settings, draws), summed over the folds, by which each method chooses."""
    collected = []

    def collect_and_choose(errors):
        collected.append(errors)
        return first_best(errors)

    monkeypatch.setattr(cross_validation, first_best.__name__, collect_and_choose)
    return collected


def test_the_folds_are_not_all_in_memory_at_once():
    genes = [f"G{i}" for i in range(21)]
    labels = ["non-targeting"] * 20 + genes + [f"OTHER{i}" for i in range(60)]
    values = np.random.default_rng(0).uniform(1, 3, size=(25 * len(labels), len(genes)))
    table = pd.DataFrame(values, columns=genes).assign(perturbation=np.repeat(labels, 25))
    design = {"predictors": 20, "train_on": labels[21:], "repeats": 20}
    experiment = experiment_of(cells_of(table), "G0", **design)
    [fits] = fit_all([experiment], TUNED[:1], ()).values()
    tracemalloc.start()
    tune_settings(experiment, fits, TUNED[:1])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * experiment.draws.training.moments.second.nbytes


def test_no_test_cell_changes_a_choice_and_training_cells_do():
    table = small_table().sort_values("perturbation", kind="stable")
    cells = cells_of(table)
    experiment = experiment_of(cells, "RPL5", repeats=1)
    before = chosen(experiment)
    drawn = training_rows(experiment, 0)
    rng = np.random.default_rng(0)

    def after_changing(rows):
        noise = {gene: np.zeros(len(table)) for gene in GENES}
        for values in noise.values():
            values[rows] = rng.normal(2, 1, len(rows))
        spoilt = cells_of(table)
        spoilt.stored = lambda gene: cells.stored(gene) + noise[gene]
        return chosen(experiment_of(spoilt, "RPL5", repeats=1))

    tested = after_changing(np.setdiff1d(np.arange(len(table)), np.concatenate(drawn)))
    np.testing.assert_array_equal(tested[:, 0], before[:, 0])
    assert (tested[:, 1:] != before[:, 1:]).any()  # they are the other draws' training cells
    assert (after_changing(drawn[1])[:, 0] != before[:, 0]).any()


@pytest.mark.parametrize(("seed", "train_on"), [(0, "each"), (1, "predictors")])
def test_methods_that_predict_cells_against_a_plain_implementation(seed, train_on, fold_errors):
    cells = cells_of(small_table(seed))
    experiment = experiment_of(cells, "RPS3", train_on=train_on, training_cells=23, repeats=1)
    values = experiment.cells.of(experiment.genes)
    x, y = values[:, :-1], values[:, -1]
    labels = np.repeat(cells.perturbations.labels, cells.perturbations.sizes)
    gate_errors, knn_errors = [], []
    for draw in range(len(experiment.draws)):
        control, *drawn = training_rows(experiment, draw)
        gate, knn = np.zeros(len(SPREADS)), np.zeros(len(NEIGHBOURS))
        for fold in range(5):
            held = [rows[fold::5] for rows in drawn]
            used = np.setdiff1d(np.concatenate([control, *drawn]), np.concatenate(held))
            for i, spread in enumerate(SPREADS):
                model = methods.GatedRobID(spread=spread).fit(x[used], y[used], labels[used])
                squares = (y - model.predict(x)) ** 2
                gate[i] += sum(squares[rows].mean() for rows in (control, *held))
            used = np.setdiff1d(used, control[fold::5])
            for i, k in enumerate(NEIGHBOURS):
                squares = (y - KNeighborsRegressor(k).fit(x[used], y[used]).predict(x)) ** 2
                knn[i] += sum(squares[rows].mean() for rows in (control[fold::5], *held))
        gate_errors.append(gate)
        knn_errors.append(knn)
    expected = np.array([np.argmin(gate_errors, axis=1), np.argmin(knn_errors, axis=1)])
    np.testing.assert_array_equal(chosen(experiment, TUNED[2:]), expected)
    assert expected[1].all()  # one neighbour would win if the controls were not folded
    np.testing.assert_allclose(fold_errors[0].T, gate_errors, rtol=1e-6)
    np.testing.assert_allclose(fold_errors[1].T, knn_errors, rtol=1e-6)


def test_a_setting_at_which_a_regressor_crashes_on_the_folds_is_passed_over(fold_errors):
    """With as many neighbours as the draw has cells, it fits the whole draw but no fold."""
    experiment = experiment_of(cells_of(small_table()), "RPL5", repeats=1)
    n_cells = sum(map(len, training_rows(experiment, 0)))
    grid = {"n_neighbors": [n_cells]}
    knn = load_user_code(
        ConfiguredMethod("knn", None, {"n_neighbors": 1}, grid, KNeighborsRegressor())
    )
    assert not chosen(experiment, [knn]).any()
    [[one_neighbour, all_neighbours]] = fold_errors
    assert np.isfinite(one_neighbour).all()
    assert np.isposinf(all_neighbours).all()


@pytest.mark.parametrize(
    "design", [{"training_cells": 2}, {"training_cells": "all", "span": "second_moment"}]
)
def test_few_cells_and_unequal_draws_still_choose(design):
    table = small_table().drop(index=range(9))
    experiment = experiment_of(cells_of(table), "RPL5", span_alpha=0.1, **design)
    assert chosen(experiment, TUNED[:2]).any()


def test_a_choice_that_fails_on_the_whole_draw_leaves_the_method_unranked():
    def shy(training, slope):
        if slope == 0 and training.moments.n[1] == 20:
            raise ValueError("too many cells")
        return np.full(training.d, slope)

    settings = {"shy": {"slope": 9, "grid": {"slope": [0]}}}
    with pytest.warns(UserWarning, match="shy is unranked: a setting that the folds chose failed"):
        results = study(small_table(), ["ols", shy], method_settings=settings, selection="training")
    assert set(results.table("targets", method="shy").selection) >= {"fixed"}
    assert results.table("targets", method="shy", selection="training").empty
