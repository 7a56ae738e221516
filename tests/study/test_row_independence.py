"""A regressor fails if a cell's prediction depends on the other rows, and only then."""

import numpy as np
import pytest
from scipy.stats import rankdata
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

from robid import ScreenWarning
from tests.screens.files import small_table
from tests.study.studies import study
from tests.study.test_method_objects import ONE_TARGET

pytestmark = [
    pytest.mark.usefixtures("lean"),
    pytest.mark.filterwarnings("ignore::robid.ScreenWarning"),
]


class Predicting:
    """OLS whose predictions come from `rule(x, coef, rng)`."""

    def __init__(self, rule):
        self.rule = rule

    def fit(self, X, y):
        self.coef = LinearRegression().fit(X, y).coef_
        self.rng = np.random.default_rng(abs(int(1e9 * self.coef[0])))
        return self

    def predict(self, X):
        return self.rule(X, self.coef, self.rng)


def in_chunks_of_32(x, coef, rng):
    return np.concatenate([(c - c.mean(0)) @ coef for c in np.split(x, range(32, len(x), 32))])


def gives_up_on_a_shifted_batch(x, coef, rng):
    return x @ coef * (x.mean(0).min() > -0.5)


DEPENDENT = {
    "centres": lambda x, coef, rng: (x - x.mean(0)) @ coef,
    "scales": lambda x, coef, rng: x / x.std(0) @ coef,
    "ranks": lambda x, coef, rng: rankdata(x, axis=0) / len(x) @ coef,
    "smooths": lambda x, coef, rng: np.convolve(x @ coef, [0.1, 0.8, 0.1], "same"),
    "slightly": lambda x, coef, rng: (x - 0.01 * x.mean(0)) @ coef,
    "noisy": lambda x, coef, rng: (x - x.mean(0)) @ coef + rng.normal(0, 0.02, len(x)),
    "chunks": in_chunks_of_32,
    "gives_up": gives_up_on_a_shifted_batch,
}
INDEPENDENT = {
    "noise": lambda x, coef, rng: x @ coef + rng.normal(0, 0.1, len(x)),
    "sampled_coef": lambda x, coef, rng: x @ rng.normal(coef, 0.1),
    "coin": lambda x, coef, rng: x @ coef + rng.integers(2),
    "seeded_noise": lambda x, coef, rng: x @ coef + np.random.default_rng(0).normal(0, 1, len(x)),
    "float32": lambda x, coef, rng: x.astype("f4") @ coef.astype("f4"),
    "rounds_by_size": lambda x, coef, rng: (x @ coef).astype("f2" if len(x) < 500 else "f8"),
    "rounds_by_values": lambda x, coef, rng: (
        (x - x.mean()).astype("f4") @ coef + x.mean() * coef.sum()
    ),
}


def study_of(rules, **settings):
    methods = {name: Predicting(rule) for name, rule in rules.items()}
    return study(small_table(), [methods, "ols"], **ONE_TARGET | settings)


def test_a_regressor_that_looks_at_other_rows_fails_with_the_reason():
    with pytest.warns(ScreenWarning, match="centres is unranked: .* depends on the other rows"):
        results = study_of(DEPENDENT)
    assert list(results.failures.method) == list(DEPENDENT)
    assert results.failures.message.str.contains("depends on the other rows").all()
    assert results.failures.message.str.endswith("in `fit`").all()  # the remedy is not cut off
    assert set(results.rankings.dropna(subset="mse").method) == {"ols"}


def test_it_is_not_ranked_when_it_is_tuned_either():
    def centres(share):
        return Predicting(lambda x, coef, rng: (x - share * x.mean(0)) @ coef)

    settings = {"centres": {"share": 1, "grid": {"share": [0.5, 1]}}}
    results = study(
        small_table(), [centres], method_settings=settings, selection="training", **ONE_TARGET
    )
    assert results.rankings_by_selection.mse.isna().all()


def test_randomness_and_rounding_are_not_blamed():
    results = study_of(INDEPENDENT, repeats=30)
    assert results.failures.empty
    assert list(results.statuses.n_fits) == [90] * (len(INDEPENDENT) + 1)


def test_usual_regressors_are_not_blamed():
    methods = [RandomForestRegressor(5), KNeighborsRegressor(algorithm="brute")]
    assert study(small_table(), methods, **ONE_TARGET).failures.empty
