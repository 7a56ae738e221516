"""Models whose unseen coefficients have no bound."""

from dataclasses import replace

import numpy as np
import pytest

from robid.theory import certify, minimax, split_bound, worst_case
from tests.support import random_population

FINITE = random_population(np.random.default_rng(0), 5, 2)[2]
MODELS, COEF = replace(FINITE, c_ker=np.inf), np.arange(5.0)


def test_a_shift_outside_the_span_makes_every_guarantee_infinite():
    found = certify(MODELS, COEF, np.eye(5))
    miss = MODELS.span.seen @ COEF - MODELS.span.identified
    assert found.lower == pytest.approx(MODELS.reference.error(COEF) + miss @ miss)
    assert (found.upper, found.minimax_risk, found.excess) == (np.inf, np.inf, 0)
    assert minimax(MODELS, np.eye(5)).risk == np.inf


def test_a_shift_inside_the_span_needs_no_bound():
    bound = split_bound(3, 0, MODELS.span)
    expected = FINITE.model(np.zeros(3)).robust_risk(COEF, bound)
    assert worst_case(MODELS, COEF, bound).risk == pytest.approx(expected)
    assert minimax(MODELS, bound).risk == pytest.approx(minimax(FINITE, bound).risk)
