"""A model refuses values on another scale than its own, and passes those that are merely new."""

import numpy as np
import pandas as pd
import pytest

import robid
from robid import InputError, ModelWarning
from robid.model.scale_check import Level, compare_levels
from robid.screens.read.genes import Gene
from tests.model.test_honesty import idle_labels, independent_share, named, words

pytestmark = pytest.mark.filterwarnings("ignore::robid.ScreenWarning", "error::robid.ModelWarning")


@pytest.fixture(scope="module")
def from_counts():
    return robid.fit_model(independent_share(0), "Y", 3)


def changed(cells, change):
    cells = cells.copy()
    cells.X = change(cells.X)
    return cells


def logs(counts, total=1e4):
    return np.log1p(total * counts / counts.sum(1, keepdims=True))


def thinned(cells, share):
    return changed(cells, lambda x: np.random.default_rng(0).binomial(x.astype(int), share))


def simulate_cut_logs(seed, total=300, genes=40):
    """Return logs of noisy counts without some genes, so that their total cannot be seen."""
    rng = np.random.default_rng(seed)
    label = idle_labels(200, 4, 50)
    counts = rng.poisson(rng.lognormal(0, 0.8, (len(label), 100)) * np.linspace(1, 4, 100))
    return named(logs(counts, total)[:, :genes], label)


@pytest.mark.parametrize("genes", [40, 10])
def test_logs_with_half_or_twice_the_total_are_refused_and_new_cells_are_not(genes):
    model = robid.fit_model(simulate_cut_logs(0, genes=genes), "Y", 3)
    new = simulate_cut_logs(1, genes=genes)
    for n_cells in (1, 2, 5, 20, 400):
        assert model.predict(new[:n_cells], values="normalised").notna().all()
    for total, ratio in ((150, r"0\.[45]\d*"), (600, r"(1\.9|2)[.\d]*")):
        with pytest.raises(InputError, match=f"not on the training scale.*median of {ratio} times"):
            model.predict(simulate_cut_logs(1, total, genes))


@pytest.mark.parametrize("factor", [0.5, 1, 3])
def test_the_ratio_is_the_factor_between_two_totals(factor):
    counts = np.random.default_rng(0).lognormal(np.linspace(1, 4, 30), 0.5, (5000, 30))
    levels = [Level(Gene("", ""), gene.mean(), gene.std()) for gene in np.log1p(counts).T]
    assert compare_levels(levels, np.log1p(factor * counts)).ratio == pytest.approx(factor, 0.01)


def test_values_that_are_no_logs_of_counts_are_left_alone():
    rng = np.random.default_rng(0)
    label = idle_labels(100, 2, 30)
    for mean, spread in ((0, 0.1), (3000, 500)):
        values = rng.normal(mean, spread, (len(label), 30))
        values[:, 0] = 2 * mean - values[:, 1:].mean(axis=1) + rng.normal(0, spread / 9, len(label))
        cells = named(values, label)
        model = robid.fit_model(cells, "Y", ["G1", "G2"], values="normalised")
        assert "It cannot check a new file's scale" in words(model)
        predictions = model.predict(cells[:60], values="normalised")
        np.testing.assert_allclose(predictions, model.predictor.predict(values[:60, 1:3]))


@pytest.mark.parametrize("change", [lambda x: logs(x, 1e6), lambda x: logs(x) / np.log(2)])
def test_logs_on_another_scale_are_refused(change):
    cells = independent_share(0)
    model = robid.fit_model(changed(cells, logs)[:, :40], "Y", 3)
    model.predict(changed(cells, logs)[:1])
    with pytest.raises(InputError, match=r"not on the training scale.*check_scale=False"):
        model.predict(changed(cells, change))
    assert model.predict(changed(cells, change), check_scale=False).notna().all()
    with pytest.warns(ModelWarning, match="not on the training scale|These controls lie"):
        assert "not on the training scale" in words(model.evaluate(changed(cells, change)))


def test_logs_with_too_few_genes_to_check_their_scale_warn():
    cells = simulate_cut_logs(0)
    model = robid.fit_model(cells, "Y", 3)
    with pytest.warns(ModelWarning, match="too few of the most expressed"):
        model.predict(cells[:, model.predictors])


@pytest.mark.parametrize("filled", [0.4, 0.8])
def test_genes_filled_with_zeros_are_refused(filled, from_counts):
    cells = independent_share(1)
    is_kept = (np.arange(51) > filled * 51) | cells.var_names.isin(from_counts.predictors)
    with pytest.raises(InputError, match="filled with zeros"):
        from_counts.predict(changed(cells, lambda x: x * is_kept))


def test_neither_the_response_nor_a_knock_down_nor_the_depth_is_another_scale(from_counts):
    cells = independent_share(1)
    is_predictor = cells.var_names.isin(from_counts.predictors)
    from_counts.predict(changed(cells, lambda x: np.where(is_predictor, x // 10, x)))
    with pytest.warns(ModelWarning, match="larger errors"):
        from_counts.predict(thinned(cells, 0.25))
    for factor in (0, 100):
        other = changed(cells, lambda x, factor=factor: x * np.r_[factor, np.ones(50)])
        pd.testing.assert_series_equal(from_counts.predict(other), from_counts.predict(cells))


def test_counts_that_lack_genes_pass_warn_or_are_refused_by_how_much_they_lack():
    model = robid.fit_model(independent_share(0), "Y", ["G49", "G50"])
    cells = independent_share(1)
    assert model.predict(cells[:, 3:]).notna().all()
    with pytest.warns(ModelWarning, match=r"over 31 genes, but over 50.* 1\.3\d times"):
        model.predict(cells[:, 20:])
    with pytest.raises(InputError, match="not on the training scale"):
        model.predict(cells[:, 30:])
    with pytest.raises(InputError, match="over 2 genes, but over 50"):
        model.predict(cells[:, 49:])


@pytest.mark.parametrize("form", [lambda cells: cells, robid.load_screen], ids=["counts", "screen"])
def test_cells_with_far_fewer_counts_warn(form, tmp_path):
    training = independent_share(0)
    training.obs.iloc[:30, 0] = "Y"  # so that `load_screen` keeps the response
    robid.fit_model(form(training), "Y", ["G1", "G2"]).save(tmp_path / "model.json")
    model = robid.Model.load(tmp_path / "model.json")
    model.predict(form(thinned(training, 0.8)))
    with pytest.warns(ModelWarning, match=r"which is (49|50|51)% of the 2,\d+ in training"):
        model.predict(form(thinned(training, 0.5)))


def test_the_depth_of_logs_is_not_known():
    cells = independent_share(0)
    model = robid.fit_model(changed(cells, lambda x: logs(x, 1e6)), "Y", ["G1", "G2"])
    assert model.predict(cells).notna().all()


def test_the_response_does_not_leak_through_an_unknown_total(tmp_path):
    cells = changed(independent_share(0), logs)[:, :40]
    robid.fit_model(cells, "Y", 3).save(tmp_path / "model.json")
    model = robid.Model.load(tmp_path / "model.json")
    errors = model.validation.query("kind == 'other'").set_index("method")["mse"]
    assert errors["ols"] > 0.98 * errors["mean"]
    assert "Y showed in the other genes" in words(model)

    linear = np.expm1(cells.to_df())
    rest = linear.drop(columns="Y").sum(axis=1)
    factor = rest[cells.obs["perturbation"] == "control"].median() / rest
    x = np.log1p(linear[model.predictors].mul(factor, axis=0)).to_numpy()
    np.testing.assert_allclose(model.predict(cells), model.predictor.predict(x))
    np.testing.assert_allclose(model.predict(cells[:, 1:]), model.predictor.predict(x))
    squares = (model.predict(cells) - cells.to_df()["Y"]) ** 2
    table = model.evaluate(cells).set_index("perturbation")
    expected = squares.groupby(cells.obs["perturbation"]).mean()[table.index]
    np.testing.assert_allclose(table["mse"], expected)
    with pytest.raises(InputError, match="over 3 genes, but over 39"):
        model.predict(cells[:, model.predictors])
