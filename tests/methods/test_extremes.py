"""Extreme scales, strengths and sizes, against exact arithmetic and limits."""

import tracemalloc
from fractions import Fraction

import numpy as np
import pytest

from robid.methods import DRIG, ICP, OLS, AnchorRegression, GatedRobID, Ridge, RobID, icp, rob_id
from robid.shifts.moments import environment_moments
from robid.shifts.training import Training
from tests.support import random_cells

X, Y, LABELS = random_cells(1, 4, 2)
exact = np.vectorize(Fraction, otypes=[object])


def environments(x, y, labels):
    names = sorted(set(labels), key=lambda name: name != "control")
    return [np.c_[x, y][labels == name] for name in names]


def exact_moments(x, y, labels):
    """The reference, pooled and between-environment moments, as fractions."""
    groups = [exact(cells) for cells in environments(x, y, labels)]
    centre = groups[0].sum(0) / len(groups[0])
    groups = [cells - centre for cells in groups]
    between = sum(np.outer(cells.sum(0), cells.sum(0)) / len(cells) for cells in groups)
    pooled = sum(cells.T @ cells for cells in groups)
    return groups[0].T @ groups[0] / len(groups[0]), pooled / len(y), between / len(y)


def exact_solution(moment):
    rows = moment[:-1].copy()
    for i in range(len(rows)):
        pivot = rows[i] / rows[i, i]
        rows = rows - np.outer(rows[:, i], pivot)
        rows[i] = pivot
    return rows[:, -1].astype(float)


@pytest.fixture(scope="module", params=[0, 6, 30])
def scaled(request):
    units = np.logspace(-request.param, request.param, 4)[[1, 0, 3, 2]]
    return X * units, exact_moments(X * units, Y, LABELS)


@pytest.mark.parametrize("strength", [0, 50, 1e4, 2e4, 1e8, 1e12, 1e30, 1e200])
def test_any_strength_on_any_scale_equals_exact_arithmetic(scaled, strength):
    x, (reference, pooled, between) = scaled
    s = Fraction(strength)
    for model, moment in [
        (OLS(), pooled),
        (Ridge(strength), pooled + s * exact(np.diag([1.0, 1, 1, 1, 0]))),
        (AnchorRegression(strength), pooled + (s - 1) * between),
        (DRIG(strength), reference + s * (pooled - reference)),
    ]:
        np.testing.assert_allclose(model.fit(x, Y, LABELS).coef_, exact_solution(moment), rtol=1e-8)
        assert model.status_ != "singular"


@pytest.mark.parametrize("strength", [np.finfo(float).max, np.inf])
def test_the_largest_strengths_give_the_limit_on_any_scale(scaled, strength):
    x, (_, pooled, between) = scaled
    limit = exact_solution(pooled + 10**100 * between)
    np.testing.assert_allclose(AnchorRegression(strength).fit(x, Y, LABELS).coef_, limit, rtol=1e-8)
    np.testing.assert_allclose(Ridge(strength).fit(x, Y, LABELS).coef_, 0, atol=1e-250)


def test_drig_heeds_a_shift_in_y_alone():
    x = np.tile([[1.0, 1], [-1, 1], [1, -1], [-1, -1]], (2, 1)) * np.repeat([[1, 1], [2, 1]], 4, 0)
    y, labels = np.array([1.0, 2, 0, -3, 5, 1, -4, 2]), np.repeat(["control", "p"], 4)
    reference, pooled, _ = exact_moments(x, y, labels)
    expected = exact_solution(reference + 10**8 * (pooled - reference))
    np.testing.assert_allclose(DRIG(1e8).fit(x, y, labels).coef_, expected, rtol=1e-8)


@pytest.mark.parametrize("gamma", [1e12, np.inf])
def test_strong_anchor_regression_on_degenerate_data(gamma):
    copied = np.c_[X, X[:, 0]]
    model, plain = (AnchorRegression(gamma).fit(x, Y, LABELS) for x in (copied, X))
    assert model.status_ == "singular"
    np.testing.assert_allclose(model.predict(copied), plain.predict(X))
    alone = AnchorRegression(gamma).fit(X, Y, ["control"] * len(Y))
    np.testing.assert_allclose(alone.coef_, OLS().fit(X, Y).coef_)


def test_a_column_of_rounding_errors_is_a_constant():
    wide = np.c_[X, np.where(Y.mean() < Y, 0.1 + 0.2, 0.3)]
    np.testing.assert_allclose(OLS().fit(wide, Y).coef_, [*OLS().fit(X, Y).coef_, 0], atol=1e-12)


@pytest.mark.parametrize("power", [6, 12])
@pytest.mark.parametrize("span", ["mean", "second_moment", "given"])
@pytest.mark.parametrize("rank", [2, 4])
def test_the_span_keeps_its_rank_on_any_scale(power, span, rank):
    rng, units = np.random.default_rng(0), np.logspace(-power, power, 4)[[1, 0, 3, 2]]
    planted = np.linalg.qr(rng.standard_normal((4, rank))).Q
    labels = np.repeat(np.arange(rank + 1), 200)
    x = rng.standard_normal((len(labels), 4)) + 6 * np.c_[np.zeros(4), planted].T[labels]
    y = x @ [1, -2, 3, 1] + rng.standard_normal(len(x))
    plain, wide = (
        RobID(span=planted * u[:, None] if span == "given" else span, span_alpha=0.05).fit(
            x * u, y, labels, 0
        )
        for u in (np.ones(4), units)
    )
    assert plain.span_.shape == wide.span_.shape == (4, rank)
    back = wide.span_ / units[:, None]
    back /= np.linalg.norm(back, axis=0)
    np.testing.assert_allclose(plain.span_ @ plain.span_.T @ back, back, atol=1e-8)
    assert np.isfinite([*wide.coef_, *wide.risk_interval_]).all()
    if rank == 4:
        np.testing.assert_allclose(wide.identified_coef_ * units, plain.identified_coef_, rtol=1e-8)


def test_a_small_predictor_that_is_silent_in_the_reference_can_still_shift():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], 200)
    x = np.c_[1e-9 * labels, 1e9 * rng.standard_normal(400)]
    assert RobID().fit(x, rng.standard_normal(400), labels, 0).span_.shape == (2, 1)


@pytest.mark.parametrize("shift", [1e-9, -1e-9])
def test_the_effect_of_a_small_silent_predictor_is_found_whichever_way_it_shifts(shift):
    rng, labels = np.random.default_rng(0), np.repeat([0, 1, 2], 200)
    small = shift * (labels == 1) * rng.normal(1, 0.1, 600)
    large = 1e9 * rng.normal(5 * (labels == 2))
    x, causal = np.c_[small, large], np.array([2e9, 1e-9])
    fitted = RobID().fit(x, x @ causal, labels, 0)
    np.testing.assert_allclose(fitted.identified_coef_, causal, rtol=1e-6)


@pytest.mark.parametrize("gamma", [0, 3, np.inf])
@pytest.mark.parametrize("c_ker", [0, 1, np.inf])
@pytest.mark.parametrize("d", [2, 4])
def test_rob_id_takes_the_infinite_settings_of_the_grids(gamma, c_ker, d):
    x, y, labels = random_cells(1, d, 2)
    model = RobID(gamma, c_ker).fit(x, y, labels)
    expected = rob_id.fit(
        Training.of(environment_moments(environments(x, y, labels))), gamma, c_ker
    )
    np.testing.assert_allclose(model.coef_, expected.coef, atol=1e-12)
    assert model.abstains_ == (model.status_ == "abstains") == (expected.status != 0)
    error = np.mean((y - model.predict(x))[labels == "control"] ** 2)
    open_ended = model.span_.shape[1] < d and gamma > 0 and c_ker > 0
    assert np.isinf(model.minimax_risk_) == (open_ended and np.inf in (gamma, c_ker))
    if gamma != 3:
        assert model.risk_interval_.lower == pytest.approx(error)
    other = model.certify(OLS().fit(x, y, labels))
    assert not np.isnan([other.lower, other.upper, other.excess, *model.shift_bound_.flat]).any()
    assert np.isinf(other.lower) == np.isinf(gamma)
    assert model.certify(model).upper == pytest.approx(model.minimax_risk_)


@pytest.mark.parametrize(
    "options",
    [
        lambda big: {"gamma": big},
        lambda big: {"c": big},
        lambda big: {"gamma": 2, "gamma_unseen": 0, "c_ker": big},
        lambda big: {"gamma": big, "gamma_unseen": 0.01},
        lambda big: {"gamma": big, "gamma_unseen": 5},
        lambda big: {"gamma": 2, "gamma_unseen": big},
        lambda big: {"gamma": big, "subspace": np.tri(4)[:, :2]},
        lambda big: {"gamma": big, "subspace": np.tri(4)[:, :1], "span": np.tri(4)[:, :2]},
        lambda big: {"c_ker": big, "subspace": np.tri(4)[:, :1]},
    ],
)
def test_an_infinite_setting_is_the_limit_for_every_bound(options):
    limit, large = (RobID(**options(big)).fit(X, Y, LABELS) for big in (np.inf, 1e7))
    np.testing.assert_allclose(limit.coef_, large.coef_, atol=1e-5)
    assert limit.abstains_ == large.abstains_
    for coef in (limit.coef_, limit.coef_ + 0.2, limit.coef_ + 2):
        ours, near = limit.certify(coef), large.certify(coef)
        for end, finite in [(ours.lower, near.lower), (ours.upper, near.upper)]:
            assert end == (np.inf if finite > 1e4 else pytest.approx(finite, rel=1e-5))


def test_icp_at_level_zero_accepts_every_set():
    y = Y + 1e3 * (LABELS != "control")
    model = ICP(0).fit(X, y, LABELS)
    assert model.p_values_[()] == 0
    assert model.status_ == "empty"
    training = Training.of(environment_moments(environments(X, y, LABELS)))
    assert icp.fit(training, 0).status == icp.Status.EMPTY


@pytest.mark.parametrize(
    ("model", "d", "count", "rows"),
    [
        *((cls(), 100, 1000, 2) for cls in (OLS, Ridge, AnchorRegression, DRIG, RobID, GatedRobID)),
        (RobID(span="second_moment", span_alpha=0.05), 60, 100, 5),
        (RobID(), 3, 20_000, 1),
        (ICP(), 2, 20_000, 2),
    ],
)
def test_memory_follows_the_cells_not_the_environments(model, d, count, rows):
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(count + 1), [1000] + [rows] * count)
    x = rng.standard_normal((len(labels), d))
    x[:, 0] += np.r_[0, 5 * rng.standard_normal(count)][labels]
    tracemalloc.start()
    try:
        model.fit(x, x[:, 0] + rng.standard_normal(len(x)), labels, 0)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 40e6
    if isinstance(model, RobID):
        assert model.span_.shape[1] == 1
        assert abs(model.span_[0, 0]) > 0.9
