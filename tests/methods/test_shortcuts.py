"""Each quick way to a fit gives what the general way gives."""

import numpy as np
import pytest

from robid.methods import gate, invariance, least_squares, rob_id_adapt, rob_id_gate, rob_id_gene
from robid.methods.rob_id import minimise_worst_case
from robid.shifts.linalg import Spectrum, eigh, quadratic_form
from robid.shifts.moments import Moments, environment_moments
from robid.shifts.training import Training
from robid.theory import Shift
from robid.theory.saddle import low_rank_minimax_coef, minimax_coef
from tests.support import random_model, random_population


def draws(seed, d, perturbations, strength, count=6):
    """A batch that shares its controls, with environments of unequal sizes."""
    rng = np.random.default_rng(seed)
    model = random_model(rng, d)
    controls = model.sample(300, rng)

    def shifted():
        shift = Shift(strength * rng.standard_normal(d), np.diag(strength * rng.random(d)))
        return model.sample(rng.integers(5, 60), rng, shift)

    sets = ([controls, *(shifted() for _ in range(perturbations))] for _ in range(count))
    return Training.of(Moments.stack([environment_moments(own) for own in sets]))


@pytest.mark.parametrize("d", range(1, 7))
@pytest.mark.parametrize("c_ker", [0, 0.05, 1, np.inf])
def test_a_bound_of_low_rank(d, c_ker):
    rng, outcomes = np.random.default_rng(d), set()
    for rank in range(d + 1):
        models = random_population(rng, d, rank)[2]
        for columns in range(1, d + 2):
            factor = rng.standard_normal((8, d, columns)) * np.geomspace(0.01, 30, 8)[:, None, None]
            factor[0], factor[1, :, -1] = 0, 0
            given = models.reference.second, models.span
            coef, abstains = low_rank_minimax_coef(*given, factor, c_ker)
            expected = minimax_coef(*given, factor @ factor.mT, c_ker)
            np.testing.assert_allclose(coef, expected[0], atol=1e-8)
            np.testing.assert_array_equal(abstains, expected[1])
            outcomes |= set(abstains)
    assert outcomes == {False, c_ker > 0}


def test_a_bound_of_low_rank_with_a_constant_predictor():
    rng = np.random.default_rng(0)
    models = random_population(rng, 4, 0)[2]
    reference, factor = models.reference.second.copy(), rng.standard_normal((8, 4, 2))
    reference[0], reference[:, 0] = 0, 0
    coef, _ = low_rank_minimax_coef(reference, models.span, factor, 0.05)
    expected, _ = minimax_coef(reference, models.span, factor @ factor.mT, 0.05)
    np.testing.assert_allclose(coef, expected, atol=1e-8)


def test_equal_matrices_in_a_row_share_a_spectrum():
    roots = np.random.default_rng(0).standard_normal((3, 4, 6))
    matrices = (roots @ roots.mT)[np.array([[0, 0, 1], [1, 2, 0]])]
    matrices[0, 1, 3, 3] += 1e-3
    np.testing.assert_allclose(Spectrum.of(matrices).inverse(), np.linalg.inv(matrices))


@pytest.mark.parametrize(("settings", "count"), [(1, 5), (5, 5), (3, 5), (3, 1)])
def test_quadratic_forms_of_a_grid(settings, count):
    rng = np.random.default_rng(0)
    matrices, vectors = rng.standard_normal((count, 4, 4)), rng.standard_normal((settings, 5, 4))
    expected = np.einsum("...i,...ij,...j->...", vectors, matrices, vectors)
    np.testing.assert_allclose(quadratic_form(matrices, vectors), expected)


def test_adapt_sorts_the_shifts_by_rank():
    training, test_x = draws(0, 4, 1, 2), draws(0, 4, 30, 1.5).moments[0].without_target()
    factor = rob_id_adapt.bound_factor(training.moments.reference[0].without_target(), test_x)
    assert len(set(np.linalg.matrix_rank(factor))) > 2
    expected = minimise_worst_case(training[:, None], factor @ factor.mT, 0.3)
    found = rob_id_adapt.fit(training[:, None], test_x, 0.3)
    np.testing.assert_allclose(found.coef, expected.coef, atol=1e-10)
    np.testing.assert_array_equal(found.status, expected.status)


def test_the_eigenpairs_of_two_by_two_matrices():
    matrices = np.random.default_rng(0).standard_normal((200, 2, 2))
    matrices[:20] = matrices[:20].round()  # zeros, and equal eigenvalues
    matrices = matrices + matrices.mT
    values, vectors = eigh(matrices)
    np.testing.assert_allclose(values, np.linalg.eigvalsh(matrices), atol=1e-14)
    np.testing.assert_allclose(vectors * values[:, None] @ vectors.mT, matrices, atol=1e-14)
    np.testing.assert_allclose(vectors @ vectors.mT - np.eye(2), 0, atol=1e-15)


@pytest.mark.parametrize("perturbations", [1, 2, 5])
@pytest.mark.parametrize("levels", [(0.05, 0.05), (1e-6, 0.2), (0, 0), (0.9, 1)])
def test_icp_skips_only_p_values_that_decide_nothing(perturbations, levels, monkeypatch):
    moments = Moments.concatenate([draws(1, 5, perturbations, s, 20).moments for s in (0, 0.3, 2)])
    exact = invariance.p_values(moments)
    monkeypatch.setattr(invariance, "ICP_BLOCK_VALUES", 1000)
    quick = invariance.p_values(moments, *levels)
    np.testing.assert_array_equal(quick.clip(*levels), exact.clip(*levels))
    assert (quick != exact).any()


@pytest.mark.parametrize(("d", "perturbations"), [(1, 1), (3, 1), (4, 3)])
def test_the_gate_without_logarithms(d, perturbations, monkeypatch):
    training = Training.concatenate([draws(2, d, perturbations, s) for s in (0, 3)])
    assert set(training.span.rank > 0) == {False, True}
    fitted = rob_id_gate.fit(training)
    x = np.random.default_rng(0).standard_normal((600, d)) * np.geomspace(0.1, 1e6, 600)[:, None]
    monkeypatch.setattr(gate, "GATE_BLOCK_VALUES", 1)
    quick = fitted.predict(x)
    monkeypatch.setattr(gate, "MAX_FAST_POWER", 0)
    np.testing.assert_allclose(quick, fitted.predict(x), rtol=1e-9, atol=1e-10)


@pytest.mark.parametrize("fault", ["none", "singular", "indefinite"])
def test_a_plain_solve_for_many_predictors(fault, monkeypatch):
    moments = draws(0, 12, 2, 1).pooled
    if fault == "singular":
        moments[2, 0] = moments[2, :, 0] = 0
    if fault == "indefinite":
        moments[2, 0, 0] *= -1
    quick = least_squares.least_squares(moments)
    monkeypatch.setattr(least_squares, "MANY_PREDICTORS", 99)
    general = least_squares.least_squares(moments)
    np.testing.assert_allclose(quick.coef, general.coef, atol=1e-10)
    assert list(quick.status) == list(general.status)


def test_knowing_the_genes_is_a_bound_on_their_axes():
    training, masks = draws(0, 4, 2, 2)[:, None], np.tri(5, 4, -1, bool)[:, ::-1]
    expected = minimise_worst_case(training, 50 * np.eye(4) * masks[..., None], 1)
    np.testing.assert_allclose(rob_id_gene.fit(training, masks).coef, expected.coef, atol=1e-9)
