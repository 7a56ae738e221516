"""Only the oracle sees a target's own scores."""

import numpy as np
import pytest

from robid.study.selection import NO_SETTING, choose_settings
from tests.screens.files import small_table
from tests.study.studies import study

FIXED, CROSS_TARGET, ORACLE = range(3)
EVERY = np.ones(9, dtype=bool)


@pytest.fixture(params=range(5))
def scores(request):
    rng = np.random.default_rng(request.param)
    return rng.lognormal(size=(6, 9, 8)), rng.integers(1, 50, (6, 8))


def test_a_targets_own_scores_move_only_its_oracle(scores):
    mse, sizes = scores
    before, spoilt = choose_settings(mse, sizes, EVERY), mse.copy()
    spoilt[0] = 1e20 / mse[0]
    after = choose_settings(spoilt, sizes, EVERY)
    np.testing.assert_array_equal(after[0, :ORACLE], before[0, :ORACLE])
    assert (after[0, ORACLE] != before[0, ORACLE]).all()
    assert (after[1:, CROSS_TARGET] != before[1:, CROSS_TARGET]).any()


@pytest.mark.parametrize("without_other_shifts", [0, 3, 5, 6])
def test_each_rule_by_brute_force(scores, without_other_shifts):
    mse, sizes = scores
    sizes[:without_other_shifts, 4:] = 0
    chosen = choose_settings(mse, sizes, EVERY)
    assert not chosen[:, FIXED].any()
    np.testing.assert_array_equal(chosen[:, ORACLE], mse.argmin(1))
    for target in range(6):
        total = 0
        for kind in (slice(0, 4), slice(4, 8)):
            others = [t for t in range(6) if t != target and sizes[t, kind].any()]
            errors = [np.average(mse[t][:, kind], axis=1, weights=sizes[t, kind]) for t in others]
            total += np.mean(errors, axis=0) if others else 0
        assert set(chosen[target, CROSS_TARGET]) == {total.argmin()}


def test_a_setting_that_failed_anywhere_is_never_chosen(scores):
    chosen = choose_settings(*scores, np.arange(9) >= 5)
    assert (chosen[:, FIXED] == NO_SETTING).all()
    assert (chosen[:, CROSS_TARGET:] >= 5).all()


@pytest.mark.usefixtures("lean")
def test_the_ranked_errors_follow_the_choices():
    penalties = [0.01, 0.1, np.inf]
    alone = {f"ridge_{i}": {"method": "ridge", "penalty": p} for i, p in enumerate(penalties)}
    settings = alone | {"ridge": {"penalty": 0.1, "grid": {"penalty": penalties}}}
    results = study(small_table(), list(settings), method_settings=settings)
    keys = ["target", "kind", "regime"]
    found = results.table("targets", method="ridge").merge(
        results.table("selected", method="ridge"), on=[*keys, "selection"]
    )
    assert found.setting.nunique() == 3
    assert set(found.setting[found.at_grid_edge]) == {"penalty=0.01"}
    for setting, rows in found.groupby("setting"):
        name = f"ridge_{penalties.index(float(setting.split('=')[1]))}"
        both = rows.merge(results.table("targets", method=name, selection="fixed"), on=keys)
        assert len(both) == len(rows)
        np.testing.assert_allclose(both.mse_x, both.mse_y)
