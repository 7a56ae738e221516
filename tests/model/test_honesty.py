"""On data whose truth is known, a model claims no more than it can do."""

import numpy as np
import pandas as pd
import pytest

import robid
from robid.model.effects import estimate_span_of_rank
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
    assert "model is no better than the control mean" in words(model)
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
    assert words(model).index("Under the hits") < words(model).index("Under other")
    assert f"largest error was {model.hits.mse[0]:#.3g}, under G3" in words(model)

    table = model.evaluate(cells).set_index("perturbation")
    means = cells.to_df()[["Y"]].assign(predicted=model.predict(cells)).groupby(label).mean()
    shifts = (means - means.loc["control"]).loc[table.index]
    np.testing.assert_allclose(table[["shift", "predicted_shift"]], shifts, atol=1e-12)
    assert list(table.index[table.hit]) == ["G3", "G7"]
    printed = words(model.evaluate(cells))
    assert f"(n = 2), the mean squared error is {table.mse[table.hit].mean():#.3g}" in printed


@pytest.mark.parametrize("seed", range(3))
def test_the_span_with_its_rank_held_is_the_span(seed):
    rng = np.random.default_rng(seed)
    mix = rng.normal(size=(6, 6))
    shifts = np.vstack([np.zeros(6), 3 * np.eye(2, 6), np.zeros((2, 6))])
    groups = [rng.normal(size=(rng.integers(40, 300), 6)) @ mix + shift for shift in shifts]
    moments = environment_moments(groups)
    span = Training.of(moments).span
    assert span.rank == 2
    np.testing.assert_allclose(
        estimate_span_of_rank(moments, 2).identified, span.identified, atol=1e-10
    )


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
