"""Each method against an independent implementation or published numbers."""

import ast
import re

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model

from robid.methods import DRIG, ICP, OLS, AnchorRegression, Ridge, RobID
from tests import peers
from tests.support import DATA, centred, needs_data, random_cells

SIZES = [(d, 1 + (d + step) % 6) for d in range(1, 11) for step in (0, 3)]
sizes = pytest.mark.parametrize(("d", "perturbations"), SIZES)


@sizes
@pytest.mark.parametrize("gamma", [0.3, 1, 50])
def test_anchor_matches_ivmodels(d, perturbations, gamma):
    x, y, labels = random_cells(d, d, perturbations)
    ours = AnchorRegression(gamma).fit(x, y, environment=labels)
    theirs = peers.ivmodels_anchor(*centred(x, y, labels), labels, gamma)
    np.testing.assert_allclose(ours.coef_, theirs, atol=1e-8)


@pytest.mark.parametrize(("d", "perturbations"), [*SIZES[:12], (7, 2), (8, 3), (9, 1), (10, 1)])
def test_icp_matches_causalicp(d, perturbations, capsys):
    x, y, labels = random_cells(d, d, perturbations, strength=0.25)
    ours = ICP().fit(x, y, environment=labels)
    theirs = peers.causalicp_fit(x, y, labels, verbose=True)
    # The package gives the p-value of each set only in what it prints.
    printed = re.findall(r"  (.*) (?:accepted|rejected) : (.*)", capsys.readouterr().out)
    expected = {tuple(sorted(ast.literal_eval(subset))): float(p) for subset, p in printed}
    assert ours.p_values_ == pytest.approx(expected, rel=1e-7, abs=1e-13)
    assert set(ours.selected_) == (theirs.estimate or set())
    assert (ours.status_ == "rejected") == (theirs.estimate is None)


@sizes
@pytest.mark.parametrize(("gamma", "c_ker"), [(0.2, 0.3), (2, 0.1), (50, 1)])
def test_rob_id_matches_cvxpy(d, perturbations, gamma, c_ker):
    x, y, labels = random_cells(d, d, perturbations)
    ours = RobID(gamma, c_ker).fit(x, y, environment=labels)
    control = np.column_stack(centred(x, y, labels))[labels == "control"]
    reference = control.T @ control / len(control)
    coef, risk = peers.cvxpy_isotropic(reference, ours.span_, ours.identified_coef_, gamma, c_ker)
    assert ours.minimax_risk_ == pytest.approx(risk, rel=1e-6)
    np.testing.assert_allclose(ours.coef_, coef, atol=5e-4)


@pytest.mark.parametrize("weights", ["cells", "uniform"])
def test_ols_and_ridge_match_scikit_learn(weights):
    x, y, labels = random_cells(0, 5, 3)
    share = 1 / pd.Series(labels).map(pd.Series(labels).value_counts()).to_numpy()
    share = share / share.sum() if weights == "uniform" else np.full(len(y), 1 / len(y))
    for ours, theirs in [
        (OLS(weights), linear_model.LinearRegression(fit_intercept=False)),
        (Ridge(0.7, weights), linear_model.Ridge(0.7, fit_intercept=False)),
    ]:
        theirs.fit(*centred(x, y, labels), sample_weight=share)
        np.testing.assert_allclose(ours.fit(x, y, labels).coef_, theirs.coef_, atol=1e-10)


@needs_data
@pytest.mark.parametrize(("name", "method"), [("anchor", AnchorRegression), ("drig", DRIG)])
def test_published_errors_are_reproduced(name, method):
    cells = pd.read_csv(DATA / "rpe1_drig10_published.csv")
    published = pd.read_csv(DATA / "rpe1_published_mse.csv").query("method == @name")
    labels = cells.pop("interventions")
    x, y = cells.to_numpy()[:, :9], cells.to_numpy()[:, 9]
    train = labels.isin([*cells.columns, "non-targeting"]).to_numpy()
    assert len(published) == 3550
    for gamma, rows in published.groupby("gamma"):
        model = method(gamma).fit(x[train], y[train], labels[train], "non-targeting")
        errors = pd.Series((y - model.predict(x)) ** 2)[~train].groupby(labels[~train]).mean()
        np.testing.assert_allclose(np.sort(errors), rows.test_mse, rtol=0, atol=1e-9)
