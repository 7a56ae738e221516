"""Gated Rob-ID and the calibrated bounds on the RPE1 cells, against a separate implementation."""

import pytest

from tests.support import default_study, needs_data

pytestmark = [needs_data, pytest.mark.xdist_group("default studies")]


@pytest.mark.parametrize(
    ("kind", "regime", "expected"),
    [
        ("predictor", "identifiable", 0.120),
        ("predictor", "non_identifiable", 0.146),
        ("other", "non_identifiable", 0.256),
    ],
)
def test_the_gates_error(kind, regime, expected):
    errors = default_study("rpe1").rankings.set_index(["kind", "regime", "method"]).mse
    assert errors[kind, regime, "rob_id_gate"] == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize(
    ("versus", "expected"), [("ols", [0.44, 0.27, 0.74]), ("mean", [0.93, 0.81, 1.06])]
)
def test_the_gate_under_unseen_predictor_shifts(versus, expected):
    table = default_study("rpe1").comparisons.set_index(["kind", "regime", "method", "versus"])
    row = table.loc["predictor", "non_identifiable", "rob_id_gate", versus]
    # The separate implementation took its ten targets as independent.
    reach = (row.ratio_high / row.ratio) ** (0.95 / 1.45) ** 0.5
    assert [row.ratio, row.ratio / reach, row.ratio * reach] == pytest.approx(expected, rel=0.1)
    assert (row.ratio_high < 1) == (versus == "ols")


def test_the_bounds_hold_and_are_about_twice_the_error():
    bounds = default_study("rpe1").bounds
    assert bounds.groupby(["kind", "method"]).coverage.mean().min() >= 0.9
    rob_id = bounds[bounds.method == "rob_id"].groupby("kind")[["bound", "mse", "gamma"]].mean()
    assert (rob_id.bound / rob_id.mse).between(1.5, 2.5).all()
    assert rob_id.gamma["predictor"] == pytest.approx(8.8, rel=0.1)
