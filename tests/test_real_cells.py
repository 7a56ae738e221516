"""This project's additions on the RPE1 cells, against separate implementations."""

import pytest
from scipy.stats import gmean

from robid import run_study
from tests.support import DATA, default_study, needs_data

pytestmark = [needs_data, pytest.mark.xdist_group("default studies")]


@pytest.fixture(scope="module")
def gates():
    settings = {
        "rob_id_gate": {"carry_over": 0},
        "carried": {"method": "rob_id_gate", "carry_over": "auto"},
    }
    return run_study(
        DATA / "rpe1_drig10.csv",
        panel="drig10",
        methods=["mean", "ols", *settings],
        method_settings=settings,
        coverage=None,
        sensitivity=None,
    )


@pytest.mark.parametrize(
    ("kind", "regime", "expected"),
    [
        ("predictor", "identifiable", 0.120),
        ("predictor", "non_identifiable", 0.146),
        ("other", "non_identifiable", 0.256),
    ],
)
def test_the_gates_error(kind, regime, expected, gates):
    errors = gates.rankings.set_index(["kind", "regime", "method"]).mse
    assert errors[kind, regime, "rob_id_gate"] == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize(
    ("versus", "expected"), [("ols", [0.44, 0.27, 0.74]), ("mean", [0.93, 0.81, 1.06])]
)
def test_the_gate_under_unseen_predictor_shifts(versus, expected, gates):
    table = gates.comparisons.set_index(["kind", "regime", "method", "versus"])
    row = table.loc["predictor", "non_identifiable", "rob_id_gate", versus]
    # The separate implementation took its ten targets as independent.
    reach = (row.ratio_high / row.ratio) ** (0.95 / 1.45) ** 0.5
    assert [row.ratio, row.ratio / reach, row.ratio * reach] == pytest.approx(expected, rel=0.1)
    assert (row.ratio_high < 1) == (versus == "ols")


def test_the_price_of_the_carry_over_where_effects_are_near_zero(gates):
    errors = gates.rankings.set_index(["kind", "regime", "method"]).mse
    assert errors["predictor", "non_identifiable", "carried"] == pytest.approx(0.17, rel=0.05)


@pytest.mark.parametrize(
    ("regime", "anchor", "ridge"), [("identifiable", 0.94, 1 / 0.84), ("non_identifiable", 2.3, 1)]
)
def test_the_errors_over_that_of_rob_id_with_estimated_bounds(regime, anchor, ridge):
    rows = default_study("rpe1").table(
        "targets", selection="fixed", kind="predictor", regime=regime
    )
    errors = rows.pivot(index="target", columns="method", values="mse")
    ratios = gmean(errors[["rob_id", "anchor", "ridge"]].div(errors.rob_id_auto, axis=0))
    assert ratios == pytest.approx([1, anchor, ridge], rel=0.03)


def test_the_bounds_hold_and_are_about_twice_the_error():
    bounds = default_study("rpe1").bounds
    assert bounds.groupby(["kind", "method"]).coverage.mean().min() >= 0.9
    rob_id = bounds[bounds.method == "rob_id"].groupby("kind")[["bound", "mse", "gamma"]].mean()
    assert (rob_id.bound / rob_id.mse).between(1.5, 2.5).all()
    assert rob_id.gamma["predictor"] == pytest.approx(8.8, rel=0.1)
