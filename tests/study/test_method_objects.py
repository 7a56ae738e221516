"""Users' methods given to `run_study` as Python objects."""

import numpy as np
import pytest
import sklearn
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from robid.methods import AnchorRegression, anchor
from tests.screens.files import small_table
from tests.study.studies import study

pytestmark = pytest.mark.usefixtures("lean")

ONE_TARGET = {"panel": {"rule": "perturbed", "targets": ["ACTB"]}, "repeats": 1}


def on_moments(training):
    return anchor.fit(training, 50).coef


def factory():
    return AnchorRegression(50)


def assert_scores_as_anchor(results, name):
    """Anchor regression fails without `environment`, and scores otherwise with a wrong one."""
    assert list(results.table("failures", method=name).message) == []
    mine, built_in = (
        results.table("targets", method=m, selection="fixed") for m in (name, "anchor")
    )
    assert len(built_in)
    np.testing.assert_allclose(mine.mse, built_in.mse)


def test_objects_in_a_list_are_named_after_their_class_or_function():
    estimator = AnchorRegression(50)
    methods = [estimator, on_moments, factory, ("paired", factory), "anchor"]
    results = study(small_table(), methods, **ONE_TARGET)
    names = ["AnchorRegression", "on_moments", "factory", "paired"]
    assert list(results.rankings.method.unique()) == [*names, "anchor"]
    for name in names:
        assert_scores_as_anchor(results, name)
    assert not hasattr(estimator, "coef_")


def test_a_dict_gives_names_under_which_settings_apply():
    methods = {
        "estimator": AnchorRegression(1),
        "function": lambda training, gamma: anchor.fit(training, gamma).coef,
        "factory": lambda gamma: AnchorRegression(gamma),
    }
    settings = {name: {"gamma": 50} for name in methods}
    results = study(small_table(), methods, method_settings=settings, **ONE_TARGET)
    assert list(results.rankings.method.unique()) == list(methods)
    built_in = study(small_table(), ["anchor"], **ONE_TARGET).table("targets", selection="fixed")
    for name in methods:
        mine = results.table("targets", method=name, selection="fixed")
        np.testing.assert_allclose(mine.mse, built_in.mse)


@pytest.mark.parametrize("routing", [False, True])
def test_searches_and_pipelines_are_given_the_environment(routing):
    folds = KFold(2, shuffle=True, random_state=0)

    def search(model, setting):
        return GridSearchCV(
            model, {setting: [50]}, cv=folds, scoring="neg_mean_squared_error", error_score="raise"
        )

    def pipeline(last):
        return make_pipeline(FunctionTransformer(), last)

    methods = {
        "search": search(AnchorRegression(1), "gamma"),
        "pipeline": pipeline(AnchorRegression(50)),
        "searched_pipeline": search(pipeline(AnchorRegression(1)), "anchorregression__gamma"),
        "piped_search": pipeline(search(AnchorRegression(1), "gamma")),
    }
    with sklearn.config_context(enable_metadata_routing=routing):
        results = study(small_table(), [methods, "anchor"], **ONE_TARGET)
    for name in methods:
        assert_scores_as_anchor(results, name)


def test_a_grid_keeps_1_and_1_point_0_apart():
    """To scikit-learn, `max_features=1` is one feature, and `1.0` is all of them."""

    def mine(training, share):
        return [0.0 if isinstance(share, int) else 0.3] * 3

    settings = {"mine": {"share": 1, "grid": {"share": [1, 1.0]}}}
    results = study(small_table(), [mine], method_settings=settings, **ONE_TARGET)
    paths = results.table("paths", kind="predictor")
    assert list(zip(paths.setting, paths.step, strict=True)) == [("share=1", 0), ("share=1.0", 1)]
    assert paths.identifiable.nunique() == 2
