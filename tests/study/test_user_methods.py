"""Methods from a user's file."""

import numpy as np
import pandas as pd
import pytest

from robid.errors import InputError
from robid.study.instances import Instance
from tests.screens.files import small_table
from tests.study.pipeline import PLAIN, run_study
from tests.support import ROOT

ON_CELLS = """
from robid.methods import AnchorRegression
def make_regressor(gamma):
    return AnchorRegression(gamma)
"""
ON_MOMENTS = """
from robid.methods import anchor
def fit(training, gamma):
    coef = anchor.fit(training, gamma).coef
    training.moments.second[:] = 0
    return coef
"""


def study(code, tmp_path, **settings):
    (tmp_path / "mine.py").write_text(code)
    mine = Instance("mine", None, **settings), tmp_path / "mine.py"
    return run_study(small_table(), tmp_path, [mine, *PLAIN])[0]


@pytest.mark.parametrize("code", [ON_CELLS, ON_MOMENTS], ids=["cells", "moments"])
def test_a_users_anchor_regression_scores_as_the_built_in_one(code, tmp_path):
    files = study(code, tmp_path, fixed={"gamma": 50})
    for name, columns in [("rankings", ["mse", "rank"]), ("curves", ["mse"])]:
        table = files.table(name)
        mine, anchor = (table[table.method == method][columns] for method in ("mine", "anchor"))
        assert mine.notna().any(axis=None)
        np.testing.assert_allclose(mine, anchor)


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("[float('nan')] * 3", "NaN or infinite coefficients"),
        ("[0, 0]", "2 coefficients instead of 3"),
        ("exit(3)", "SystemExit"),
    ],
)
def test_one_failure_is_named_and_earns_no_rank(failure, message, tmp_path):
    code = f"""
calls = iter(range(999))
def fit(training):
    return {failure} if next(calls) == 7 else [0, 0, 0]
"""
    files = study(code, tmp_path)
    [row] = files.table("failures").itertuples()
    assert (row.method, row.target, row.n_fits) == ("mine", "CFL1", 1)
    assert message in row.message
    rankings = files.table("rankings_by_selection")
    mine = rankings.method == "mine"
    assert rankings["rank"][mine].isna().all()
    assert rankings.note[mine].str.contains("failed on CFL1").all()
    without = run_study(small_table(), tmp_path / "without")[0].table("rankings_by_selection")
    pd.testing.assert_frame_equal(rankings[~mine].reset_index(drop=True), without)


def test_a_file_that_cannot_serve_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"'mine' cannot be loaded.*SyntaxError"):
        study("def fit(:", tmp_path)
    with pytest.raises(InputError, match="must define fit"):
        study("x = 1", tmp_path)


def test_the_shipped_examples_work(tmp_path):
    examples = ROOT / "config" / "examples"
    methods = [
        (Instance("quadratic"), examples / "quadratic.py"),
        (Instance("blend", None, {"weight": 0}), examples / "blend.py"),
        Instance("ols", "ols"),
    ]
    errors = (
        run_study(small_table(), tmp_path, methods)[0].table("targets").groupby("method").mse.mean()
    )
    assert errors["blend"] == pytest.approx(errors["ols"])
    assert 0 < errors["quadratic"] != pytest.approx(errors["ols"])


def test_a_pipeline_gets_the_weights(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from sklearn import linear_model, pipeline\n"
        "def make_regressor():\n"
        "    return pipeline.make_pipeline(linear_model.LinearRegression(fit_intercept=False))\n"
    )
    methods = [(Instance("mine"), tmp_path / "mine.py"), Instance("ols", "ols")]
    errors = run_study(small_table(), tmp_path, methods, weights="uniform")[0].table("targets")
    np.testing.assert_allclose(*(own.mse for _, own in errors.groupby("method")))


def test_a_failure_in_the_grid_costs_only_that_setting(tmp_path):
    code = "def fit(training, n):\n    return [1 / n] * 3"
    files = study(code, tmp_path, fixed={"n": 9}, grid={"n": [0, 9]})
    assert set(files.table("failures").status) == {"failed_in_grid"}
    assert files.table("statuses").query("method == 'mine'").status.tolist() == ["ok"]
    assert set(files.table("selected").query("method == 'mine'").setting) == {"n=9"}
