"""Closed forms against brute force, Monte Carlo and cvxpy."""

import numpy as np
import pytest
import scipy.optimize

from robid.theory import Shift, minimax, risk_interval, split_bound, worst_case
from tests import peers
from tests.support import random_model, random_population, random_semidefinite

SIZES = [(2, 1), (3, 0), (3, 1), (5, 2), (8, 7), (12, 4), (20, 9), (30, 12)]
problems = pytest.mark.parametrize(("d", "rank"), SIZES)
bounds = pytest.mark.parametrize("form", ["full", "thin", "aligned"])


def problem(d, rank, form):
    rng = np.random.default_rng(100 * d + rank)
    _, _, models = random_population(rng, d, rank)
    bound = {
        "full": 3 * random_semidefinite(rng, d),
        "thin": 10 * random_semidefinite(rng, d, max(d // 3, 1)),
        "aligned": split_bound(4, 0.05, models.span),
    }[form]
    return rng, models, bound


@problems
@bounds
def test_interval_matches_a_numerical_search(d, rank, form):
    rng, models, bound = problem(d, rank, form)
    coef = rng.standard_normal(d)

    def risk(a):
        miss = models.span.identified + models.span.complement @ a - coef
        return miss @ bound @ miss, 2 * models.span.complement.T @ bound @ miss

    def search(sign):
        ball = {"type": "ineq", "fun": lambda a: models.c_ker**2 - a @ a, "jac": lambda a: -2 * a}
        found = scipy.optimize.minimize(
            lambda a: tuple(sign * part / 100 for part in risk(a)),
            rng.standard_normal(d - rank),
            jac=True,
            constraints=ball,
            method="SLSQP",
            options={"ftol": 1e-15, "maxiter": 1000},
        ).x
        inside = found * min(1, models.c_ker / np.linalg.norm(found))
        return models.model(inside).robust_risk(coef, bound)

    lower, upper = risk_interval(models, coef, bound)
    assert upper == pytest.approx(max(search(-1) for _ in range(8)), rel=1e-6)
    assert lower == pytest.approx(min(search(1) for _ in range(2)), rel=1e-6)


@problems
@bounds
def test_worst_model_and_shift_attain_the_upper_end(d, rank, form):
    rng, models, bound = problem(d, rank, form)
    for coef in (rng.standard_normal(d), minimax(models, bound).coef):
        worst = worst_case(models, coef, bound)
        shift = worst.shift.mean
        assert np.linalg.eigvalsh(bound - np.outer(shift, shift))[0] > -1e-9
        cells = worst.model.sample(20_000, rng, worst.shift)
        squares = (cells[:, -1] - cells[:, :-1] @ coef) ** 2
        assert abs(squares.mean() - worst.risk) < 4 * squares.std() / np.sqrt(len(squares))


@pytest.mark.parametrize(("d", "rank"), SIZES)
@bounds
def test_minimax_risk_matches_cvxpy(d, rank, form):
    _, models, bound = problem(d, rank, form)
    expected = peers.cvxpy_minimax_risk(models, bound)
    assert minimax(models, bound).risk == pytest.approx(expected, rel=1e-6)


@problems
def test_aligned_interval_has_the_posters_form(d, rank):
    rng, models, bound = problem(d, rank, "aligned")
    span = models.span
    for coef in rng.standard_normal((4, d)) * [[0], [0.1], [1], [5]]:
        base = models.reference.error(coef) + 4 * np.sum(
            (span.basis.T @ (coef - span.identified)) ** 2
        )
        unseen = np.linalg.norm(span.complement.T @ coef)
        expected = (
            base + 0.05 * np.array([max(0, unseen - models.c_ker), unseen + models.c_ker]) ** 2
        )
        assert risk_interval(models, coef, bound) == pytest.approx(tuple(expected))


def test_sampler_matches_population_moments_and_robust_risk():
    rng = np.random.default_rng(0)
    model = random_model(rng, 4)
    shift = Shift(rng.standard_normal(4), random_semidefinite(rng, 4, 2))
    cells, population = model.sample(400_000, rng, shift), model.moments([shift])[1]
    np.testing.assert_allclose(cells.mean(0), population.mean, atol=0.02)
    np.testing.assert_allclose(cells.T @ cells / len(cells), population.second, atol=0.04)
    coef, bound = rng.standard_normal(4), np.outer(shift.mean, shift.mean) + shift.covariance
    assert model.robust_risk(coef, bound) == pytest.approx(population.error(coef))
