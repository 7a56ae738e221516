"""What a model says of its hits, the perturbations that clearly move the response."""

import numpy as np
import pandas as pd
import pytest

import robid
from robid.model.validation import assign_folds, measure_shifts
from tests.model.test_honesty import idle_labels, named, words
from tests.model.test_recipe import problem

pytestmark = pytest.mark.filterwarnings("ignore::robid.ScreenWarning", "ignore::robid.ModelWarning")
PATHWAY = ["G1", "G2", "G3", "G4"]


def simulate_pathway(seed=0):
    """Return cells in which four perturbations lower both the response and four marker genes.

    In all other cells the response follows G25, and has nothing to do with the markers.
    """
    rng = np.random.default_rng(seed)
    label = idle_labels(300, 20, 40)
    values = rng.normal(4, 0.3, (len(label), 26))
    values[:, 0] += 0.2 * (values[:, 25] - 4)
    values[np.ix_(np.isin(label, PATHWAY), [0, 21, 22, 23, 24])] -= 1
    return named(values, label)


@pytest.fixture(scope="module")
def model():
    return robid.fit_model(simulate_pathway(), "Y", 5)


def test_the_errors_do_not_depend_on_the_seed(model):
    other = robid.fit_model(simulate_pathway(), "Y", 5, seed=1)
    pd.testing.assert_frame_equal(other.validation, model.validation)
    pd.testing.assert_frame_equal(other.hits, model.hits)


def test_perturbations_go_to_the_folds_in_the_order_of_their_shifts():
    shifts = [0, *np.random.default_rng(0).permutation(np.arange(-5, 7))]
    names = ["control", *(f"P{i}" for i in range(12))]
    labels = pd.DataFrame({"name": names, "pooled": names, "aims": [(), *[("",)] * 12]})
    codes = np.repeat(np.arange(13), 5)
    folds = assign_folds(labels, measure_shifts(labels, codes, np.take(shifts, codes)), named=[])
    held = [[shifts[label] for [label] in fold.held] for fold in folds]
    assert held == [[-5, 0, 5], [-4, 1, 6], [-3, 2], [-2, 3], [-1, 4]]


def test_the_error_for_a_new_pathway_is_that_of_a_fit_that_never_saw_it(model, tmp_path):
    cells = simulate_pathway()
    unaware = robid.fit_model(cells[~cells.obs["perturbation"].isin(PATHWAY)], "Y", 5)
    assert sorted(model.predictors) == ["G21", "G22", "G23", "G24", "G25"]
    assert set(unaware.predictors) != set(model.predictors)
    expected = unaware.evaluate(cells).set_index("perturbation")["mse"]
    hits = model.hits.set_index("perturbation")
    assert sorted(hits.index) == PATHWAY
    np.testing.assert_allclose(hits["mse_without_hits"], expected[hits.index])
    assert hits["mse_without_hits"].mean() > 3 * hits["mse"].mean()
    assert f"any hit, its error under them is {expected[PATHWAY].mean():#.3g}" in words(model)
    model.save(tmp_path / "model.json")
    pd.testing.assert_frame_equal(robid.Model.load(tmp_path / "model.json").hits, model.hits)


def test_hits_without_a_bound_do_not_pass_for_covered(model):
    evaluation = model.evaluate(simulate_pathway(1))
    others = evaluation[~evaluation["hit"]]
    covered = (others["mse"] <= others["bound"]).sum()
    lines = ["Hits: 4, without a bound", f"Others: {covered} of 16 under their bound"]
    figure = evaluation.figure()
    assert figure.axes[1].get_title().splitlines() == lines
    assert ". ".join(lines) in words(evaluation)
    legend = [text.get_text() for text in figure.legends[0].get_texts()]
    assert [text for text in legend if "bound" in text] == ["bound for others"]


@pytest.mark.parametrize(("factor", "times_said"), [(0.9, 1), (1 - 1e-9, 0), (1.1, 0)])
def test_the_printed_model_says_when_ols_does_better(factor, times_said):
    model = robid.fit_model(problem(), "Y", ["E"])
    table = model.validation
    errors = table.loc[table["method"] == "model", "mse"].to_numpy()
    table.loc[table["method"] == "ols", "mse"] = errors * [1, factor, 1]
    assert words(model).count("OLS does better") == times_said
