"""The simulations show what the theory predicts."""

import numpy as np
import pytest
from ivmodels.models import AnchorRegression
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

from robid.methods import ols
from robid.methods.registry import ConfiguredMethod
from robid.methods.user_code import load_user_code
from robid.study import simulations

WORLD = simulations.World(
    seed=0,
    dimension=6,
    rank=2,
    c_ker=1,
    gamma=5,
    strengths=[1, 5],
    training_cells=20_000,
    test_cells=20_000,
    sample_sizes=[100, 10_000],
    repeats=5,
)


def test_only_rob_id_reaches_the_minimax_risk_in_both_cases():
    table = simulations.error_against_strength(WORLD).query("strength == 5")
    ratio = (table.mse / table.minimax_risk).groupby([table.case, table.method]).first()
    assert list(ratio["identifiable"][["anchor", "drig", "rob_id"]]) == pytest.approx(
        [1] * 3, abs=0.03
    )
    assert ratio["partially_identifiable", "rob_id"] == pytest.approx(1, abs=0.03)
    assert ratio["partially_identifiable"].drop("rob_id").min() > 1.2


def test_the_interval_closes_on_the_true_risk():
    table = simulations.interval_against_rank(WORLD)
    assert (table.upper - table.lower).is_monotonic_decreasing
    assert list(table.iloc[-1][["lower", "upper"]]) == pytest.approx([table.true_risk[0]] * 2)


def test_unseen_coefficients_vanish_at_the_threshold():
    table = simulations.unseen_norm_against_strength(WORLD).query("method == 'rob_id'")
    np.testing.assert_array_equal(table.unseen_norm < 1e-9, table.gamma_unseen >= table.threshold)


def test_the_excess_falls_with_the_sample_size():
    small, large = simulations.excess_against_sample_size(WORLD).excess
    assert 0 < large < small / 4


def test_further_linear_methods_meet_the_same_samples_and_change_no_other_row():
    methods = [
        ConfiguredMethod("function", code=lambda training: ols.fit(training).coef),
        ConfiguredMethod("regressor", code=LinearRegression(fit_intercept=False)),
        ConfiguredMethod("vrex", "vrex", {"penalty": 0}),
    ]
    extra_fits = {
        method.name: simulations.linear_fits(WORLD, load_user_code(method)) for method in methods
    }
    table = simulations.error_against_strength(WORLD, extra_fits)
    errors = table.pivot(index=["case", "strength"], columns="method", values="mse")
    for name in extra_fits:
        np.testing.assert_allclose(extra_fits[name], extra_fits["function"], atol=1e-6)
        np.testing.assert_allclose(errors[name], errors["ols"], rtol=0.03)
    alone = simulations.error_against_strength(WORLD)
    assert list(table[~table.method.isin(list(extra_fits))].mse) == list(alone.mse)


def test_a_regressor_gets_its_anchors_as_z_here_too():
    theirs = ConfiguredMethod("theirs", code=AnchorRegression(gamma=50, fit_intercept=False))
    ours = ConfiguredMethod("anchor", "anchor", {"gamma": 50})
    fits = (simulations.linear_fits(WORLD, load_user_code(method)) for method in (theirs, ours))
    np.testing.assert_allclose(*fits, atol=1e-6)


@pytest.mark.parametrize(
    "method",
    [
        ConfiguredMethod("boosting", "boosting"),
        ConfiguredMethod("tree", code=DecisionTreeRegressor(max_depth=2)),
    ],
)
def test_a_method_that_is_not_linear_is_left_out(method):
    with pytest.raises(ValueError, match="not linear"):
        simulations.linear_fits(WORLD, load_user_code(method))
