"""A user's regressor gets the environments and the weights that it takes, and the page says so."""

import html
from collections import defaultdict

import numpy as np
import pytest
import sklearn
from ivmodels.models import AnchorRegression
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import robid
from robid.report.page import render_page
from tests.screens.files import small_table
from tests.study.studies import study
from tests.study.test_method_objects import ONE_TARGET, assert_scores_as_anchor
from tests.support import DATA, needs_data
from tests.workflow.runs import QUICK, Run

pytestmark = pytest.mark.filterwarnings("ignore::robid.ScreenWarning")


class AnchorsAsZ(RegressorMixin, BaseEstimator):
    """Anchor regression by its textbook formula. Without `Z` it is OLS."""

    def __init__(self, gamma=50, intercept=False):
        self.gamma = gamma
        self.intercept = intercept

    def fit(self, X, y, Z=None):
        cells = np.column_stack([X, y])
        self.centre_ = self.intercept * cells.mean(0)
        cells -= self.centre_
        if Z is not None:
            Z = np.column_stack([Z, np.ones(len(Z))])
            cells += (np.sqrt(self.gamma) - 1) * Z @ np.linalg.lstsq(Z, cells, rcond=1e-9)[0]
        self.coef_ = np.linalg.lstsq(cells[:, :-1], cells[:, -1])[0]
        return self

    def predict(self, X):
        return (X - self.centre_[:-1]) @ self.coef_ + self.centre_[-1]


def errors_of(results, name):
    return results.table("targets", method=name, selection="fixed").mse.to_numpy()


@pytest.mark.usefixtures("lean")
@pytest.mark.parametrize("train_on", ["each", "predictors"])
def test_ivmodels_gives_the_errors_of_anchor_regression(train_on):
    """With its intercept, it would be wrong if the indicator columns were collinear."""
    methods = {
        "no_intercept": AnchorRegression(gamma=50, fit_intercept=False),
        "intercept": AnchorRegression(gamma=50),
        "by_formula": AnchorsAsZ(intercept=True),
    }
    results = study(small_table(), [methods, "anchor"], train_on=train_on, **ONE_TARGET)
    assert_scores_as_anchor(results, "no_intercept")
    np.testing.assert_allclose(errors_of(results, "intercept"), errors_of(results, "by_formula"))


@pytest.mark.usefixtures("lean")
@pytest.mark.parametrize("routing", [False, True])
def test_searches_and_pipelines_pass_z_on(routing):
    def search(model, setting):
        return GridSearchCV(model, {setting: [50]}, cv=KFold(2, shuffle=True), error_score="raise")

    def pipeline(last):
        return make_pipeline(FunctionTransformer(), last)

    def anchor(gamma):
        return AnchorsAsZ(gamma).set_fit_request(Z=True) if routing else AnchorsAsZ(gamma)

    with sklearn.config_context(enable_metadata_routing=routing):
        methods = {
            "alone": anchor(50),
            "unrequested": AnchorsAsZ(50),
            "search": search(anchor(1), "gamma"),
            "pipeline": pipeline(anchor(50)),
            "searched_pipeline": search(pipeline(anchor(1)), "anchorsasz__gamma"),
            "piped_search": pipeline(search(anchor(1), "gamma")),
        }
        results = study(small_table(), [methods, "anchor"], **ONE_TARGET)
    for name in methods:
        assert_scores_as_anchor(results, name)
    assert list(results.method_inputs.environments) == ["Z"] * len(methods)


@pytest.mark.usefixtures("lean")
def test_a_z_that_means_something_else_is_left_alone():
    class PredictorsAsZ(AnchorsAsZ):
        def fit(self, Z, y):
            return super().fit(Z, y)

    class TakesBoth(AnchorsAsZ):
        def fit(self, X, y, environment, Z=None):
            return super().fit(X, y, Z)

    results = study(small_table(), [PredictorsAsZ(), TakesBoth(), "ols"], **ONE_TARGET)
    for name in ("PredictorsAsZ", "TakesBoth"):
        np.testing.assert_allclose(errors_of(results, name), errors_of(results, "ols"))


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        ("cells", ["not needed"] * 4),
        ("uniform", ["none", "none", "sample_weight", "none"]),
    ],
)
def test_the_page_says_what_each_method_received(weights, expected):
    methods = {
        "labels": robid.methods.AnchorRegression(),
        "columns": AnchorsAsZ(),
        "weighted": make_pipeline(LinearRegression()),
        "neither": KNeighborsRegressor(),
        "moments": lambda training: [0, 0, 0],
        "broken": lambda training: 1 / 0,
    }
    results = study(small_table(), [methods, "ols"], weights=weights, **ONE_TARGET)
    table = results.method_inputs
    assert list(table.method) == list(methods)[:-1]
    assert list(table.environments) == ["environment", "Z", "none", "none", "training"]
    assert list(table.weights) == [*expected, "training"]
    page = html.unescape(render_page(results, defaultdict(bytes)))
    assert "columns received the environments as indicator columns" in page
    assert "neither did not receive the environments" in page
    assert ("It did not receive the weights" in page) == (weights == "uniform")


@pytest.mark.slow
def test_the_workflows_page_says_it_too(tmp_path):
    small_table().to_csv(tmp_path / "cells.csv", index=False)
    (tmp_path / "mine.py").write_text(
        "from ivmodels.models import AnchorRegression\n"
        "def make_regressor():\n"
        "    return AnchorRegression(gamma=50, fit_intercept=False)\n"
    )
    Run(tmp_path, QUICK)(dataset="cells.csv", panel="perturbed", methods=["mine.py", "anchor"])
    folder = tmp_path / "results/cells/perturbed"
    assert_scores_as_anchor(robid.Results.read(folder), "mine")
    page = (folder / "report.html").read_text()
    assert "mine received the environments as indicator columns" in page


@needs_data
@pytest.mark.usefixtures("lean")
def test_the_errors_of_a_file_with_anchors_as_z_depend_on_gamma():
    file = DATA / "layout_cases/anchors_as_z.py"
    settings = {"anchors_as_z": {"grid": {"gamma": [1, 50]}, "gamma": 50}}
    results = study(small_table(), [file], method_settings=settings, **ONE_TARGET)
    errors = results.table("paths", kind="predictor").set_index("setting").identifiable
    assert errors["gamma=50"] != pytest.approx(errors["gamma=1"], rel=0.01)
