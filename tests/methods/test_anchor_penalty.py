"""Anchor regression with a ridge penalty, against other libraries and at its limits."""

import numpy as np
import pytest
from ivmodels.models.anchor_regression import AnchorRegression as PeerAnchor
from sklearn import linear_model

from robid.methods import AnchorRegression, Ridge
from tests.support import centred, random_cells

X, Y, LABELS = random_cells(1, 4, 2)


@pytest.mark.parametrize("gamma", [0.3, 1, 50])
@pytest.mark.parametrize("penalty", [0.1, 3])
def test_it_matches_ivmodels(gamma, penalty):
    anchors = (LABELS[:, None] == np.unique(LABELS)).astype(float)
    peer = PeerAnchor(gamma, alpha=penalty / gamma, fit_intercept=False)  # its loss is ours over γ
    peer.fit(*centred(X, Y, LABELS), anchors)
    ours = AnchorRegression(gamma, penalty=penalty).fit(X, Y, LABELS)
    np.testing.assert_allclose(ours.coef_, peer.coef_, atol=1e-8)


@pytest.mark.parametrize("gamma", [0, 50, 1e6])
def test_it_is_ridge_on_rows_whose_environment_means_are_stretched(gamma):
    rows = np.column_stack(centred(X, Y, LABELS))
    for name in set(LABELS):
        rows[name == LABELS] += (np.sqrt(gamma) - 1) * rows[name == LABELS].mean(0)
    peer = linear_model.Ridge(0.7 * len(rows), fit_intercept=False).fit(rows[:, :-1], rows[:, -1])
    ours = AnchorRegression(gamma, penalty=0.7).fit(X, Y, LABELS)
    np.testing.assert_allclose(ours.coef_, peer.coef_, atol=1e-8)


@pytest.mark.parametrize("weights", ["cells", "uniform"])
@pytest.mark.parametrize("penalty", [0, 0.7, np.inf])
def test_gamma_one_is_ridge(penalty, weights):
    models = AnchorRegression(1, weights, penalty=penalty), Ridge(penalty, weights)
    np.testing.assert_allclose(*(model.fit(X, Y, LABELS).coef_ for model in models), atol=1e-12)


def test_an_infinite_gamma_is_the_limit():
    limit, large = (AnchorRegression(g, penalty=1).fit(X, Y, LABELS) for g in (np.inf, 1e9))
    np.testing.assert_allclose(limit.coef_, large.coef_, atol=1e-7)
