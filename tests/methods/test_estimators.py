"""The classes as scikit-learn citizens, on degenerate data and on bad arguments."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from robid import methods
from robid.methods import DRIG, ICP, OLS, AnchorRegression, Ridge, RobID
from robid.theory import Shift, worst_case
from tests.methods.plain_gate import plain_gate
from tests.support import ESTIMATORS, random_cells

every_class = pytest.mark.parametrize("cls", [getattr(methods, name) for name in ESTIMATORS])
LINEAR = [getattr(methods, name) for name in ESTIMATORS if name != "GatedRobID"]
X, Y, LABELS = random_cells(1, 4, 2)


@every_class
def test_clone_pickle_and_feature_names(cls):
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = cls().fit(frame, Y, environment=pd.Series(LABELS))
    assert list(model.feature_names_in_) == list("abcd")
    assert clone(model).get_params() == model.get_params()
    restored = pickle.loads(pickle.dumps(model))
    if cls in LINEAR:
        expected = model.intercept_ + X @ model.coef_
    else:
        expected = plain_gate(X, Y, LABELS, X, model.carry_over)[0]
    np.testing.assert_allclose(restored.predict(frame), expected)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[list("dcba")])


@pytest.mark.parametrize("cls", LINEAR)
def test_prediction_passes_through_the_reference_mean(cls):
    model, control = cls().fit(X, Y, LABELS), LABELS == "control"
    assert model.predict(X[control]).mean() == pytest.approx(Y[control].mean())


def test_environment_is_routed_through_pipeline_and_grid_search():
    labels = np.where(LABELS == "control", "wild type", LABELS)
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(
            make_pipeline(StandardScaler(), RobID()),
            {"robid__gamma": [0.01, 50]},
            cv=KFold(3),
            error_score="raise",
        ).fit(X, Y, environment=labels, reference="wild type")
    assert search.best_params_ == {"robid__gamma": 0.01}
    direct = RobID(0.01).fit(StandardScaler().fit_transform(X), Y, LABELS)
    np.testing.assert_allclose(search.best_estimator_[-1].coef_, direct.coef_)


@pytest.mark.parametrize("cls", LINEAR)
@pytest.mark.parametrize("extra", ["constant", "copy", "sum"])
def test_degenerate_predictors_give_a_finite_fit(cls, extra):
    column = {"constant": np.full(len(X), 0.1), "copy": X[:, 0], "sum": X[:, 0] + X[:, 1]}[extra]
    wide = np.column_stack([X, column])
    model = cls().fit(wide, Y, LABELS)
    assert np.abs(model.coef_).max() < 100
    if cls in (OLS, AnchorRegression):
        assert model.status_ == "singular"
        np.testing.assert_allclose(model.predict(wide), cls().fit(X, Y, LABELS).predict(X))


@every_class
def test_a_constant_target_is_predicted_exactly(cls):
    model = cls().fit(X, np.full(len(X), 0.3), LABELS)
    np.testing.assert_array_equal(model.predict(X), 0.3)


@pytest.mark.parametrize("cls", [OLS, AnchorRegression, DRIG, ICP])
def test_units_do_not_change_predictions(cls):
    units = np.array([1e-5, 1, 1e5, 3])
    rescaled = cls().fit(X * units, Y, LABELS).predict(X * units)
    np.testing.assert_allclose(rescaled, cls().fit(X, Y, LABELS).predict(X), rtol=1e-7)


@pytest.mark.parametrize("cls", [Ridge, AnchorRegression, DRIG])
def test_an_infinite_strength_is_the_limit(cls):
    limit, large = cls(np.inf).fit(X, Y, LABELS), cls(1e8).fit(X, Y, LABELS)
    np.testing.assert_allclose(limit.coef_, large.coef_, atol=1e-4)


def test_drig_records_an_indefinite_objective():
    x = np.where((LABELS == "control")[:, None], X, X[LABELS == "control"].mean(0))
    assert DRIG().fit(x, Y, LABELS).status_ == "indefinite"
    assert DRIG(1).fit(x, Y, LABELS).status_ == "ok"


def test_icp_tells_found_from_empty_from_rejected():
    rng = np.random.default_rng(0)
    labels = np.repeat(["control", "p"], 300)
    x, noise = rng.standard_normal((600, 2)), rng.standard_normal(600)
    moved = x + (labels == "p")[:, None] * [3, 0]
    found = ICP().fit(moved, moved[:, 0] + noise, labels)
    assert (found.status_, list(found.selected_)) == ("ok", [0])
    assert found.coef_ == pytest.approx([1, 0], abs=0.1)
    for status, y in [("empty", noise), ("rejected", noise + 3 * (labels == "p"))]:
        model = ICP().fit(x, y, labels)
        assert model.status_ == status
        assert not model.coef_.any()


def test_rob_id_reports_its_span_and_abstention():
    model = RobID().fit(X, Y, LABELS)
    np.testing.assert_allclose(model.span_.T @ model.span_, np.eye(2), atol=1e-12)
    assert model.abstains_
    assert not RobID(0.01).fit(X, Y, LABELS).abstains_
    assert model.risk_interval_.lower < model.risk_interval_.upper == model.minimax_risk_
    assert model.certify(model).excess == pytest.approx(0, abs=1e-9)


def test_ways_to_state_the_bounds_agree():
    plain = RobID(3, 0.2).fit(X, Y, LABELS)
    c = np.hypot(0.2, np.linalg.norm(plain.identified_coef_))
    for options in [
        {"c_ker": 0.2, "shift_bound": 3 * np.eye(4)},
        {"gamma": 3, "c_ker": 0.2, "gamma_unseen": 3},
        {"gamma": 3, "c_ker": 0.2, "subspace": np.tri(4)},
        {"gamma": 3, "c": c},
    ]:
        np.testing.assert_allclose(RobID(**options).fit(X, Y, LABELS).coef_, plain.coef_)


def test_a_given_span_is_used():
    model = RobID(span=[[2], [0], [0], [0]]).fit(X, Y, LABELS)
    np.testing.assert_allclose(np.abs(model.span_), np.eye(4)[:, :1])
    np.testing.assert_array_equal(model.coef_[1:], 0)


def test_certify_counts_another_models_intercept():
    rob_id, other = RobID(2).fit(X, Y, LABELS), LinearRegression().fit(X, Y + 1.5)
    offset = other.predict(rob_id.centre_[None, :-1])[0] - rob_id.centre_[-1]
    worst = worst_case(rob_id.models_, other.coef_, rob_id.shift_bound_, offset)
    errors = []
    for sign in (1, -1):
        cells = worst.model.sample(
            200_000, np.random.default_rng(0), Shift(sign * worst.shift.mean)
        )
        cells += rob_id.centre_
        errors.append(np.mean((cells[:, -1] - other.predict(cells[:, :-1])) ** 2))
    assert rob_id.certify(other).upper == pytest.approx(errors[0], rel=0.01)
    assert errors[1] < errors[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.where(X > 5, np.nan, X), Y, LABELS), "X contains NaN"),
        ((X, np.where(Y.mean() < Y, np.nan, Y), LABELS), "y contains NaN"),
    ],
)
def test_bad_data_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        RobID().fit(*arguments)
