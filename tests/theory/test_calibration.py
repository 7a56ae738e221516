"""Calibrated bounds, against sorting by hand, simulation and the risk functions."""

import math
from dataclasses import replace
from fractions import Fraction

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

from robid.methods import OLS, GatedRobID, RobID
from robid.theory import calibrate, minimax, risk_interval
from robid.theory.calibration import conformal_rank, min_scores_for_level
from tests.support import random_cells

X, Y, LABELS = random_cells(3, 3, 26)
TRAIN = np.isin(LABELS, ["control", "p0"])
NEW = LABELS != "p0"
NAMES = [f"p{e}" for e in range(1, 26)]
FRAME = pd.DataFrame(X, np.arange(len(X)).astype(str), ["a", "obs", "c"])


def errors_of(predicted):
    return {name: np.mean((Y - predicted)[name == LABELS] ** 2) for name in NAMES}


def test_ranks_equal_exact_arithmetic():
    for percent in range(1, 100):
        ranks = {n: math.ceil((n + 1) * Fraction(percent, 100)) for n in range(120)}
        assert {n: conformal_rank(n, percent / 100) for n in ranks} == ranks
        assert min_scores_for_level(percent / 100) == min(
            n for n, rank in ranks.items() if rank <= n
        )


@pytest.mark.parametrize("cls", [LinearRegression, DecisionTreeRegressor, OLS, GatedRobID, RobID])
@pytest.mark.parametrize("form", ["array", "frame", "anndata", "sparse anndata"])
def test_the_bound_of_any_regressor(cls, form):
    x = X if form in ("array", "sparse anndata") else FRAME
    if cls in (LinearRegression, DecisionTreeRegressor):
        model = cls().fit(x[TRAIN], Y[TRAIN])
    else:
        model = cls().fit(x[TRAIN], Y[TRAIN], LABELS[TRAIN])
    expected, labels, new = errors_of(model.predict(x)), LABELS[NEW], x[NEW]
    if "anndata" in form:
        new = anndata.AnnData(new if form == "anndata" else sparse.csr_matrix(new))
        new.obs["guide"], labels = pd.Categorical(labels), "guide"
    found = calibrate(model, new, Y[NEW], labels)
    assert found.errors == pytest.approx(expected)
    assert found.bound == pytest.approx(sorted(expected.values())[23])  # ⌈26 · 0.9⌉ = 24
    assert (found.gamma is not None) == (cls is RobID)


@pytest.mark.parametrize("gamma", [0, 0.3, 50])
def test_rob_ids_bound_in_the_posters_terms(gamma):
    model = RobID(gamma).fit(X[TRAIN], Y[TRAIN], LABELS[TRAIN])
    found = calibrate(model, X[NEW], Y[NEW], LABELS[NEW], level=0.8)
    shifts = [X[name == LABELS].mean(0) - X[LABELS == "control"].mean(0) for name in NAMES]
    assert found.gamma == pytest.approx(sorted(m @ m for m in shifts)[20])
    models, bound = replace(model.models_, c_ker=found.c_ker), found.gamma * np.eye(3)
    upper = risk_interval(models, model.coef_, bound).upper
    assert upper == pytest.approx(found.bound) if found.c_ker else upper >= found.bound
    assert found.c_ker > 0 or gamma < 50
    assert found.minimax_risk == pytest.approx(minimax(models, bound).risk)


def test_c_ker_is_absent_at_full_rank():
    model = RobID(span=np.eye(3)).fit(X[TRAIN], Y[TRAIN], LABELS[TRAIN])
    found = calibrate(model, X[NEW], Y[NEW], LABELS[NEW])
    assert found.c_ker is None
    assert "full rank" in found.reason
    assert found.minimax_risk == pytest.approx(minimax(model.models_, found.gamma * np.eye(3)).risk)


class Halves:
    """A regressor of the least that is asked, with an attribute that `RobID` has too."""

    models_ = ()

    def predict(self, x):
        return x[:, 0] / 2


@pytest.mark.parametrize(("n", "level"), [(9, 0.9), (14, 0.8)])
def test_exchangeable_perturbations_are_covered(n, level):
    rng, runs, covered = np.random.default_rng(0), 600, []
    labels = np.repeat(np.arange(n), 10)
    for _ in range(runs):
        x = rng.standard_t(3, (n + 100, 1, 1)) + rng.standard_normal((n + 100, 10, 1))
        y = x[..., 0] + rng.standard_normal((n + 100, 10))
        bound = calibrate(Halves(), x[:n].reshape(-1, 1), y[:n].ravel(), labels, level).bound
        covered.append(np.mean(((y - x[..., 0] / 2)[n:] ** 2).mean(1) <= bound))
    # (n + 1) · level is whole, so the coverage is the level exactly.
    assert np.mean(covered) == pytest.approx(level, abs=3 * np.std(covered) / np.sqrt(runs))


@pytest.mark.parametrize("n", [0, 8])
def test_too_few_perturbations_give_no_bound(n):
    rows = np.isin(LABELS, ["control", *NAMES[:n]])
    model = RobID().fit(X[TRAIN], Y[TRAIN], LABELS[TRAIN])
    with pytest.warns(UserWarning, match="no finite bound"):
        found = calibrate(model, X[rows], Y[rows], LABELS[rows])
    assert (found.bound, found.gamma, found.c_ker) == (np.inf, None, None)
    assert found.reason == f"level 0.9 needs 9 perturbations, and there are {n}"
