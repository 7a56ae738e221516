"""Seeded property tests on population moments."""

import numpy as np
import pytest
from scipy.stats import ortho_group

from robid.shifts.moments import Moments
from robid.theory import (
    EquivalentModels,
    abstention_threshold,
    certify,
    isotropic_bound,
    minimax,
    risk_interval,
    split_bound,
)
from tests.support import random_population, random_semidefinite


@pytest.fixture(params=range(12))
def case(request):
    rng = np.random.default_rng(request.param)
    d = int(rng.integers(2, 12))
    model, shifts, models = random_population(rng, d, int(rng.integers(1, d)))
    bound = 10 ** rng.uniform(-2, 2) * random_semidefinite(rng, d, int(rng.integers(1, d + 1)))
    return rng, model, shifts, models, bound


def control_ols(models):
    return np.linalg.solve(models.reference.second[:-1, :-1], models.reference.second[:-1, -1])


def test_equivalent_models_give_the_same_training_moments(case):
    rng, model, shifts, models, _ = case
    a = rng.standard_normal(models.d - len(shifts))
    other = models.model(a * models.c_ker / np.linalg.norm(a))
    assert not np.allclose(other.coef, model.coef)
    np.testing.assert_allclose(
        other.moments(shifts).second, model.moments(shifts).second, atol=1e-8
    )
    np.testing.assert_allclose(other.moments(shifts).mean, model.moments(shifts).mean, atol=1e-8)


def test_nothing_beats_the_minimax_risk(case):
    rng, _, _, models, bound = case
    best = minimax(models, bound)
    for size in np.repeat([1e-5, 1e-2, 1], 10):
        rival = best.coef + size * rng.standard_normal(models.d)
        assert risk_interval(models, rival, bound).upper >= best.risk * (1 - 1e-12)
    assert certify(models, control_ols(models), bound).excess > 0


def test_the_true_risk_lies_in_the_interval(case):
    rng, model, _, models, bound = case
    for coef in [model.coef, *rng.standard_normal((5, models.d))]:
        lower, upper = risk_interval(models, coef, bound)
        assert lower - 1e-9 <= model.robust_risk(coef, bound) <= upper + 1e-9


@pytest.mark.parametrize("whole", [True, False])
def test_abstention_begins_at_the_threshold(case, whole):
    models = case[3]
    s, r = models.span.basis, models.span.complement
    s, r = (s, r) if whole else (s[:, :1], r[:, :1])
    threshold = abstention_threshold(models, 2.0, *(() if whole else (s, r)))

    def solve(factor):
        return minimax(models, 2.0 * s @ s.T + factor * threshold * r @ r.T)

    below, above, far = solve(1 - 1e-6), solve(1 + 1e-6), solve(3)
    assert (below.abstains, above.abstains) == (False, True)
    assert np.linalg.norm(r.T @ below.coef) > 1e-10
    assert np.linalg.norm(r.T @ above.coef) < 1e-14
    assert far.risk - above.risk == pytest.approx((2 - 1e-6) * threshold * models.c_ker**2)


def test_results_rotate_with_the_data(case):
    rng, model, shifts, models, bound = case
    turn = np.eye(models.d + 1)
    turn[:-1, :-1] = q = ortho_group.rvs(models.d, random_state=rng)
    moments = model.moments(shifts)
    turned = Moments(moments.n, moments.mean @ turn.T, turn @ moments.second @ turn.T)
    best = minimax(models, bound)
    best_turned = minimax(EquivalentModels.of(turned, c_ker=models.c_ker), q @ bound @ q.T)
    np.testing.assert_allclose(best_turned.coef, q @ best.coef, atol=1e-7)
    assert best_turned.risk == pytest.approx(best.risk)


def test_no_shift_gives_least_squares_on_the_reference(case):
    models = case[3]
    best = minimax(models, isotropic_bound(0, models.d))
    np.testing.assert_allclose(best.coef, control_ols(models))
    assert not best.abstains


def test_no_doubt_gives_the_robust_predictor_of_one_model(case):
    _, model, shifts, _, bound = case
    models = EquivalentModels.of(model.moments(shifts), c_ker=0)
    gram, cross = models.reference.second[:-1, :-1], models.reference.second[:-1, -1]
    expected = np.linalg.solve(gram + bound, cross + bound @ models.span.identified)
    np.testing.assert_allclose(minimax(models, bound).coef, expected)
    assert abstention_threshold(models, 1.0) == np.inf


def test_a_bound_inside_the_span_makes_the_risk_identifiable(case):
    rng, model, _, models, _ = case
    bound, coef = split_bound(5, 0, models.span), rng.standard_normal(models.d)
    assert risk_interval(models, coef, bound) == pytest.approx(
        (model.robust_risk(coef, bound),) * 2
    )
    assert not minimax(models, bound).abstains


def test_rank_zero_abstains_to_exactly_zero():
    _, _, models = random_population(np.random.default_rng(0), 5, 0)
    best = minimax(models, isotropic_bound(50, 5))
    assert not best.coef.any()
    assert best.risk == pytest.approx(models.reference.second[-1, -1] + 50 * models.c_ker**2)


def test_full_rank_identifies_the_model():
    model, _, models = random_population(np.random.default_rng(0), 5, 5)
    np.testing.assert_allclose(models.span.identified, model.coef)
    best = minimax(models, 50 * np.eye(5))
    assert not best.abstains
    assert risk_interval(models, best.coef, 50 * np.eye(5)) == pytest.approx((best.risk,) * 2)
    assert best.risk == pytest.approx(model.robust_risk(best.coef, 50 * np.eye(5)))
