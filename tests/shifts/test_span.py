"""Size and power of the span estimators."""

import numpy as np
import pytest
from scipy import stats

from robid.shifts.linalg import outer
from robid.shifts.moments import Moments, environment_moments, environment_weights
from robid.shifts.overlap import hotelling_p_value, overlap
from robid.shifts.second_moment_span import resampled_noise_level, second_moment_span
from robid.shifts.span import given_span
from robid.shifts.training import Training
from robid.theory import Shift
from tests.support import random_model

TRIALS = 1500


def unshifted_draws(d, n0, n, shifted, spread=1.0):
    """Exact draws of Gaussian sample moments, with X of the perturbations scaled by `spread`."""
    rng = np.random.default_rng(d + n0 + n + shifted)
    sizes = np.array([n0] + [n] * shifted, dtype=float)
    scale = np.ones((1 + shifted, d + 1))
    scale[1:, :d] = spread
    mean = rng.standard_normal((TRIALS, 1 + shifted, d + 1)) / np.sqrt(sizes)[:, None] * scale

    def scatter(size):
        if size > d + 1:
            return stats.wishart(size - 1, np.eye(d + 1)).rvs(TRIALS, random_state=rng) / size
        cells = rng.standard_normal((TRIALS, int(size) - 1, d + 1))
        return cells.mT @ cells / size

    covariance = np.stack([scatter(size) for size in sizes], axis=1) * outer(scale)
    mean -= mean[:, :1].copy()
    return Moments(np.tile(sizes, (TRIALS, 1)), mean, covariance + outer(mean))


DESIGNS = [
    (3, 5000, 20, 1),
    (3, 200, 200, 6),
    (10, 500, 20, 4),
    (30, 500, 20, 1),
    (30, 500, 500, 3),
]
designs = pytest.mark.parametrize(("d", "n0", "n", "shifted"), DESIGNS)


@designs
@pytest.mark.parametrize("spread", ["same", "wider", "one gene wider"])
def test_mean_span_rarely_finds_a_false_direction(d, n0, n, shifted, spread):
    scale = {"same": 1, "wider": 2, "one gene wider": np.r_[4, np.ones(d - 1)]}[spread]
    span = Training.of(unshifted_draws(d, n0, n, shifted, scale)).span
    assert (span.rank > 0).mean() <= 0.02


@designs
def test_second_moment_span_rarely_finds_a_false_direction(d, n0, n, shifted):
    draws, rng = unshifted_draws(d, n0, n, shifted), np.random.default_rng(0)
    weights = environment_weights(draws.n)
    levels = [
        resampled_noise_level(rng.standard_normal((n0, d)), draws.n[0], weights[0], rng)
        for _ in range(3)
    ]
    span = second_moment_span(draws, weights, np.resize(levels, TRIALS))
    assert (span.rank > 0).mean() <= 0.02


@pytest.mark.parametrize(("factor", "rank"), [(0.999, 0), (1.001, 1)])
def test_one_mean_shift_is_found_from_hotellings_critical_value_on(factor, rank):
    """The shifted cells vary little, so the test with the reference's covariance decides."""
    rng, d, n0, n = np.random.default_rng(0), 3, 15, 10
    control, noise = rng.standard_normal((n0, d + 1)), 0.1 * rng.standard_normal((n, d + 1))
    direction = np.ones(d + 1)
    distance = direction[:d] @ np.linalg.solve(np.cov(control[:, :d].T), direction[:d])
    t_squared = n * n0 / (n + n0) * distance
    critical = d * (n0 - 1) / (n0 - d) * stats.f.ppf(0.99, d, n0 - d)
    shift = direction * np.sqrt(factor * critical / t_squared)
    shifted = control.mean(0) + shift + noise - noise.mean(0)
    assert Training.of(environment_moments([control, shifted])).span.rank == rank


def sample(model, shifts, n, rng):
    cells = [model.sample(n, rng, shift) for shift in (None, *shifts)]
    return environment_moments(cells), cells[0][:, :-1]


@pytest.mark.parametrize("span", ["mean", "second_moment"])
def test_both_estimators_recover_the_span_and_its_coefficients(span):
    rng = np.random.default_rng(3)
    model, basis = random_model(rng, 6), np.linalg.qr(rng.standard_normal((6, 2))).Q
    shifts = [Shift(basis @ mix) for mix in 6 * rng.standard_normal((4, 2))]
    moments, reference_x = sample(model, shifts, 2000, rng)
    found = Training.of(moments, span=span, reference_x=reference_x).span
    np.testing.assert_allclose(found.seen, basis @ basis.T, atol=0.02)
    np.testing.assert_allclose(found.identified, basis @ basis.T @ model.coef, atol=0.05)


def test_only_second_moments_see_a_shift_in_variance():
    rng = np.random.default_rng(0)
    model = random_model(rng, 4)
    moments, reference_x = sample(model, [Shift(np.zeros(4), np.diag([0, 9, 0, 0]))], 3000, rng)
    assert Training.of(moments).span.rank == 0
    found = Training.of(moments, span="second_moment", reference_x=reference_x).span
    np.testing.assert_allclose(found.seen, np.diag([0, 1, 0, 0]), atol=0.05)
    assert found.identified[1] == pytest.approx(model.coef[1], abs=0.1)


def test_a_gene_that_is_silent_in_the_reference_can_still_shift():
    rng = np.random.default_rng(0)
    control, shifted = rng.standard_normal((300, 3)), rng.standard_normal((30, 3))
    control[:, 0], shifted[:, 0] = 0, shifted[:, 0] + 5
    found = Training.of(environment_moments([control, shifted])).span
    assert overlap(found, np.array([[1.0, 0]]))[0] > 0.99


def test_overlap_is_the_squared_cosine():
    moments = random_model(np.random.default_rng(0), 3).moments([Shift([1, 0, 0])])
    span = given_span(moments, np.array([0.5, 0.5]), [1, 0, 0])
    shifts = np.array([[2.0, 0, 0], [0, 1, 1], [3, 4, 0], [0, 0, 0]])
    assert overlap(span, shifts) == pytest.approx([1, 0, 0.36, 0])


@pytest.mark.parametrize("copies", [1, 2])
def test_hotelling_equals_the_regression_f_test(copies):
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((80, 3)), rng.standard_normal((15, 3)) + 0.4
    group = np.r_[np.zeros(80), np.ones(15)]
    residual = np.linalg.lstsq(np.c_[np.ones(95), np.vstack([a, b])], group)[1][0]
    expected = stats.f.sf((95 * group.var() - residual) / 3 / (residual / 91), 3, 91)
    found = hotelling_p_value(Moments.of(np.tile(a, copies)), Moments.of(np.tile(b, copies)))
    assert found == pytest.approx(expected)
