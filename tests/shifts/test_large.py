"""What makes large training sets affordable, against the plain computation."""

import numpy as np
import pytest
import scipy.linalg
from scipy import stats

from robid.shifts import grouped_cells
from robid.shifts.grouped_cells import GroupedCells
from robid.shifts.largest_root import compute_null_law
from robid.shifts.moments import Moments, environment_weights
from robid.shifts.second_moment_span import resampled_noise_level
from robid.shifts.training import Training


@pytest.mark.parametrize("block", [12, grouped_cells.BLOCK])
def test_grouped_cells_equal_a_moment_for_each_environment(block, monkeypatch):
    monkeypatch.setattr(grouped_cells, "BLOCK", block)
    rng, n = np.random.default_rng(0), np.array([50, 1, 7, 20, 2])
    groups = [rng.standard_normal((size, 4)) + 3 * rng.standard_normal(4) for size in n]
    groups[0] -= groups[0].mean(0)
    ours, plain = GroupedCells(np.vstack(groups), n), Moments.stack(list(map(Moments.of, groups)))
    weights, probes = environment_weights(n, "uniform"), rng.standard_normal((2, 4))
    variances = [(cells @ probes.T).var(0) for cells in groups[1:]]
    for moments in (ours, plain):
        np.testing.assert_allclose(moments.shifted_variances(probes), variances, atol=1e-12)
    np.testing.assert_allclose(ours.pooled(weights), plain.second.mean(0))
    np.testing.assert_allclose(ours.excess(weights), plain.second.mean(0) - plain.second[0])
    np.testing.assert_allclose(
        Training.of(ours).span.identified, Training.of(plain).span.identified
    )
    assert "second" not in vars(ours)
    np.testing.assert_allclose(ours.second, plain.second)


@pytest.mark.parametrize(("shifted", "d", "n0"), [(33, 33, 500), (300, 33, 100), (33, 80, 2000)])
def test_tracy_widom_law_matches_simulation(shifted, d, n0):
    rng = np.random.default_rng(0)
    covariance = stats.wishart(n0 - 1, np.eye(d) / (n0 - 1))
    roots = []
    for _ in range(1500):
        rows = rng.standard_normal((shifted, d))
        matrices = rows.T @ rows, covariance.rvs(random_state=rng)
        roots.append(scipy.linalg.eigvalsh(*matrices)[-1])
    for alpha in (0.01, 0.05, 0.5):
        quantile, mean, freedom = compute_null_law(shifted, d, n0, alpha)
        error = np.sqrt(alpha * (1 - alpha) / len(roots))
        assert np.mean(np.array(roots) > quantile) == pytest.approx(alpha, abs=3.5 * error)
    assert mean == pytest.approx(np.mean(roots), rel=0.01)
    assert 2 * mean**2 / freedom == pytest.approx(np.var(roots), rel=0.2)


def test_noise_level_equals_resampling_one_environment_at_a_time():
    reference, n = np.random.default_rng(0).standard_normal((61, 3)), np.array([61.0, 7, 1, 12])
    weights, rng, largest = n / n.sum(), np.random.default_rng(1), []
    for _ in range(99):
        groups = [reference[rng.integers(61, size=int(size))] for size in n]
        pooled = np.vstack(groups) - groups[0].mean(0)
        covariance = np.cov(groups[0].T, bias=True)
        largest.append(scipy.linalg.eigvalsh(pooled.T @ pooled / n.sum(), covariance)[-1] - 1)
    level = resampled_noise_level(reference, n, weights, np.random.default_rng(1), 0.05)
    assert level == pytest.approx(np.sort(largest)[-5], rel=1e-11)
