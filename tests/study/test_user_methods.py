"""Methods from a user's file."""

import importlib
import sys

import numpy as np
import pandas as pd
import pytest

from robid.errors import InputError
from robid.files.writing import write_text
from tests.screens.files import small_table
from tests.study.studies import study
from tests.support import ROOT

pytestmark = pytest.mark.usefixtures("lean")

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
OTHERS = ["ols", "anchor"]


def study_with(code, tmp_path, **settings):
    (tmp_path / "mine.py").write_text(code)
    methods = [tmp_path / "mine.py", *OTHERS]
    return study(small_table(), methods, method_settings={"mine": settings})


@pytest.fixture(scope="module")
def without():
    return study(small_table(), OTHERS).rankings_by_selection


@pytest.mark.parametrize("code", [ON_CELLS, ON_MOMENTS], ids=["cells", "moments"])
def test_a_users_anchor_regression_scores_as_the_built_in_one(code, tmp_path):
    results = study_with(code, tmp_path, gamma=50)
    for name, columns in [("rankings", ["mse", "rank"]), ("curves", ["mse"])]:
        table = results.table(name)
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
def test_one_failure_is_named_and_earns_no_rank(failure, message, without, tmp_path):
    code = f"""
calls = iter(range(999))
def fit(training):
    return {failure} if next(calls) == 7 else [0, 0, 0]
"""
    results = study_with(code, tmp_path)
    [row] = results.table("failures").itertuples()
    assert (row.method, row.target, row.n_fits) == ("mine", "CFL1", 1)
    assert message in row.message
    rankings = results.table("rankings_by_selection")
    mine = rankings.method == "mine"
    assert rankings["rank"][mine].isna().all()
    assert rankings.note[mine].str.contains("failed on CFL1").all()
    pd.testing.assert_frame_equal(rankings[~mine].reset_index(drop=True), without)


def test_a_file_that_cannot_serve_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"'mine' cannot be loaded.*SyntaxError"):
        study_with("def fit(:", tmp_path)
    with pytest.raises(InputError, match="must define fit"):
        study_with("x = 1", tmp_path)


def test_the_shipped_examples_work():
    examples = ROOT / "config" / "examples"
    methods = [examples / "quadratic.py", examples / "blend.py", "ols"]
    results = study(small_table(), methods, method_settings={"blend": {"weight": 0}})
    errors = results.targets.groupby("method").mse.mean()
    assert errors["blend"] == pytest.approx(errors["ols"])
    assert 0 < errors["quadratic"] != pytest.approx(errors["ols"])


def test_a_pipeline_gets_the_weights(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from sklearn import linear_model, pipeline\n"
        "def make_regressor():\n"
        "    return pipeline.make_pipeline(linear_model.LinearRegression(fit_intercept=False))\n"
    )
    errors = study(small_table(), [tmp_path / "mine.py", "ols"], weights="uniform").targets
    np.testing.assert_allclose(*(own.mse for _, own in errors.groupby("method")))


def test_a_failure_in_the_grid_costs_only_that_setting(tmp_path):
    code = "def fit(training, n):\n    return [1 / n] * 3"
    results = study_with(code, tmp_path, n=9, grid={"n": [0, 9]})
    assert set(results.table("failures").status) == {"failed_in_grid"}
    assert results.table("statuses").query("method == 'mine'").status.tolist() == ["ok"]
    assert set(results.table("selected").query("method == 'mine'").setting) == {"n=9"}


HELPERS = {
    "at the top": ("utils.py", "import utils", "utils.COEF"),
    "in the function": ("utils.py", "", "__import__('utils').COEF"),
    "in a folder": ("lib/utils.py", "from lib import utils", "utils.COEF"),
    "by sys.path": (
        "lib/utils.py",
        "import os, sys\nsys.path.insert(0, os.path.dirname(__file__) + '/lib')",
        "__import__('utils').COEF",
    ),
}


@pytest.mark.parametrize("how", HELPERS)
def test_each_method_has_its_own_helper_as_it_now_is(how, tmp_path, monkeypatch):
    helper, imports, value = HELPERS[how]

    def coefficients(**given):
        for name, coef in given.items():
            write_text(tmp_path / name / helper, f"COEF = {coef}")
            code = f"{imports}\ndef fit(training):\n    return [{value}] * 3"
            write_text(tmp_path / name / f"{name}.py", code)
        table = study(
            small_table(), [tmp_path / name / f"{name}.py" for name in given]
        ).coefficients
        return dict(zip(table.method, table.coef.str[0], strict=True))

    if helper == "utils.py":  # the notebook has a module of that name too
        write_text(tmp_path / "utils.py", "COEF = 9")
        monkeypatch.syspath_prepend(tmp_path)
        importlib.import_module("utils")
    path, notebooks = list(sys.path), sys.modules.get("utils")
    assert coefficients(a=1, b=2) == {"a": 1, "b": 2}
    assert coefficients(a=3, b=2) == {"a": 3, "b": 2}
    assert (sys.path, sys.modules.pop("utils", None)) == (path, notebooks)


def test_a_file_may_have_the_name_of_the_package_that_it_imports(tmp_path):
    code = "import cvxpy\ndef fit(training):\n    return [cvxpy.Constant(2).value] * 3"
    (tmp_path / "cvxpy.py").write_text(code)
    assert set(study(small_table(), [tmp_path / "cvxpy.py"]).coefficients.coef.str[0]) == {2}


@pytest.mark.parametrize(
    ("failure", "remedy"),
    [
        ("raise MemoryError", "more memory"),
        ("import not_yet_written", "what it imports"),
        ("raise RuntimeError from ImportError('xgboost')", "what it imports"),
    ],
)
def test_what_the_machine_lacks_is_no_result(failure, remedy, tmp_path):
    with pytest.raises(InputError, match=f"'mine' stopped on .* Give it {remedy}"):
        study_with(f"def fit(training):\n    {failure}", tmp_path)
