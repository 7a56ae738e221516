"""What must not leak or depend on the rest of a study. tests/analyses checks the tables' values."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LassoCV

from robid.methods.registry import METHODS, ConfiguredMethod
from robid.settings.study import Scoring
from robid.shifts.moments import Moments
from robid.study.fitting import fit_all
from robid.study.lasso import order_predictors
from robid.study.selection import score_settings
from robid.study.split import classify_shifts
from robid.study.statistics import rank_errors
from tests.screens.files import GENES, small_table
from tests.study.studies import INFORMED, PLAIN, cells_of, experiment_of, study

pytestmark = pytest.mark.usefixtures("lean")

TABLE = small_table().replace("non-targeting", "control")


def fitted(experiment, methods):
    return fit_all([experiment], methods, {experiment.target})[experiment.name]


def test_scores_of_a_grid_match_errors_shift_by_shift():
    grid = ConfiguredMethod("anchor", "anchor", {"gamma": 50.0}, {"gamma": [0.0, 3.0, np.inf]})
    experiment = experiment_of(cells_of(TABLE), "ACTB", repeats=10)
    fits, regimes = fitted(experiment, [grid]), classify_shifts(experiment, Scoring())
    mse, groups = score_settings(experiment, regimes, fits, [grid]).mse["anchor"], regimes.group
    assert len(mse) == 4
    for setting, scores in enumerate(mse):
        errors = fits["anchor"].shift_errors(setting, experiment.shifts)
        for group in np.unique(groups):
            assert scores[group] == pytest.approx(errors[groups == group].mean())


def test_informed_methods_do_not_move_the_others_ranks():
    results = study(TABLE, ["ols", "rob_id", *INFORMED])
    assert study(TABLE, ["ols", "rob_id"]).files["rankings.tsv"] == results.files["rankings.tsv"]
    informed = results.rankings_informed.drop_duplicates("method").set_index("method")
    assert list(informed.extra_knowledge[["rob_id", *INFORMED]]) == ["none", "gene", "test_x"]


def test_the_informed_ranking_keeps_to_the_sample():
    results = study(TABLE, ["ols", *INFORMED], sample_targets=2)
    assert results.rankings_informed.n_targets.max() == 2
    assert results.rankings.n_targets.max() == 6


@pytest.mark.parametrize("span", ["mean", "second_moment"])
def test_no_test_cells_y_reaches_a_fit_a_predictor_or_a_regime(span):
    table = TABLE.drop(
        columns="MALAT1"
    )  # with totals known, Y would say how the others were scaled
    before = experiment_of(cells_of(table), "ACTB", repeats=1, span=span)
    training, labels = TABLE.perturbation == "control", before.cells.perturbations.labels
    for [label], [rows] in zip(before.draws.trained_on, before.draws.rows, strict=True):
        training[TABLE.index[TABLE.perturbation == labels[label]][rows]] = True
    spoilt = table.assign(
        ACTB=TABLE.ACTB.where(training, np.random.default_rng(0).uniform(0, 9, len(TABLE)))
    )
    after = experiment_of(cells_of(spoilt), "ACTB", repeats=1, span=span)

    assert after.predictors == before.predictors
    old, new = classify_shifts(before, Scoring()), classify_shifts(after, Scoring())
    np.testing.assert_array_equal(new.group, old.group)
    np.testing.assert_array_equal(new.overlap, old.overlap)
    methods = [
        ConfiguredMethod(name, name, {key: METHODS[name][key] for key in METHODS[name].settings})
        for name in PLAIN + INFORMED
    ]
    old, new = fitted(before, methods), fitted(after, methods)
    for name in PLAIN:
        assert old[name].coef.size
        np.testing.assert_array_equal(new[name].coef, old[name].coef)
    for name in PLAIN + INFORMED:
        np.testing.assert_array_equal(new[name].status, old[name].status)
        errors = new[name].shift_errors(0, after.shifts)
        assert (errors != old[name].shift_errors(0, before.shifts)).all()

    np.testing.assert_array_equal(*(f["rob_id_gene"].coef_by_version for f in (old, new)))
    np.testing.assert_array_equal(*(scored_coef(one, methods[-1]) for one in (before, after)))


def scored_coef(experiment, method):
    """The coefficients of rob_id_adapt are not kept, so they are read where they are scored."""
    with patch.object(Moments, "error", autospec=True, side_effect=Moments.error) as spy:
        fitted(experiment, [method])
    return np.concatenate([call.args[1].ravel() for call in spy.call_args_list])


def test_a_draw_depends_on_names_and_the_seed_only():
    first = experiment_of(cells_of(TABLE), "ACTB")
    fewer = TABLE[TABLE.perturbation != "HIDDEN"][[*reversed(GENES), "perturbation"]]
    cells = cells_of(fewer, genes=["ACTB", *reversed(first.predictors)])
    for seed in (0, 1):
        same = experiment_of(cells, "ACTB", seed=seed)
        assert np.array_equal(same.draws.rows, first.draws.rows) == (seed == 0)


@pytest.mark.parametrize("seed", range(3))
def test_predictors_are_those_of_lasso_cv(seed):
    rng, genes = np.random.default_rng(seed), [f"G{i:02d}" for i in range(12)]
    values = rng.normal(0, 0.2, (262, 2)) @ rng.normal(0, 1, (2, 12)) + rng.normal(
        5, 0.4, (262, 12)
    )
    table = pd.DataFrame(values, columns=genes).assign(perturbation=["control"] * 250 + genes)
    table["LARGE"] = 12.5  # beside it, no target is large enough to be corrected for a leak
    controls = table[genes][:250]
    for target, order in order_predictors(cells_of(table), genes[::3]).items():
        x, y = controls.drop(columns=target), controls[target]
        keys = pd.DataFrame({"size": abs(LassoCV(cv=5).fit(x, y).coef_), "r": x.corrwith(y).abs()})
        assert order == list(keys.sort_values(["size", "r"], ascending=False).index)


def test_rounding_picks_no_winner():
    errors = np.array([[1, 1 + 1e-9, 2, 1 + 1e-5], [0, 1e-20, 3, 3]]).T
    np.testing.assert_array_equal(rank_errors(errors).T, [[1.5, 1.5, 4, 3], [1.5, 1.5, 3.5, 3.5]])


def test_side_studies():
    sensitivity = {"scale": ["log1p", "linear"], "training_cells": [500], "weights": None}
    coverage = {"predictors": 5, "perturbations": [1, 2, 5], "repeats": 3}
    results = study(TABLE, ["ols", "anchor"], coverage=coverage, sensitivity=sensitivity)

    by_level = dict(list(results.sensitivity.groupby("level")))
    np.testing.assert_array_equal(by_level["log1p"].mse, results.rankings.mse)
    assert set(by_level["500"].note) == {"no task can be trained this way"}
    linear, control = np.expm1(TABLE.ACTB), TABLE.perturbation == "control"
    expected = (linear - linear[control].mean()) * TABLE.ACTB[control].std() / linear[control].std()
    found = cells_of(TABLE).view("linear", ()).of(["ACTB"], 0)[:, 0]
    np.testing.assert_allclose(found, expected[control])

    table = results.table("coverage", kind="predictor", method="ols")
    mse = table.pivot(index="k", columns="shifts", values="mse")
    assert mse["all"][2] == pytest.approx((2 * mse.trained[2] + 3 * mse.never_trained[2]) / 5)
    assert np.isnan(mse.never_trained[5])
    assert table.query("shifts == 'all'").identifiable_share.is_monotonic_increasing
