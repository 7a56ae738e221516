"""On data whose truth is known, a model claims no more than it can do."""

import numpy as np
import pandas as pd
import pytest

import robid
from robid import InputError, ModelWarning
from robid.model.effects import span_of_rank
from robid.shifts.moments import environment_moments
from robid.shifts.training import Training
from tests.model.test_recipe import FAR, problem
from tests.study.simulated import screen_of

pytestmark = pytest.mark.filterwarnings("ignore::robid.ScreenWarning", "ignore::robid.ModelWarning")


def words(printed):
    return " ".join(repr(printed).split())


def named(values, label):
    genes = ["Y", *(f"G{i}" for i in range(1, values.shape[1]))]
    return screen_of(values, genes, perturbation=label)


def idle_labels(controls, perturbations, cells):
    names = ["control", *(f"G{i + 1}" for i in range(perturbations))]
    return np.repeat(names, [controls] + [cells] * perturbations)


def independent_share(seed):
    """Counts in which the response's share of about 40 % says nothing of the other genes."""
    rng = np.random.default_rng(seed)
    label = idle_labels(400, 20, 30)
    others = rng.poisson(rng.lognormal(0, 0.3, (len(label), 1)) * np.linspace(20, 80, 50))
    share = rng.beta(4, 6, len(label))
    return named(np.column_stack([np.rint(others.sum(1) * share / (1 - share)), others]), label)


def test_the_response_does_not_leak_through_the_total():
    model = robid.fit_model(independent_share(0), "Y")
    errors = model.validation.query("kind == 'other'").set_index("method").mse
    assert errors["model"] > errors["mean"]
    assert "It is no better than the control mean" in words(model)
    assert "The screen had no hits" in words(model)
    assert "There are no hits" in words(model.evaluate(independent_share(1)))


@pytest.mark.parametrize("seed", range(2))
def test_noise_gives_no_gain_in_validation(seed):
    label = idle_labels(50, 15, 10)
    cells = named(np.random.default_rng(seed).normal(8, 0.5, (200, 501)), label)
    table = robid.fit_model(cells, "Y", min_cells=10).validation
    errors = table.query("kind == 'other'").set_index("method").mse
    assert min(errors["model"], errors["ols"]) > errors["mean"]


def test_hits_are_those_that_move_the_response_and_are_reported_first():
    rng = np.random.default_rng(0)
    label = idle_labels(500, 12, 50)
    values = rng.normal(8, 0.3, (len(label), 13))
    values[:, 0] += pd.Series(label).map({"G3": -1, "G7": 0.5}).fillna(0)
    cells = named(values, label)
    model = robid.fit_model(cells, "Y", ["G1"])
    assert list(model.hits.perturbation) == ["G3", "G7"]
    np.testing.assert_allclose(model.hits["shift"], [-1, 0.5], atol=0.15)
    np.testing.assert_allclose(model.hits.predicted_shift, 0, atol=0.03)
    hits = model.validation.query("kind == 'hit' and method == 'model'").iloc[0]
    assert (hits.n_perturbations, hits.mse) == (2, pytest.approx(model.hits.mse.mean()))
    assert str(model).splitlines()[1].startswith("  Under the hits")
    assert f"largest error was {model.hits.mse[0]:#.3g}, under G3" in words(model)

    table = model.evaluate(cells).set_index("perturbation")
    means = cells.to_df()[["Y"]].assign(predicted=model.predict(cells)).groupby(label).mean()
    shifts = (means - means.loc["control"]).loc[table.index]
    np.testing.assert_allclose(table[["shift", "predicted_shift"]], shifts, atol=1e-12)
    assert list(table.index[table.hit]) == ["G3", "G7"]
    printed = words(model.evaluate(cells))
    assert f"hits (2), the mean squared error is {table.mse[table.hit].mean():#.3g}" in printed


@pytest.mark.parametrize("seed", range(3))
def test_the_span_with_its_rank_held_is_the_span(seed):
    rng = np.random.default_rng(seed)
    mix = rng.normal(size=(6, 6))
    shifts = np.vstack([np.zeros(6), 3 * np.eye(2, 6), np.zeros((2, 6))])
    groups = [rng.normal(size=(rng.integers(40, 300), 6)) @ mix + shift for shift in shifts]
    moments = environment_moments(groups)
    span = Training.of(moments).span
    assert span.rank == 2
    np.testing.assert_allclose(span_of_rank(moments, 2).identified, span.identified, atol=1e-10)


@pytest.mark.slow
def test_intervals_cover_true_effects_and_zero_at_their_level():
    truth = pd.Series({"A": 0.6, "B": -0.3, "C": 0.2, "D": 0})
    covered = []
    for seed in range(100):
        cells = problem(seed, (*truth.index, *FAR[:2]))
        effects = robid.fit_model(cells, "Y", list(truth.index)).effects
        covered.append(truth.between(effects.effect_low, effects.effect_high))
    assert (np.mean(covered, axis=0) >= 0.88).all()
    assert 0.91 < np.mean(covered) < 0.98


@pytest.fixture(scope="module")
def from_counts():
    return robid.fit_model(independent_share(0), "Y", 3)


def changed(cells, change):
    cells = cells.copy()
    cells.X = change(cells.X)
    return cells


def logs(counts, total=1e4):
    return np.log1p(total * counts / counts.sum(1, keepdims=True))


@pytest.mark.parametrize("change", [lambda x: logs(x, 1e6), lambda x: logs(x) / np.log(2)])
def test_logs_on_another_scale_are_refused(change):
    cells = independent_share(0)
    model = robid.fit_model(changed(cells, logs)[:, :40], "Y", 3)
    model.predict(changed(cells, logs)[:1])
    with pytest.raises(InputError, match=r"not on the training scale.*check_scale=False"):
        model.predict(changed(cells, change))
    assert model.predict(changed(cells, change), check_scale=False).notna().all()
    with pytest.warns(ModelWarning, match="not on the training scale"):
        assert "not on the training scale" in words(model.evaluate(changed(cells, change)))


def test_logs_with_too_few_genes_to_check_their_scale_warn():
    cells = changed(independent_share(0), logs)[:, :40]
    model = robid.fit_model(cells, "Y", 3)
    with pytest.warns(ModelWarning, match="too few of the most expressed"):
        model.predict(cells[:, model.predictors])


@pytest.mark.parametrize("filled", [0.4, 0.8])
def test_genes_filled_with_zeros_are_refused(filled, from_counts):
    cells = independent_share(1)
    is_kept = (np.arange(51) > filled * 51) | cells.var_names.isin(from_counts.predictors)
    with pytest.raises(InputError, match="filled with zeros"):
        from_counts.predict(changed(cells, lambda x: x * is_kept))


@pytest.mark.filterwarnings("error::robid.ModelWarning")
def test_neither_the_response_nor_a_knock_down_nor_the_depth_is_another_scale(from_counts):
    cells = independent_share(1)
    is_predictor = cells.var_names.isin(from_counts.predictors)
    from_counts.predict(changed(cells, lambda x: np.where(is_predictor, x // 10, x)))
    from_counts.predict(
        changed(cells, lambda x: np.random.default_rng(0).binomial(x.astype(int), 0.25))
    )
    for factor in (0, 100):
        other = changed(cells, lambda x, factor=factor: x * np.r_[factor, np.ones(50)])
        pd.testing.assert_series_equal(from_counts.predict(other), from_counts.predict(cells))
