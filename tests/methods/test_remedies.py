"""Whoever does what an estimator's refusal says gets the fit that they meant."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold

from robid.methods import ICP, OLS, AnchorRegression, GatedRobID, LeaveOnePerturbationOut, RobID
from tests.advice import complain
from tests.methods.test_inputs import GENES, LABELS, X, Y, annotated
from tests.support import random_cells

EYE, NAN = np.eye(4), np.full((4, 4), np.nan)
ROUNDED = EYE + 1e-7 * np.tri(4)
BOTH = {"shift_bound": EYE, "gamma_unseen": 1}
# The class, the words of its refusal, the settings that cause it, and those that it asks for.
SETTINGS = [
    (RobID, "gamma must be a number from 0 to inf", {"gamma": -1}, {"gamma": 0}),
    (RobID, "c_ker must be a number from 0 to inf", {"c_ker": np.nan}, {"c_ker": np.inf}),
    (RobID, "c_ker must be a number from 0 to inf or", {"c_ker": "1"}, {"c_ker": 1}),
    (RobID, "to inf or 'auto'", {"gamma": "automatic"}, {"gamma": "auto"}),
    (RobID, "gamma_unseen must be a number", {"gamma_unseen": "auto"}, {"gamma_unseen": np.inf}),
    (RobID, "c must be a number", {"c": "auto"}, {"c": np.inf}),
    (RobID, "Raise c above that norm", {"c": 1e-6}, {"c": 5}),
    (RobID, "give c_ker in place of c", {"c": 1e-6}, {"c_ker": 2}),
    (RobID, "Give c or", {"c": 5, "c_ker": "auto"}, {"c": 5}),
    (RobID, "or c_ker='auto', not both", {"c": 5, "c_ker": "auto"}, {"c_ker": "auto"}),
    (RobID, "Give shift_bound or", {"shift_bound": EYE, "gamma": "auto"}, {"shift_bound": EYE}),
    (RobID, "or gamma='auto', not both", {"shift_bound": EYE, "gamma": "auto"}, {"gamma": "auto"}),
    (RobID, "at most one of shift_bound", BOTH, {"shift_bound": EYE}),
    (RobID, "subspace and", BOTH | {"subspace": EYE[0]}, {"subspace": EYE[0]}),
    (RobID, "and gamma_unseen", BOTH, {"gamma_unseen": 1}),
    (RobID, "(M + M.T) / 2", {"shift_bound": ROUNDED}, {"shift_bound": (ROUNDED + ROUNDED.T) / 2}),
    (RobID, "must be positive semi-definite", {"shift_bound": -EYE}, {"shift_bound": 0 * EYE}),
    (RobID, "must have shape (4, 4)", {"shift_bound": np.eye(3)}, {"shift_bound": EYE}),
    (RobID, "numbers with shape (4, 4)", {"shift_bound": "identity"}, {"shift_bound": EYE}),
    (RobID, "Give finite values", {"shift_bound": NAN}, {"shift_bound": EYE}),
    (RobID, "span must be 'mean'", {"span": "median"}, {"span": "mean"}),
    (RobID, "'second_moment'", {"span": "median"}, {"span": "second_moment"}),
    (RobID, "or an array", {"span": "median"}, {"span": EYE}),
    (RobID, "span must have 4 rows", {"span": EYE[:2]}, {"span": EYE[:2].T}),
    (RobID, "Give finite directions", {"subspace": NAN}, {"subspace": EYE}),
    (RobID, "alpha must lie between 0 and 1", {"span_alpha": 5}, {"span_alpha": 0.05}),
    (OLS, "weights must be 'cells'", {"weights": "equal"}, {"weights": "cells"}),
    (OLS, "or 'uniform'", {"weights": "equal"}, {"weights": "uniform"}),
    (ICP, "alpha must be a number from 0 to 1", {"alpha": 5}, {"alpha": 1}),
    (AnchorRegression, "penalty must be a number from 0", {"penalty": -1}, {"penalty": 0}),
    (GatedRobID, "spread must be a number from 0", {"spread": -1}, {"spread": 0}),
    (GatedRobID, "from 0 to 1e+12", {"spread": np.inf}, {"spread": 1e12}),
    (GatedRobID, "df must be above 0", {"df": 0}, {"df": 1e-6}),
    (GatedRobID, "df must be above 0", {"df": -1}, {"df": 1}),
    (GatedRobID, "at most 1e+09", {"df": np.inf}, {"df": 1e9}),
    (GatedRobID, "carry_over must be a number from 0", {"carry_over": -0.1}, {"carry_over": 0}),
    (GatedRobID, "from 0 to 1,", {"carry_over": 1.1}, {"carry_over": 1}),
    (GatedRobID, "from 0 to 1,", {"carry_over": None}, {"carry_over": 0.5}),
    (GatedRobID, "from 0 to 1 or 'auto'", {"carry_over": "Auto"}, {"carry_over": "auto"}),
]


@pytest.mark.parametrize(("cls", "words", "slip", "mended"), SETTINGS, ids=[r[1] for r in SETTINGS])
def test_mending_a_setting(cls, words, slip, mended):
    assert words in complain(cls(**slip).fit, X, Y, LABELS)
    assert np.isfinite(cls(**mended).fit(X, Y, LABELS).predict(X)).all()


FRAME, CELLS = pd.DataFrame(X, columns=GENES).assign(guide=LABELS), annotated(X)
NUMBERS = np.unique(LABELS, return_inverse=True)[1] + 5  # the controls are 5
WITH_BLANK = (np.vstack([X, X[0]]), np.append(Y, 0), [*LABELS, None])
# The words of the refusal, the arguments of `fit` that cause it, and those that it asks for.
DATA = [
    ("Pass one label for each row", (X, Y, "guide"), (X, Y, LABELS)),
    ("only if X is a pandas DataFrame", (X, Y, "guide"), (FRAME, Y, "guide")),
    ("or an AnnData, not ndarray", (X, Y, "guide"), (CELLS, Y, "guide")),
    ("X.obs ['guide']. Name one", (CELLS, Y, "gene"), (CELLS, Y, "guide")),
    ("or pass one label for each row", (CELLS, Y, "gene"), (CELLS, Y, LABELS)),
    (f"one label for each of the {len(Y)} rows", (X, Y, LABELS[1:]), (X, Y, LABELS)),
    ("Label those rows", (X, Y, [None, *LABELS[1:]]), (X, Y, LABELS)),
    ("or drop them", WITH_BLANK, [part[:-1] for part in WITH_BLANK]),
    ("Set reference to the controls' label", (X, Y, NUMBERS), (X, Y, NUMBERS, 5)),
    (
        "y must be one column",
        (X, annotated(np.c_[Y, Y], ["y", "z"]), LABELS),
        (X, annotated(Y[:, None], ["y"]), LABELS),
    ),
]


def assert_is_the_fit(model):
    np.testing.assert_allclose(model.coef_, AnchorRegression().fit(X, Y, LABELS).coef_)


@pytest.mark.parametrize(("words", "slip", "mended"), DATA, ids=[row[0] for row in DATA])
def test_mending_the_data(words, slip, mended):
    assert words in complain(AnchorRegression().fit, *slip)
    assert_is_the_fit(AnchorRegression().fit(*mended))


def test_the_call_that_gives_the_labels():
    [call] = re.findall(r"Call (fit\(.*?\))", complain(AnchorRegression().fit, X, Y))
    assert_is_the_fit(eval(call, {"fit": AnchorRegression().fit, "X": X, "y": Y, "labels": LABELS}))


def test_an_anndata_gets_a_layer_as_x():
    cells = annotated(None)
    cells.layers["logs"] = X
    assert "to one of the layers" in complain(AnchorRegression().fit, cells, Y, "guide")
    cells.X = cells.layers["logs"]
    assert_is_the_fit(AnchorRegression().fit(cells, Y, "guide"))


@pytest.mark.filterwarnings("ignore:Variable names are not unique")
def test_an_anndata_gets_unique_names():
    cells = annotated(X, list("abca"))
    message = complain(AnchorRegression().fit, cells, Y, "guide")
    [method] = re.findall(r"'a' more than once\. Call (\w+)\(\)", message)
    getattr(cells, method)()
    assert_is_the_fit(AnchorRegression().fit(cells, Y, "guide"))


def test_doses_are_cut_into_groups_or_passed_as_labels():
    is_dosed = LABELS != "control"
    doses = np.where(is_dosed, is_dosed.cumsum(), 0.0)
    message = complain(OLS().fit, X, Y, doses, 0.0)
    assert re.search("cut the others .* pandas.qcut.* and reference as integers or str", message)
    groups = doses.astype(object)
    groups[is_dosed] = pd.qcut(doses[is_dosed], 3)
    expected = OLS().fit(X, Y, LABELS).coef_  # which depends only on which rows are the reference
    for labels in ((groups, 0.0), (doses.astype(int), 0), (doses.astype(str), "0.0")):
        np.testing.assert_allclose(OLS().fit(X, Y, *labels).coef_, expected)


def test_icp_gets_as_few_predictors_as_it_asks_for():
    x, y, labels = random_cells(0, 13, 1)
    [most] = map(
        int, re.findall(r"Use at most (\d+) predictors", complain(ICP().fit, x, y, labels))
    )
    assert len(ICP().fit(x[:, :most], y, labels).p_values_) == 2**most


def test_icp_gets_a_perturbation_and_loses_an_environment_of_one_cell():
    controls = LABELS == "control"
    assert "Add a perturbation" in complain(ICP().fit, X[controls], Y[controls], LABELS[controls])
    assert "drop or merge" in complain(ICP().fit, X, Y, ["alone", *LABELS[1:]])
    for rows in (slice(1, None), slice(None)):
        assert len(ICP().fit(X[rows], Y[rows], LABELS[rows]).p_values_) == 2**4


def test_a_model_to_certify_is_refitted_on_the_columns_that_are_named():
    rob_id = RobID().fit(FRAME, Y, "guide")
    message = complain(rob_id.certify, LinearRegression().fit(FRAME[GENES[::-1]], Y))
    [columns] = re.findall(r"feature_names_in_: (.*)\.", message)
    refitted = LinearRegression().fit(FRAME[columns.split(", ")], Y)
    expected = rob_id.certify(LinearRegression().fit(X, Y))
    assert rob_id.certify(refitted).upper == pytest.approx(expected.upper)


def make_search(cv=None):
    cv = cv or LeaveOnePerturbationOut()
    return GridSearchCV(AnchorRegression(), {"gamma": [AnchorRegression().gamma]}, cv=cv)


def test_the_call_that_gives_a_search_its_groups():
    search = make_search()
    [call] = re.findall(r"as in (.*)\.", complain(search.fit, X, Y, environment=LABELS))
    assert_is_the_fit(
        eval(call, {"search": search, "X": X, "y": Y, "labels": LABELS}).best_estimator_
    )


@pytest.mark.parametrize(
    ("groups", "words"),
    [
        (LABELS[1:], "groups must hold one label for each"),
        ([None, *LABELS[1:]], "groups contains NaN or None. Label those rows"),
        (X[:, 0], "groups looks like a continuous variable"),
        ("guide", "groups='guide' can name a column only"),
        (["control"] * len(Y), "has 0 beside the reference. Add perturbations"),
    ],
    ids=range(5),
)
def test_a_search_gets_the_labels_as_its_groups(groups, words):
    search = make_search()
    assert words in complain(search.fit, X, Y, groups=groups, environment=LABELS)
    assert_is_the_fit(search.fit(X, Y, groups=LABELS, environment=LABELS).best_estimator_)


def test_a_search_gets_the_reference_twice():
    given = {"groups": NUMBERS, "environment": NUMBERS}
    assert "both in the splitter and in fit" in complain(make_search().fit, X, Y, **given)
    search = make_search(LeaveOnePerturbationOut(reference=5)).fit(X, Y, **given, reference=5)
    assert_is_the_fit(search.best_estimator_)


def test_the_split_for_a_single_perturbation():
    labels = np.where(LABELS == "control", "control", "p")
    message = complain(make_search().fit, X, Y, groups=labels, environment=labels)
    [code] = re.findall(r"has 1 beside .* cv=(.*)\.", message)
    cv = eval(code, {"StratifiedKFold": StratifiedKFold, "X": X, "labels": labels})
    search = make_search(cv).fit(X, Y, groups=labels, environment=labels)
    assert search.n_splits_ == 5
    assert search.best_score_ > 0
