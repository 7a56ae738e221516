"""Whoever does what a function of the theory advises gets the result that they meant."""

import re
from dataclasses import replace

import anndata as ad
import numpy as np
import pandas as pd
import pytest

from robid import theory
from robid.methods import OLS
from robid.shifts.moments import environment_moments
from robid.shifts.training import Training
from robid.theory import EquivalentModels, abstention_threshold, calibrate, worst_case
from tests.advice import complain
from tests.support import random_cells, random_population

TRUTH, SHIFTS, MODELS = random_population(np.random.default_rng(0), 4, 2)
MOMENTS, SPAN = TRUTH.moments(SHIFTS), MODELS.span
COEF, EYE = np.arange(4.0), np.eye(4)


@pytest.mark.parametrize("gamma", [np.inf, -1, "auto"])
def test_a_bound_gets_a_finite_strength(gamma):
    assert "gamma must be finite and at least 0" in complain(theory.isotropic_bound, gamma, 4)
    np.testing.assert_array_equal(theory.isotropic_bound(0, 4), 0 * EYE)


@pytest.mark.parametrize("given", [{}, {"c": 5, "c_ker": 5}], ids=["neither", "both"])
def test_exactly_one_bound_on_the_coefficients(given):
    assert "exactly one of c_ker and c" in complain(EquivalentModels.of, MOMENTS, **given)
    assert EquivalentModels.of(MOMENTS, c_ker=5).c_ker == 5
    unseen = EquivalentModels.of(MOMENTS, c=5).c_ker
    assert np.hypot(unseen, np.linalg.norm(SPAN.identified)) == pytest.approx(5)


def test_c_is_raised_above_the_norm_that_is_named():
    [norm] = re.findall(r"is below (\S+), .* above", complain(EquivalentModels.of, MOMENTS, c=0))
    assert 0 < EquivalentModels.of(MOMENTS, c=1.0001 * float(norm)).c_ker < 0.02 * float(norm)


def test_unseen_coefficients_are_kept_within_c_ker():
    assert f"at most c_ker = {MODELS.c_ker:g}" in complain(MODELS.model, [99, 0])
    coef = MODELS.model([MODELS.c_ker, 0]).coef
    assert np.linalg.norm(coef - SPAN.identified) == pytest.approx(MODELS.c_ker)


@pytest.mark.parametrize(
    ("name", "words", "directions"),
    [("seen", "lie inside", SPAN.basis), ("unseen", "be orthogonal to", SPAN.complement)],
)
def test_directions_are_put_where_they_belong(name, words, directions):
    message = complain(abstention_threshold, MODELS, 1, **{name: EYE})
    assert message.startswith(f"{name} must {words} the span")
    found = abstention_threshold(MODELS, 1, **{name: directions})
    assert found == pytest.approx(abstention_threshold(MODELS, 1))


def test_an_infinite_worst_case_gets_a_finite_c_ker_or_an_interval():
    unbounded = replace(MODELS, c_ker=np.inf)
    message = complain(worst_case, unbounded, COEF, EYE)
    [name] = re.findall(r"Give a finite c_ker, or use (\w+)", message)
    interval = getattr(theory, name)
    assert interval(unbounded, COEF, EYE).upper == np.inf
    assert worst_case(MODELS, COEF, EYE).risk == pytest.approx(interval(MODELS, COEF, EYE).upper)


RNG = np.random.default_rng(0)
SAMPLES = [TRUTH.sample(300, RNG, shift) for shift in (None, *SHIFTS)]


def test_moments_are_taken_again_without_nan():
    def estimate_rank(last):
        moments = environment_moments([*SAMPLES[:-1], last])
        return EquivalentModels.of(moments, c_ker=1).span.rank

    cells = np.vstack([SAMPLES[-1], np.full(5, np.nan)])
    assert "Remove or impute those cells" in complain(estimate_rank, cells)
    assert estimate_rank(cells[:-1]) == 2
    assert estimate_rank(np.where(np.isnan(cells), np.nanmean(cells, axis=0), cells)) == 2


def test_a_span_of_second_moments_gets_the_reference_cells():
    moments = environment_moments(SAMPLES)
    message = complain(Training.of, moments, span="second_moment")
    [keyword] = re.findall(r"the reference cells as (\w+)", message)
    assert (
        Training.of(moments, span="second_moment", **{keyword: SAMPLES[0][:, :-1]}).span.rank == 2
    )


X, Y, LABELS = random_cells(3, 3, 9)
MODEL = OLS().fit(X, Y, LABELS)
ERRORS = pd.Series((Y - MODEL.predict(X)) ** 2).groupby(LABELS).mean().drop("control")
CELLS = ad.AnnData(X, pd.DataFrame({"guide": LABELS}, np.arange(len(Y)).astype(str)))
MORE_X = np.vstack([X, X[0]])
SOME = LABELS != "p0"
# The words of the complaint, the arguments of `calibrate` that cause it, and those it asks for.
CALIBRATIONS = [
    ("level must lie between 0 and 1", (X, Y, LABELS, 90), (X, Y, LABELS, 0.9)),
    ("'gene' is not a column of an AnnData's obs", (CELLS, Y, "gene"), (CELLS, Y, "guide")),
    ("or pass one label for each row", (X, Y, "guide"), (X, Y, LABELS)),
    ("one entry for each row", (X, Y[1:], LABELS), (X, Y, LABELS)),
    ("Drop those rows", (MORE_X, [*Y, np.nan], [*LABELS, "p0"]), (X, Y, LABELS)),
    ("Drop those rows", (MORE_X, [*Y, 0], [*LABELS, None]), (X, Y, LABELS)),
    (
        "needs 9 perturbations, and there are 8. Give",
        (X[SOME], Y[SOME], LABELS[SOME]),
        (X, Y, LABELS),
    ),
    ("there are 0. Give more perturbations.", (X, Y, ["control"] * len(Y)), (X, Y, LABELS)),
    ("or a lower level", (X, Y, LABELS, 0.95), (X, Y, LABELS, 0.9)),
]


@pytest.mark.parametrize(("words", "slip", "mended"), CALIBRATIONS, ids=range(len(CALIBRATIONS)))
def test_mending_a_calibration(words, slip, mended):
    assert words in complain(calibrate, MODEL, *slip)
    assert calibrate(MODEL, *mended).bound == pytest.approx(ERRORS.max())  # the 9th of 9
