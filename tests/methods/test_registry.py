"""What every registered method owes the workflow."""

import numpy as np
import pytest

from robid.methods import rob_id, rob_id_adapt, rob_id_gene
from robid.methods.registry import METHODS, load_fit_function
from robid.shifts.moments import Moments, environment_moments
from robid.shifts.training import Training
from robid.theory import EquivalentModels, Shift, minimax
from tests.support import random_model

RNG = np.random.default_rng(0)
MODEL = random_model(RNG, 3)
DRAWS = [
    environment_moments(
        [MODEL.sample(300, RNG), *(MODEL.sample(30, RNG, Shift(row)) for row in 4 * shifts)]
    )
    for shifts in (np.diag([1.0] * rank + [0.0] * (3 - rank)) for rank in range(4))
]
BATCH = Training.of(Moments.stack(DRAWS))
KNOWLEDGE = {
    "nothing": (),
    "gene": (np.array([False, True, False]),),
    "test_x": (DRAWS[2][2].without_target(),),
}


@pytest.mark.parametrize("name", [name for name in METHODS if METHODS[name].function == "fit"])
def test_a_batch_of_mixed_ranks_equals_single_fits(name):
    method, fit = METHODS[name], load_fit_function(name)
    assert list(BATCH.span.rank) == [0, 1, 2, 3]
    if method.takes == "cells":
        x = 3 * np.random.default_rng(0).standard_normal((50, 3))
        # Such a method's draws share their controls.
        draws = [Moments.concatenate([DRAWS[0][:1], draw[1:]]) for draw in DRAWS]
        batch = Training.of(Moments.stack(draws))
        assert list(batch.span.rank) == [0, 1, 2, 3]
        alone = [fit(Training.of(draw)).predict(x)[0] for draw in draws]
        np.testing.assert_allclose(fit(batch).predict(x), alone, atol=1e-12, equal_nan=False)
        return
    together = fit(BATCH, *KNOWLEDGE[method.knows])
    assert np.isfinite(together.coef).all()
    for i, draw in enumerate(DRAWS):
        alone = fit(Training.of(draw), *KNOWLEDGE[method.knows])
        np.testing.assert_allclose(together.coef[i], alone.coef, atol=1e-12)
        assert together.status[i] == alone.status


@pytest.mark.parametrize(
    ("name", "setting", "values"),
    [
        ("ridge", "penalty", [0, 1, np.inf]),
        ("anchor", "gamma", [0, 5, np.inf]),
        ("drig", "gamma", [0, 5, np.inf]),
        ("icp", "alpha", [0, 0.05, 1]),
        ("rob_id", "gamma", [0, 0.1, np.inf]),
        ("rob_id", "c_ker", [0, 0.01, np.inf]),
    ],
)
def test_a_grid_equals_single_settings(name, setting, values):
    grid = load_fit_function(name)(BATCH, **{setting: np.array(values)[:, None]})
    for i, value in enumerate(values):
        alone = load_fit_function(name)(BATCH, **{setting: value})
        np.testing.assert_allclose(grid.coef[i], alone.coef, atol=1e-12, equal_nan=False)


def test_rob_id_at_infinite_gamma_is_the_limit():
    np.testing.assert_allclose(
        rob_id.fit(BATCH, np.inf).coef, rob_id.fit(BATCH, 1e9).coef, atol=1e-7
    )


@pytest.mark.parametrize("perturbed", [[0, 0, 0], [0, 1, 0], [1, 0, 1]])
def test_rob_id_gene_bounds_the_perturbed_genes_only(perturbed):
    expected = minimax(EquivalentModels.of(BATCH[1], c_ker=1), 50.0 * np.diag(perturbed))
    fitted = rob_id_gene.fit(BATCH[1], np.array(perturbed, dtype=bool))
    np.testing.assert_allclose(fitted.coef, expected.coef)


def estimated_bound(reference, test):
    factor = rob_id_adapt.bound_factor(reference, test)
    return factor @ factor.mT


def test_adapt_recovers_the_shift_and_removes_noise():
    rng = np.random.default_rng(1)
    reference = Moments.of(MODEL.sample(50_000, rng)).without_target()
    shift = Shift([1, -2, 0], np.diag([0, 0, 3]))
    shifted = Moments.of(MODEL.sample(50_000, rng, shift)).without_target()
    truth = np.outer(shift.mean, shift.mean) + shift.covariance
    np.testing.assert_allclose(estimated_bound(reference, shifted), truth, atol=0.1)

    unshifted = Moments.of(MODEL.sample(100 * 200, rng).reshape(200, 100, 4)).without_target()
    cleaned = np.linalg.norm(estimated_bound(reference, unshifted), axis=(1, 2))
    raw = np.linalg.norm(unshifted.second - reference.second, axis=(1, 2))
    assert np.median(cleaned) == 0
    assert cleaned.mean() < 0.15 * raw.mean()
