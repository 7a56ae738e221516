"""The test of the poster's model: its level, its power, and a peer's statistic."""

import numpy as np
import pandas as pd
import pytest
from ivmodels.tests import j_test
from scipy import optimize, stats

from robid import ModelWarning
from robid.methods import GatedRobID, RobID
from tests.support import DATA, needs_data

pytestmark = pytest.mark.filterwarnings("ignore::robid.ModelWarning")


def sample(seed, k, n, rank=2, controls=500, unequal=False, direct=0.0):
    """k environments of n rows, shifted within `rank` of three directions."""
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(k + 1), [controls] + [n] * k)
    shifts = np.vstack([np.zeros(rank), rng.normal(0, 2, (k, rank))]) @ rng.normal(size=(rank, 3))
    spread = np.append(1, rng.uniform(0.5, 3, k) if unequal else np.ones(k))[labels]
    hidden = rng.normal(size=len(labels))
    x = shifts[labels] + hidden[:, None] + rng.normal(size=(len(labels), 3))
    y = x @ [1, -0.5, 0.3] + spread * (hidden + rng.normal(size=len(labels)))
    return x, y + direct * (labels == 1), labels


def p_value(*data):
    return RobID().fit(*data, reference=0).model_p_value_


@pytest.mark.parametrize(
    "design",
    [
        {"k": 8, "n": 50},
        {"k": 8, "n": 20, "unequal": True, "controls": 30},
        pytest.param({"k": 1000, "n": 10}, marks=pytest.mark.slow),
        pytest.param({"k": 1000, "n": 10, "unequal": True}, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_the_level(design):
    """At 10 %, the share of 300 rejections has a standard error of 1.7 %."""
    p_values = np.array([p_value(*sample(seed, **design)) for seed in range(300)])
    assert 0.05 <= (p_values < 0.1).mean() <= 0.15
    assert (p_values < 0.01).mean() <= 0.03


@pytest.mark.parametrize("seed", range(3))
def test_the_statistic_nears_that_of_ivmodels(seed):
    x, y, labels = sample(seed, 12, 3000, rank=3, controls=3000)
    instruments = pd.get_dummies(labels, drop_first=True).to_numpy(float)
    expected, _ = j_test(instruments, x, y, estimator="liml")
    assert RobID().fit(x, y, labels, 0).model_statistic_ == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_the_statistic_is_the_minimum_that_a_search_without_derivatives_finds(seed):
    """With so few rows, a normal score differs from its t, and the derivative must follow it."""
    x, y, labels = sample(seed, 3, 5, rank=1, controls=5, unequal=True)
    direction = x[labels == 1].mean(0) - x[labels == 0].mean(0)
    fitted = RobID(span=direction[:, None]).fit(x, y, labels, 0)
    along_span = x @ direction
    environments = [labels == label for label in range(4)]
    df = np.bincount(labels) - 1

    def sum_squared_scores(parameters):
        residuals = y - parameters[0] * along_span - parameters[1]
        means = np.array([residuals[rows].mean() for rows in environments])
        spreads = np.array([residuals[rows].std(ddof=1) for rows in environments])
        t = means / spreads * np.sqrt(df + 1)
        # The squares of Wallace's (1959) normal scores.
        return np.sum(((8 * df + 1) / (8 * df + 3)) ** 2 * df * np.log(1 + t**2 / df))

    start = np.polyfit(along_span, y, 1)
    least = optimize.minimize(sum_squared_scores, start, method="Nelder-Mead", tol=1e-7).fun
    assert fitted.model_statistic_ == pytest.approx(least, rel=1e-6)
    assert fitted.model_p_value_ == pytest.approx(stats.chi2.sf(least, 2), rel=1e-5)


@pytest.mark.parametrize("estimator", [RobID, GatedRobID])
@pytest.mark.filterwarnings("error::robid.ModelWarning")
def test_a_direct_effect_is_rejected_until_its_perturbation_is_left_out(estimator):
    x, y, labels = sample(0, 8, 200, direct=1.5)
    with pytest.warns(ModelWarning, match="reject the model.* only on perturbations of the pred"):
        fitted = estimator().fit(x, y, labels, reference=0)
    assert fitted.model_p_value_ < 0.001
    kept = labels != 1
    fitted = estimator().fit(x[kept], y[kept], labels[kept], reference=0)
    seen = fitted.span_ @ fitted.span_.T
    np.testing.assert_allclose(fitted.identified_coef_, seen @ [1, -0.5, 0.3], atol=0.1)


def test_there_is_no_test_without_a_perturbation_to_spare():
    assert np.isnan(p_value(*sample(0, 1, 200)))


def test_an_exact_fit_is_not_rejected_for_its_rounding():
    x, _, labels = sample(0, 8, 50)
    x += 5 * np.eye(9, 3, -1)[labels]  # so that the span is full
    assert p_value(x, x @ [1, 2, 3], labels) > 0.5


@needs_data
def test_all_rpe1_perturbations_reject_it():
    cells = pd.read_csv(DATA / "rpe1_drig10.csv")
    labels = cells.pop("interventions")
    fitted = RobID().fit(cells.iloc[:, :-1], cells.iloc[:, -1], labels, "non-targeting")
    assert fitted.model_p_value_ < 1e-12
