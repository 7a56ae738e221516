"""`fit_model` against the recipe as docs/model.md states it, and its validation."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LassoCV, LinearRegression
from sklearn.tree import DecisionTreeRegressor

import robid
from robid.methods import RobID
from robid.model import choice, validation
from robid.model.recipe import Predictor
from tests.methods.plain_gate import plain_gate
from tests.study.simulated import screen_of

pytestmark = pytest.mark.filterwarnings("ignore::robid.ScreenWarning", "ignore::robid.ModelWarning")
GENES = ["A", "B", "C", "D", "E", "Y"]
FAR = [f"far{i}" for i in range(11)]


def problem(seed=0, labels=("A", "B", "A+C", "D", "Y", *FAR)):
    """Knock-downs of genes, and of unmeasured ones that move a confounder of them all."""
    rng = np.random.default_rng(seed)
    label = rng.permutation(np.repeat(["control", *labels], [400] + [40] * len(labels)))
    moved = pd.Series(label).map(dict(zip(FAR, rng.normal(0, 0.5, 11), strict=True))).fillna(0)
    hidden = rng.normal(0, 0.3, len(label)) + moved.to_numpy()
    values = np.outer(hidden, rng.uniform(0.3, 1, 6)) + rng.normal(0, 0.2, (len(label), 6))
    values -= 1.5 * np.array([[gene in text.split("+") for gene in GENES] for text in label])
    values[:, -1] += values[:, :3] @ [0.6, -0.3, 0.2]
    return screen_of(8 + values, GENES, perturbation=label, dose=np.resize([1, 2], len(label)))


def plain_recipe(cells, predictors, new, base):
    label, x, y = (
        cells.obs["perturbation"].to_numpy(),
        cells[:, predictors].X,
        cells[:, "Y"].X[:, 0],
    )
    own = np.array([set(text.split("+")) <= set(predictors) for text in label])
    control, gated = label == "control", own | (label == "control")
    base.fit(x[~own & (label != "Y")], y[~own & (label != "Y")])
    fitted = RobID().fit(x[gated], y[gated], label[gated])
    _, weights = plain_gate(x[gated], y[gated], label[gated], new)
    centre, c, d = x[control].mean(0), np.cov(x[control].T, bias=True), len(predictors)
    components = [(np.zeros(d), np.zeros((d, d)))]
    components += [(np.zeros(d), np.diag(400 * c[k, k] * np.eye(d)[k])) for k in range(d)]
    for name in dict.fromkeys(label[own]):
        a = fitted.span_ @ fitted.span_.T @ (x[label == name].mean(0) - centre)
        components.append((a, np.outer(a, a) / 4))
    total = 0
    for weight, (a, m) in zip(weights.T, components, strict=True):
        unshifted = centre + (new - centre - a) @ np.linalg.solve(c + m, c)
        total += weight * (base.predict(unshifted) + (new - unshifted) @ fitted.identified_coef_)
    return total


@pytest.mark.parametrize("predictors", [["A", "B", "C"], ["B", "E"], ["C", "E"]], ids=str)
@pytest.mark.parametrize("tree", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_it_is_the_plain_recipe(seed, tree, predictors):
    cells, new = problem(seed), problem(seed + 10)
    base = DecisionTreeRegressor(max_depth=3, random_state=0) if tree else None
    model = robid.fit_model(cells, "Y", predictors, base=base)
    expected = plain_recipe(cells, predictors, new[:, predictors].X, base or LinearRegression())
    np.testing.assert_allclose(model.predict(new), expected, rtol=1e-9)


@pytest.mark.parametrize("most", [500, 3])
def test_predictors_are_the_lassos_among_the_most_correlated(most, monkeypatch):
    monkeypatch.setattr(choice, "MAX_LASSO_CANDIDATES", most)
    cells = problem()
    table = cells[cells.obs["perturbation"] != "Y"].to_df()
    y = table.pop("Y")
    x = table[table.corrwith(y).abs().nlargest(most).index]
    size = pd.Series(abs(LassoCV(cv=5).fit(x, y).coef_), x.columns)
    assert robid.fit_model(cells, "Y", 2).predictors == list(size.nlargest(2).index)


def test_no_cell_of_a_held_out_gene_reaches_its_fit(monkeypatch):
    folds = []

    def spy(predictor, training, x):
        assert not {row.tobytes() for row in x} & {row.tobytes() for row in training.values[:, :-1]}
        folds.append((set(training.labels.pooled[training.codes]), x))
        return predictions(predictor, training, x)

    predictions, cells = validation._predict_with_each_method, problem()
    monkeypatch.setattr(validation, "_predict_with_each_method", spy)
    robid.fit_model(cells, "Y", ["A", "B", "C"], split_by="dose")
    label_of = dict(zip(cells[:, "C"].X[:, 0].tolist(), cells.obs["perturbation"], strict=True))
    tested = [{label_of[y] for y in test[:, -1]} for _, test in folds]
    in_folds = tested[: validation.VALIDATION_FOLDS]  # the last fit is the one without any hit
    assert sorted(name for names in in_folds for name in names) == sorted(
        ["A", "B", "A+C", "D", *FAR]
    )
    assert [len(names & {"A", "B", "A+C"}) for names in in_folds] == [1, 1, 1, 0, 0]
    for (trained, _), names in zip(folds, tested, strict=True):
        assert not trained & {"Y", *names}
        assert not ("A" in names and "A+C" in trained)


def test_the_validation_is_that_of_models_fitted_by_hand(monkeypatch):
    """With a fold for each perturbation, the folds are known."""
    monkeypatch.setattr(validation, "VALIDATION_FOLDS", 100)
    cells, predictors = problem(labels=("A", "B", *FAR[:10])), ["A", "B", "C"]
    table = robid.fit_model(cells, "Y", predictors).validation.set_index(["kind", "method"])
    table = table.drop(index="hit", level="kind")
    errors = []
    for name in ("A", "B", *FAR[:10]):
        test, training = (cells[(cells.obs["perturbation"] == name) == held] for held in (1, 0))
        x, y, label = training[:, predictors].X, training[:, "Y"].X[:, 0], training.obs.perturbation
        new, own = test[:, predictors].X, label.isin(["control", *predictors])
        predictions = {
            "model": plain_recipe(training, predictors, new, LinearRegression()),
            "mean": y[label == "control"].mean(),
            "ols": LinearRegression().fit(x, y).predict(new),
            "rob_id": RobID().fit(x[own], y[own], label[own]).predict(new),
        }
        errors.append({m: np.mean((p - test[:, "Y"].X[:, 0]) ** 2) for m, p in predictions.items()})
    own, other = pd.DataFrame(errors[:2]), pd.DataFrame(errors[2:])
    np.testing.assert_allclose(table.mse, [*own.mean(), *other.mean()])
    np.testing.assert_allclose(table.bound, [np.nan] * 4 + list(other.max()))
    np.testing.assert_allclose(table.mse_high["other"], other.mean() + 2.262157 * other.sem())
    logs = np.log(other.div(other["mean"], axis=0))
    np.testing.assert_allclose(table.ratio["other"], np.exp(logs.mean()))
    np.testing.assert_allclose(
        table.ratio_low["other"], np.exp(logs.mean() - 2.262157 * logs.sem())
    )
    assert list(table.n_perturbations) == [2] * 4 + [10] * 4


def test_the_summary_says_how_it_did():
    model = robid.fit_model(problem(), "Y", ["A", "B", "E"])
    text, other = " ".join(str(model).split()), model.validation.query("kind == 'other'")
    ours, mean, ols, _ = other.mse
    assert "must be measured in that same cell" in text
    assert f"is {ours:#.3g} ({other.mse_low.iloc[0]:#.3g} to {other.mse_high.iloc[0]:#.3g})" in text
    assert f"The control mean's is {mean:#.3g}, and that of OLS {ols:#.3g}. For a new" in text
    assert f"a bound of {other.bound.iloc[0]:#.3g} with a chance of 90 %" in text
    assert "a bound needs 9 perturbations, not 2" in text
    assert model.identified.to_dict() == pytest.approx({"A": 0.6, "B": -0.3}, abs=0.15)
    effect, low, high, _ = model.effects.loc["B"]
    assert f"B {effect:+#.2g} ({low:+#.2g} to {high:+#.2g}), and of no other predictor." in text
    assert "holds the other predictors fixed" in text


def test_it_owns_up_when_it_is_no_better_than_the_control_mean(monkeypatch):
    monkeypatch.setattr(Predictor, "predict", lambda _, x: np.zeros(len(x)))
    text = " ".join(str(robid.fit_model(problem(), "Y", ["E"])).split())
    assert "model is no better than the control mean" in text
    assert "no perturbations of a predictor, so the model is untested" in text


def test_evaluate_gives_each_perturbations_regime_and_error():
    model = robid.fit_model(problem(labels=("A", *FAR)), "Y", ["A", "B", "C"])
    new = problem(labels=("A", "B", "Y", "idle", "far0"))
    table = model.evaluate(new).set_index("perturbation")
    assert list(table.index) == ["A", "B", "far0", "idle"]
    assert list(table.kind) == ["predictor", "predictor", "other", "other"]
    assert list(table.regime[["A", "B", "idle"]]) == [
        "identifiable",
        "non_identifiable",
        "no_shift",
    ]
    squares = (model.predict(new) - new.to_df()["Y"]) ** 2
    np.testing.assert_allclose(table.mse, squares.groupby(new.obs.perturbation).mean()[table.index])
    without = model.evaluate(new[:, :-1]).set_index("perturbation")
    assert without.mse.isna().all() and without.regime.equals(table.regime)


def test_evaluate_says_how_far_the_controls_lie_and_can_centre_on_them():
    cells = problem()
    model, moved = robid.fit_model(cells, "Y", 3), cells.copy()
    moved.X += 2 * cells[cells.obs["perturbation"] == "control"].X.std(0)
    with pytest.warns(robid.ModelWarning, match="centre=True"):
        assert repr(model.evaluate(moved)).startswith("These controls lie 2.00 standard deviations")
    centred, home = model.evaluate(moved, centre=True), model.evaluate(cells)
    np.testing.assert_allclose(
        centred[["mse", "control_mean_mse"]], home[["mse", "control_mean_mse"]]
    )
    shifts, errors = home.figure().axes
    assert f"Hits: {home.hit.sum()}" in errors.get_title()
    assert {text.get_text() for text in shifts.texts} == set(home.perturbation[home.hit])
    points = np.vstack([line.get_xydata() for line in shifts.lines[:-1]])
    assert set(map(tuple, points)) == set(zip(home["shift"], home.predicted_shift, strict=True))


@pytest.mark.parametrize(("high", "doubted"), [(1.01, True), (0.99, False)])
def test_a_lead_over_the_control_mean_must_be_clear(high, doubted):
    model = robid.fit_model(problem(), "Y", ["E"])
    model.validation["ratio_high"] = high
    assert ("not clearly better" in " ".join(str(model).split())) == doubted


def test_evaluate_reports_the_models_own_bound():
    model = robid.fit_model(problem(), "Y", ["A", "B", "E"], bound_level=0.7)
    bounds = model.validation.query("method == 'model'").set_index("kind").bound
    assert bounds["hit"] != bounds["other"]
    table = model.evaluate(problem(1, ("idle", *FAR)))
    assert set(table.bound[table.hit]) == {bounds["hit"]}
    assert set(table.bound[~table.hit]) == {bounds["other"]}
