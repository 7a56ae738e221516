"""Screens at the edge of what a study can use give numbers, or say why not."""

import numpy as np
import pytest

from tests.screens.files import small_table
from tests.study.studies import INFORMED, PLAIN, study

TABLE = small_table().replace("non-targeting", "control")


def assert_no_silent_nan(results):
    for name in ("rankings_by_selection", "rankings_informed", "curves"):
        table = results.table(name)
        values = table.filter(regex="^(mse|rank)").astype(float)
        assert np.isfinite(values[table.note.isna()]).all(axis=None)
    assert np.isfinite(results.targets[["mse", "rank"]]).all(axis=None)


def test_constant_and_collinear_genes():
    table = TABLE.assign(RPL5=1.7, RPS3=TABLE.ACTB, MALAT1=12.5)  # beside it, no target is large
    results = study(table, PLAIN + INFORMED, predictors=5)
    assert results.skipped[["target", "reason"]].values.tolist() == [
        ["RPL5", "it is constant in the control cells"]
    ]
    assert results.statuses.query("method == 'ols'").status.tolist() == ["singular"]
    assert_no_silent_nan(results)


def test_spans_of_rank_zero_and_full_rank():
    unshifted = TABLE.assign(perturbation=np.random.default_rng(0).permutation(TABLE.perturbation))
    results = study(unshifted, PLAIN + INFORMED)
    assert results.rankings.no_span_share[0] > 0.9
    assert results.claims.reason.str.contains("training showed no shift").all()
    assert_no_silent_nan(results)
    results = study(TABLE, PLAIN + INFORMED, predictors=1)
    assert set(results.draws.span_rank) == {1}
    assert "non_identifiable" not in set(results.shifts.regime)
    assert_no_silent_nan(results)


def test_small_perturbations_are_tested_but_not_trained_on():
    place = TABLE.groupby("perturbation").cumcount()
    table = TABLE[place < TABLE.perturbation.map({"PKM": 1, "CFL1": 20}).fillna(999)]
    results = study(table, PLAIN + INFORMED, predictors=5)
    assert set(results.skipped["item"]) == {"training on PKM"}
    shifts = results.shifts
    assert "PKM" in set(shifts.perturbation) - set(shifts.trained_on)
    assert "CFL1" in set(shifts.trained_on) - set(shifts.perturbation[shifts.seen])
    assert_no_silent_nan(results)


@pytest.mark.usefixtures("lean")
def test_a_pair_that_includes_the_target_is_no_test_shift():
    results = study(TABLE.replace("HIDDEN", "ACTB+PKM"), ["ols"], predictors=5)
    pairs = results.shifts.query("perturbation == 'ACTB+PKM'")
    assert set(pairs.target) == {"RPL5", "RPS3", "TPT1", "CFL1"}
    assert set(pairs.kind) == {"predictor"}


def test_icp_is_skipped_with_a_reason_where_it_has_too_many_subsets(monkeypatch):
    monkeypatch.setattr("robid.methods.icp.MAX_ICP_PREDICTORS", 2)
    rankings = study(TABLE, ["ols", "icp"]).table("rankings").query("method == 'icp'")
    assert rankings["rank"].isna().all()
    assert rankings.note.str.contains("8 subsets of 3 predictors").all()
