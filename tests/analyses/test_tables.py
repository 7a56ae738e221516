"""Every table of a panel, whole, against the protocol written out cell by cell.

A new table needs an entry in EXPECTED, and a new column a place in its table's function.
"""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from robid.screens import SCREEN_TABLES
from tests.analyses import expected_claims as claims
from tests.analyses import expected_comparisons as comparisons
from tests.analyses import expected_errors as errors
from tests.analyses import expected_records as records
from tests.analyses.by_hand import DRAW, GROUP
from tests.analyses.example import SYMBOL, example_study

pytestmark = pytest.mark.xdist_group("by_hand")

SELECTION = "training"
RANKED = ["kind", "regime", "method"]
# For each table, the columns that name a row, and the function that makes it.
AT_FIXED_SETTINGS = (
    *("rankings_by_training", "errors", "hardest", "statuses", "coefficients", "method_inputs"),
    *("coverage", "sensitivity", "claims_by_sensitivity"),
)
FOLLOW_THE_SELECTION = {
    "claims": (["claim"], claims.claims),
    "comparisons": ([*RANKED, "versus"], comparisons.comparisons),
    "gains": (["target", "method"], comparisons.gains),
    "regret": (["method"], comparisons.regret),
    "curves": (["unseen", "strength", "method"], errors.curves),
    "error_by_overlap": (["kind", "overlap", "method"], errors.error_by_overlap),
}
EXPECTED = {
    **{name: (keys, partial(f, SELECTION)) for name, (keys, f) in FOLLOW_THE_SELECTION.items()},
    "claims_by_selection": (["selection", "claim"], claims.claims_by_selection),
    "claims_by_sensitivity": (["factor", "level", "claim"], claims.claims_by_sensitivity),
    "coefficients": ([*DRAW, "method"], records.coefficients),
    "coverage": (["k", "kind", "shifts", "method"], errors.coverage),
    "draws": (DRAW, records.draws),
    "errors": (["target", "perturbation", "method"], comparisons.errors),
    "hardest": (["kind", "method", "place"], comparisons.hardest),
    "method_inputs": (["method"], records.method_inputs),
    "placebo": (["grouping", "adjustment"], comparisons.placebo),
    "rankings_by_training": (["shifts", *RANKED], errors.rankings_by_training),
    "spans": (["target", "trained_on", "direction", "predictor"], records.spans),
    "failures": (["target", "method"], records.failures),
    "overlaps": (["kind", "overlap_from"], records.overlaps),
    "paths": (["method", "kind", "setting"], records.paths),
    "rankings": (RANKED, errors.rankings),
    "rankings_by_selection": (["selection", *RANKED], errors.rankings_by_selection),
    "rankings_informed": (RANKED, errors.rankings_informed),
    "selected": (["selection", *GROUP, "method", "setting"], records.selected),
    "sensitivity": (["factor", "level", *RANKED], errors.sensitivity),
    "shifts": ([*DRAW, "perturbation"], records.shifts),
    "skipped": (["target", "item"], records.skipped),
    "statuses": (["method", "status"], records.statuses),
    "targets": (["selection", *GROUP, "method"], errors.targets),
    "tasks": (["target"], records.tasks),
}
SYMBOL_COLUMNS = {
    "target": "symbol",
    "predictor": "predictor_symbol",
    "trained_on": "trained_on_symbol",
    "perturbation": "perturbation_symbol",
}


@pytest.fixture(scope="module")
def results():
    return example_study(selection=SELECTION)


def comparable(table, keys):
    """Sorted, with NaN for a blank text as in a file, and a column for each coefficient."""
    table = table.astype(dict.fromkeys(table.select_dtypes("category"), str))
    table = table.sort_values(keys, ignore_index=True)
    if "coef" in table:
        table = table.join(pd.DataFrame(np.stack(table.pop("coef"))).add_prefix("coef_"))
    return table.mask(table.eq("")).sort_index(axis=1)


def assert_same(actual, expected, keys):
    assert len(expected)
    for column, name in SYMBOL_COLUMNS.items():
        if column in expected:
            expected = expected.assign(**{name: expected[column].replace(SYMBOL)})
    assert sorted(actual.columns) == sorted(expected.columns)
    pd.testing.assert_frame_equal(
        comparable(actual, keys),
        comparable(expected, keys),
        check_dtype=False,
        rtol=1e-6,
        atol=1e-9,
    )


def test_no_table_goes_unchecked(results):
    """test_bounds.py checks `bounds`, and tests/study/test_planting.py `planted`."""
    assert set(results.tables) - set(SCREEN_TABLES) == {*EXPECTED, "bounds", "planted"}


@pytest.mark.parametrize("name", EXPECTED)
def test_table(name, results):
    keys, expected = EXPECTED[name]
    at_fixed_settings = {"selection": "fixed"} if name in AT_FIXED_SETTINGS else {}
    assert_same(results.table(name), expected().assign(**at_fixed_settings), keys)


@pytest.mark.parametrize("rule", ["fixed", "cross_target", "oracle"])
def test_tables_follow_the_selection(rule):
    results = example_study(selection=rule, coverage=None, sensitivity=None, planted=None)
    for name, (keys, expected) in FOLLOW_THE_SELECTION.items():
        assert_same(results.table(name), expected(rule), keys)


def test_shifts_come_in_the_order_of_their_draws(results):
    keys = [*DRAW, "perturbation"]
    assert results.shifts[keys].to_numpy().tolist() == records.shifts()[keys].to_numpy().tolist()


def test_the_example_leaves_no_column_idle(results):
    """A column that is blank or constant would match a wrong computation too."""
    assert set(results.shifts.regime) == set(errors.REGIMES)
    assert "no shifts" in set(results.rankings_informed.note)
    assert "one target, so no interval" in set(results.rankings.note)
    assert results.curves.n_left_out.min() > 0
    assert results.claims_by_selection.verdict.nunique() == 3
    for name in ("rankings_by_selection", "rankings_informed", "targets", "coverage", "paths"):
        numbers = results.table(name).select_dtypes(["number", "bool"])
        assert list(numbers.columns[numbers.nunique() < 2]) in ([], ["no_span_share"])
    assert results.placebo.false_shift_share.nunique() > 2
    assert results.sensitivity.cells_left_out.max() > 0
    assert results.selected.share.nunique() > 3
    assert results.targets.worst_mse.isna().any()  # a group with only a small perturbation
    assert results.regret.kind.nunique() == 2
    targets = results.targets.dropna(subset="definite_mse")
    assert not np.allclose(targets.definite_mse, targets.mse)
