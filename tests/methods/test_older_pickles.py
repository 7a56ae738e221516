"""A pickle from before a parameter existed behaves as it did, whatever that parameter's default."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone

from robid.methods import AnchorRegression, GatedRobID
from tests.support import random_cells

X, Y, LABELS = random_cells(1, 4, 2)


@pytest.mark.parametrize("fitted", [False, True])
@pytest.mark.parametrize(
    ("model", "lacking"),
    [
        (AnchorRegression(5, penalty=0.0), ["penalty"]),
        (GatedRobID(df=3, carry_over=0.0), ["carry_over", "carry_over_"]),
        (GatedRobID(carry_over=0.0), ["carry_over", "carry_over_", "base", "base_"]),
    ],
)
def test_it_predicts_prints_and_clones(model, lacking, fitted):
    expected = clone(model).fit(X, Y, LABELS).predict(3 * X)
    old = clone(model).fit(X, Y, LABELS) if fitted else clone(model)
    for name in lacking:
        vars(old).pop(name, None)
    restored = pickle.loads(pickle.dumps(old))
    assert (repr(restored), restored.get_params()) == (repr(model), model.get_params())
    np.testing.assert_array_equal(clone(restored).fit(X, Y, LABELS).predict(3 * X), expected)
    if fitted:
        np.testing.assert_array_equal(restored.predict(3 * X), expected)
    if isinstance(model, GatedRobID):
        assert getattr(restored, "carry_over_", None) == (0 if fitted else None)
