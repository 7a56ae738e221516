"""Gated Rob-ID, against a plain implementation and where that one would fail."""

import anndata
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from robid import methods
from robid.methods import OLS, GatedRobID
from tests.methods.plain_gate import plain_gate
from tests.support import ESTIMATORS, random_cells, random_model

X, Y, LABELS = random_cells(1, 4, 2)


def assert_equals_plain(x, y, labels, new, carry_over=0, **settings):
    model = GatedRobID(carry_over=carry_over, **settings).fit(x, y, labels)
    predictions, weights = plain_gate(x, y, labels, new, carry_over, **settings)
    np.testing.assert_allclose(model.predict(new), predictions, rtol=1e-9, atol=1e-9)
    np.testing.assert_allclose(model.component_weights(new), weights, rtol=0, atol=1e-9)
    return model


@pytest.mark.parametrize("d", range(1, 11))
@pytest.mark.filterwarnings("ignore::robid.ModelWarning")
def test_it_equals_the_plain_implementation(d):
    for perturbations in range(7):
        x, y, labels = random_cells(10 * d + perturbations, d, perturbations)
        knocked_down = x[:d] - 12 * np.eye(d)
        assert_equals_plain(x, y, labels, np.vstack([x, knocked_down, 30 * x[:5]]))


@pytest.mark.parametrize("carry_over", ["auto", 0.3, 1])
@pytest.mark.parametrize(("d", "perturbations"), [(1, 1), (3, 0), (3, 1), (5, 2), (2, 4)])
def test_a_carry_over_equals_the_plain_implementation(d, perturbations, carry_over):
    x, y, labels = random_cells(d + perturbations, d, perturbations)
    assert_equals_plain(x, y, labels, np.vstack([x, x[:d] - 12 * np.eye(d)]), carry_over)


@pytest.mark.parametrize(("spread", "df"), [(0, 4), (3, 0.5), (1e4, 30), (400, 1000)])
def test_other_settings(spread, df):
    assert_equals_plain(X, Y, LABELS, np.vstack([X, 100 * X]), spread=spread, df=df)


def test_without_a_span_the_training_perturbations_are_no_components():
    x, y, labels = random_cells(0, 3, 2, strength=0)
    model = assert_equals_plain(x, y, labels, x)
    assert model.components_ == ["no shift", "x0", "x1", "x2"]


@pytest.mark.parametrize("extra", ["constant", "copy", "sum", "shifted only"])
@pytest.mark.parametrize("df", [4, 1e9])
@pytest.mark.parametrize("carry_over", [0, "auto"])
def test_it_is_finite_for_degenerate_predictors_and_far_rows(extra, df, carry_over):
    columns = {"constant": 0 * Y, "copy": X[:, 0], "sum": X[:, 0] + X[:, 1]}
    wide = np.c_[X, columns.get(extra, LABELS == "p0")]
    model = GatedRobID(df=df, carry_over=carry_over).fit(wide, Y, LABELS)
    assert np.mean((Y - model.predict(wide)) ** 2) < Y.var()
    shift = wide[LABELS == "p0"].mean(0) - model.centre_[:-1]
    directions = np.vstack([np.eye(5), wide[:5], shift, -shift])
    for distance in (1, 1e3, 1e12, 1e99, 1e250):
        assert np.isfinite(model.predict(distance * directions)).all()
        np.testing.assert_allclose(model.component_weights(distance * directions).sum(axis=1), 1)


def test_far_away_the_prediction_grows_in_proportion():
    model = GatedRobID().fit(X, Y, LABELS)
    np.testing.assert_allclose(model.predict(1e200 * X) / 1e200, model.predict(1e20 * X) / 1e20)


@pytest.mark.parametrize("df", [4, 1e9])
def test_a_row_is_predicted_alone(df):
    model, rows = GatedRobID(df=df).fit(X, Y, LABELS), np.vstack([X[:20], 1e200 * X[:20]])
    alone = [model.predict(row[None])[0] for row in rows]
    among_many = model.predict(np.vstack([np.tile(X, (40, 1)), rows]))[-len(rows) :]
    np.testing.assert_allclose(among_many, alone, rtol=1e-12)


def test_it_beats_every_linear_method_on_its_own_mixture():
    rng, d, n = np.random.default_rng(0), 3, 20_000
    truth, a = random_model(rng, d), np.array([6.0, -2, 0])
    causal = a / 10  # inside the span, so that it is β^S

    def cells(shifts, scale=1):
        noise = rng.multivariate_normal(np.zeros(d + 1), truth.noise_covariance, len(shifts))
        x = shifts + scale * noise[:, :-1]
        return x, x @ causal + (scale * noise)[:, -1]

    labels = np.repeat(["control", "p"], [3000, 300])
    train = *cells((labels == "p")[:, None] * a), labels
    which = rng.choice(d + 2, n, p=[0.5] + [0.5 / (d + 1)] * (d + 1))
    widths = 20 * np.diag(np.sqrt(np.diag(truth.noise_covariance)[:d]))
    scale = np.sqrt(4 / rng.chisquare(4, (n, 1)))
    shifts = np.vstack([np.zeros(d), widths, a / 2])[which] * rng.standard_normal((n, 1)) * scale
    x, y = cells(shifts + (which == d + 1)[:, None] * a, scale)
    models = {name: getattr(methods, name)().fit(*train) for name in ESTIMATORS}
    models["GatedRobID"] = GatedRobID(carry_over=0).fit(*train)
    models["the best in hindsight"] = OLS().fit(x, y)
    errors = {name: np.mean((y - model.predict(x)) ** 2) for name, model in models.items()}
    assert errors.pop("GatedRobID") < min(errors.values())


@pytest.mark.parametrize("form", ["frame", "anndata"])
def test_the_weights_name_the_gene_that_was_knocked_down(form):
    genes = ["a", "b", "obs", "d"]
    model = GatedRobID().fit(pd.DataFrame(X, columns=genes), Y, LABELS)
    rows = model.centre_[:-1] + np.vstack([np.zeros(4), -40 * np.eye(4)])
    new = pd.DataFrame(rows, list("vwxyz"), genes)
    weights = model.component_weights(new if form == "frame" else anndata.AnnData(new))
    assert weights.idxmax(axis=1).to_dict() == dict(zip("vwxyz", ["no shift", *genes], strict=True))
    assert set(weights.columns[5:]) == {"trained on p0", "trained on p1"}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("carry_over", [0, 0.5, "auto"])
def test_least_squares_as_the_base_is_the_gate_without_one(seed, carry_over):
    x, y, labels = random_cells(seed, 1 + seed, 3)
    plain, based = (
        GatedRobID(base=base, carry_over=carry_over).fit(x, y, labels)
        for base in (None, LinearRegression())
    )
    np.testing.assert_allclose(based.predict(3 * x), plain.predict(3 * x), rtol=1e-9, atol=1e-9)
