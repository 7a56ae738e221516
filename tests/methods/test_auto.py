"""The settings `auto`, against plain implementations and where the truth is known."""

import numpy as np
import pytest
from sklearn.base import clone

from robid.methods import OLS, GatedRobID, RobID, rob_id
from robid.methods.fit import Status
from robid.shifts.moments import Moments, environment_moments
from robid.shifts.span import Span
from robid.shifts.training import Training
from robid.theory import LinearModel, Shift
from robid.theory.estimates import estimate_identified_variance
from tests.methods.plain_gate import plain_carry_over
from tests.support import random_cells, random_model

X, Y, LABELS = random_cells(1, 4, 2)
SIZES = [(1, 1), (3, 1), (4, 2), (6, 3), (2, 4)]
sizes = pytest.mark.parametrize(("d", "perturbations"), SIZES)


def plain_gamma(x, labels, span):
    controls, gamma = x[labels == "control"], 0
    covariance = np.atleast_2d(np.cov(controls.T, bias=True))
    for name in set(labels) - {"control"}:
        cells = x[labels == name] - controls.mean(0)
        if span == "second_moment":
            size = np.linalg.eigvalsh(cells.T @ cells / len(cells) - covariance).max()
        else:
            noise = np.trace(covariance) * (1 / len(cells) + 1 / len(controls))
            size = np.sum(cells.mean(0) ** 2) - noise
        gamma = max(gamma, size)
    return gamma


def as_cells(environments):
    cells = np.vstack(environments)
    names = ["control", *(f"p{e}" for e in range(1, len(environments)))]
    return cells[:, :-1], cells[:, -1], np.repeat(names, list(map(len, environments)))


@sizes
@pytest.mark.parametrize("span", ["mean", "second_moment"])
def test_the_bounds_equal_the_plain_rules(d, perturbations, span):
    x, y, labels = random_cells(d, d, perturbations)
    model = RobID("auto", "auto", span=span, span_alpha=0.05).fit(x, y, labels)
    q = model.span_.shape[1]
    gamma = plain_gamma(x, labels, span)
    c_ker = np.sqrt(np.sum(model.identified_coef_**2) / q * (d - q))
    assert (model.gamma_, model.c_ker_) == pytest.approx((gamma, c_ker), rel=1e-10)
    given = clone(model).set_params(gamma=gamma, c_ker=c_ker).fit(x, y, labels)
    assert (given.gamma_, given.c_ker_) == (gamma, c_ker)
    np.testing.assert_allclose(model.coef_, given.coef_, atol=1e-10)
    assert model.minimax_risk_ == pytest.approx(given.minimax_risk_)
    assert (model.gamma, model.c_ker) == ("auto", "auto")


@pytest.mark.parametrize("span", ["mean", "second_moment", np.eye(6)[:, :2]])
def test_the_bounds_are_recovered_where_their_assumptions_hold(span):
    """All six effects have one size, and the larger of two shifts has the squared length 9."""
    rng = np.random.default_rng(0)
    truth = LinearModel(0.5 * np.array([1, -1, 1, 1, -1, 1]), 0.7 * np.eye(7) + 0.3)
    shifts = [Shift(mean) for mean in np.eye(6)[:2] * [[3], [2]]]
    cells = as_cells([truth.sample(20_000, rng, shift) for shift in (None, *shifts)])
    model = RobID("auto", "auto", span=span, span_alpha=0.05).fit(*cells)
    assert (model.gamma_, model.c_ker_) == pytest.approx((9, 1), rel=0.03)
    worst = truth.robust_risk(model.coef_, 9 * np.eye(6))
    assert worst == pytest.approx(model.minimax_risk_, rel=0.05)


def test_gamma_from_second_moments_sees_a_shift_in_variance():
    rng = np.random.default_rng(0)
    truth, shift = random_model(rng, 2), Shift([0, 0], np.diag([4, 0]))
    cells = as_cells([truth.sample(10_000, rng), truth.sample(10_000, rng, shift)])
    model = RobID("auto", span="second_moment", span_alpha=0.05)
    assert model.fit(*cells).gamma_ == pytest.approx(4, rel=0.06)
    assert RobID("auto").fit(*cells).gamma_ < 0.01


def test_without_a_span_the_estimates_are_zero():
    x, y, labels = random_cells(0, 3, 2, strength=0)
    model = RobID("auto", "auto").fit(x, y, labels)
    assert (model.span_.shape[1], model.c_ker_) == (0, 0)
    assert model.gamma_ == pytest.approx(plain_gamma(x, labels, "mean"))
    assert GatedRobID(carry_over="auto").fit(x, y, labels).carry_over_ == 0

    controls = np.c_[x, y][labels == "control"]
    for environments in ([controls], [controls, controls]):
        model = RobID("auto", "auto").fit(*as_cells(environments))
        assert (model.gamma_, model.c_ker_) == (0, 0)
        np.testing.assert_allclose(model.coef_, OLS().fit(*as_cells([controls])).coef_)


def test_auto_beside_the_other_ways_to_state_a_bound():
    both = RobID("auto", "auto").fit(X, Y, LABELS)
    for options in ({"subspace": np.eye(4)[:, :2]}, {"gamma_unseen": 0.1}, {"c": 5}):
        found, given = (RobID(g, **options).fit(X, Y, LABELS) for g in ("auto", both.gamma_))
        np.testing.assert_array_equal(found.shift_bound_, given.shift_bound_)
        np.testing.assert_array_equal(found.coef_, given.coef_)
    assert found.c_ker_ == pytest.approx(np.sqrt(25 - np.sum(found.identified_coef_**2)))
    matrix = RobID(c_ker="auto", shift_bound=both.gamma_ * np.eye(4)).fit(X, Y, LABELS)
    assert (matrix.gamma_, matrix.c_ker_) == (None, both.c_ker_)
    np.testing.assert_allclose(matrix.coef_, both.coef_)


@pytest.mark.parametrize("c_ker", [0, 0.1, np.inf, "auto"])
def test_a_grid_of_two_strengths_on_a_batch_equals_the_estimator(c_ker):
    rng = np.random.default_rng(0)
    truth = random_model(rng, 3)
    sets = [
        [truth.sample(300, rng), *(truth.sample(30, rng, Shift(row)) for row in 4 * shifts)]
        for shifts in (np.diag(np.arange(3) < rank) for rank in range(4))
    ]
    batch = Training.of(Moments.stack([environment_moments(own) for own in sets]))
    assert list(batch.span.rank) == [0, 1, 2, 3]
    strengths = np.array([0, 0.3, np.inf])
    grid = rob_id.fit(batch, strengths[:, None, None], c_ker, strengths[:, None])
    for i, j, draw in np.ndindex(grid.status.shape):
        model = RobID(strengths[i], c_ker, gamma_unseen=strengths[j]).fit(*as_cells(sets[draw]))
        np.testing.assert_allclose(grid.coef[i, j, draw], model.coef_, atol=1e-9)
        assert Status(grid.status[i, j, draw]).label == model.status_


@sizes
@pytest.mark.parametrize("weights", ["cells", "uniform"])
@pytest.mark.parametrize("span", ["mean", "given"])
def test_the_carry_over_equals_the_plain_rule(d, perturbations, span, weights):
    x, y, labels = random_cells(d, d, perturbations)
    span = RobID().fit(x, y, labels).span_ if span == "given" else span
    model = GatedRobID(carry_over="auto", span=span, weights=weights).fit(x, y, labels)
    assert model.carry_over_ == pytest.approx(plain_carry_over(x, y, labels, span, weights))


def test_the_carry_over_under_second_moments_equals_the_plain_rule():
    model = GatedRobID(carry_over="auto", span="second_moment").fit(X, Y, LABELS)
    assert 0 < model.carry_over_ < 1
    assert model.carry_over_ == pytest.approx(plain_carry_over(X, Y, LABELS, "second_moment"))


def test_one_perturbation_has_the_variance_of_a_ratio_of_means():
    rng = np.random.default_rng(0)
    truth = random_model(rng, 3)
    controls, shifted = truth.sample(500, rng), truth.sample(40, rng, Shift([2, 0, 1]))
    training = Training.of(environment_moments([controls, shifted]))
    residual = controls[:, -1] - controls[:, :-1] @ training.span.identified
    length = np.sum((shifted.mean(0) - controls.mean(0))[:-1] ** 2)
    assert estimate_identified_variance(training) == pytest.approx(residual.var() / (40 * length))


@pytest.mark.parametrize("source", ["mean", "second_moment"])
def test_the_variance_is_that_of_repeated_samples(source):
    """Three unequal perturbations shift two of three predictors, and the span is known."""
    rng, repeats = np.random.default_rng(0), 1500
    truth = LinearModel([1, -0.5, 0], 0.1 * np.eye(4) + 0.9)
    size, extra = (1, np.zeros((3, 3))) if source == "mean" else (0.3, np.diag([2, 2, 0]))
    parts = [Moments.stack([truth.moments([]).reference] * repeats)]
    for n, mean in [(100, [2, 0, 0]), (200, [0, 1.5, 0]), (400, [1, 1, 0])]:
        cells = truth.sample(n * repeats, rng, Shift(size * np.array(mean), extra))
        parts.append(Moments.of(cells.reshape(repeats, n, 4)))
    moments, weights = Moments.stack(parts, axis=1), np.full((repeats, 4), 0.25)
    shift = moments.between(weights) if source == "mean" else moments.excess(weights)
    directions = np.broadcast_to(np.eye(3)[:, :2], (repeats, 3, 2))
    span = Span.from_directions(directions, np.ones((repeats, 2), bool), shift)
    estimated = estimate_identified_variance(Training(moments, weights, span, source))
    assert estimated.mean() == pytest.approx(span.identified.var(0).sum(), rel=0.1)


@pytest.mark.parametrize("share", [0, 0.2, 0.8, 1])
def test_the_carry_over_is_recovered_where_its_assumptions_hold(share):
    """Effects and confounding have independent signs, and one size each in all 12 directions."""
    rng, d, q = np.random.default_rng(0), 12, 6
    effects = np.sqrt(share / d) * rng.choice([-1, 1], d)
    confounding = np.sqrt((1 - share) / d) * rng.choice([-1, 1], d)

    def sample(n, shift):
        noise = rng.standard_normal((n, d))
        y = (noise + shift) @ effects + noise @ confounding + 0.3 * rng.standard_normal(n)
        return np.c_[noise + shift, y]

    cells = as_cells([sample(10_000, 0), *(sample(1000, 6 * axis) for axis in np.eye(d)[:q])])
    model = GatedRobID(carry_over="auto").fit(*cells)
    assert model.carry_over_ == pytest.approx(share, abs=0.03)
    if share > 0.5:
        new = np.vstack([sample(200, 15 * axis) for axis in np.eye(d)[q:]])
        fitted = model, GatedRobID(carry_over=0).fit(*cells)
        with_it, without = (np.mean((new[:, -1] - m.predict(new[:, :-1])) ** 2) for m in fitted)
        assert with_it < without / 2
