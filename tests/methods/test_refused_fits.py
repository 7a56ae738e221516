"""A `fit` that raises leaves the estimator as it was, at whichever stage it raises."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Lasso
from sklearn.utils.validation import check_is_fitted

from robid import ModelWarning, methods
from tests.support import ESTIMATORS, random_cells

X, Y, LABELS = random_cells(1, 4, 2)
FRAME = pd.DataFrame(X, columns=list("abcd")).assign(guide=LABELS)
OTHER = random_cells(2, 2, 6)
OFF_MODEL = (OTHER[0], OTHER[1] + 9 * (OTHER[2] == "p0"), OTHER[2])


@pytest.mark.parametrize(
    ("name", "options", "arguments", "error"),
    [
        *((name, {}, (*OTHER, "no such label"), ValueError) for name in ESTIMATORS),
        ("OLS", {}, (OTHER[0] * np.nan, *OTHER[1:]), ValueError),
        ("Ridge", {"penalty": -1}, OTHER, ValueError),
        ("ICP", {}, random_cells(0, 13, 1), ValueError),
        ("RobID", {"c": 1e-6}, OTHER, ValueError),
        ("RobID", {"shift_bound": np.eye(3)}, OTHER, ValueError),
        ("RobID", {}, OFF_MODEL, ModelWarning),  # warnings are errors here
        ("GatedRobID", {"base": Lasso(alpha=-1)}, OTHER, ValueError),
    ],
)
def test_a_refused_fit_changes_nothing(name, options, arguments, error):
    cls = getattr(methods, name)
    unfitted, fitted = cls(), cls().fit(FRAME, Y, "guide")
    predicted = fitted.predict(FRAME)
    for model in (unfitted, fitted):
        before = pickle.dumps(model.set_params(**options))
        with pytest.raises(error):
            model.fit(*arguments)
        assert pickle.dumps(model) == before
    with pytest.raises(NotFittedError):
        check_is_fitted(unfitted)
    np.testing.assert_array_equal(fitted.predict(FRAME), predicted)
