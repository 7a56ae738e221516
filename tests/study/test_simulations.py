"""The simulations show what the theory predicts."""

import numpy as np
import pytest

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
    table = simulations.abstention(WORLD).query("method == 'rob_id'")
    np.testing.assert_array_equal(table.unseen_norm < 1e-9, table.gamma_unseen >= table.threshold)


def test_the_excess_falls_with_the_sample_size():
    small, large = simulations.excess_against_sample_size(WORLD).excess
    assert 0 < large < small / 4
