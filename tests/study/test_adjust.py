"""Batch and depth are taken out as least squares would, and the placebos say when to do so."""

import numpy as np
import pandas as pd
import pytest

from robid.errors import InputError, ScreenWarning
from robid.report.headline import list_study_warnings
from robid.study.lasso import order_predictors
from tests.study.simulated import GENES, batch_screen, screen_of
from tests.study.studies import INFORMED, cells_of, study

ONE_TARGET = {"panel": {"genes": GENES, "targets": ["Y"]}}


def with_small_batches(label):
    """One batch has 9 controls and all cells of the label. Another has just enough controls."""
    screen = batch_screen()
    obs, place = screen.obs, screen.obs.groupby("perturbation").cumcount()
    control = obs.perturbation == "control"
    obs.loc[(control & (place < 9)) | (obs.perturbation == label), "batch"] = "small"
    obs.loc[place.between(9, 18) & (obs.perturbation != label), "batch"] = "enough"
    return screen


def residuals(screen, scale, adjust):
    screen = screen[screen.obs.batch != "small"] if "batch" in adjust else screen
    obs, values = screen.obs, np.array(screen.X)
    control = (obs.perturbation == "control").to_numpy()
    if scale == "linear":
        values = np.expm1(values) * values[control].std(0) / np.expm1(values)[control].std(0)
    terms = [pd.get_dummies(obs.batch) if "batch" in adjust else np.ones(len(obs))]
    terms = np.column_stack(terms + [np.log(obs.total_counts)] * ("depth" in adjust)).astype(float)
    fit = np.linalg.lstsq(terms[control], values[control])[0]
    return values - terms @ fit, obs.perturbation.to_numpy()


@pytest.mark.parametrize("scale", ["log1p", "linear"])
@pytest.mark.parametrize("adjust", [("batch",), ("depth",), ("batch", "depth")], ids="+".join)
def test_values_are_least_squares_residuals(scale, adjust):
    screen = with_small_batches("idle0")
    expected, labels = residuals(screen, scale, adjust)
    cells = cells_of(screen, genes=GENES).view(scale, adjust)
    means = cells.moments(GENES).mean
    for e, label in enumerate(cells.perturbations.labels):
        own = expected[labels == label]
        np.testing.assert_allclose(cells.of(GENES, e), own, atol=1e-9)
        np.testing.assert_allclose(means[e] * len(own), own.sum(0), atol=1e-8)


def test_predictors_are_chosen_on_the_adjusted_values():
    screen = batch_screen()
    screen.X[screen.obs.batch == "b0", 3:] += 3  # batch alone ties Y to D
    values, labels = residuals(screen, "log1p", ["batch"])
    by_hand = cells_of(screen_of(values + 4, GENES, perturbation=labels), genes=GENES)
    cells = cells_of(screen, genes=GENES)
    found = order_predictors(cells, ["Y"], ("batch",))
    assert found == order_predictors(by_hand, ["Y"]) != order_predictors(cells, ["Y"])


@pytest.mark.parametrize("label", ["idle0", "A"])
@pytest.mark.filterwarnings("ignore:.*(were dropped|were skipped):robid.ScreenWarning")
def test_cells_of_small_batches_are_left_out_and_counted(label):
    methods = ["ols", "rob_id", "rob_id_gate", *INFORMED]
    results = study(with_small_batches(label), methods, adjust="batch", **ONE_TARGET)
    assert "A" in results.tasks.predictors[0]
    assert results.table("skipped", item="cells").reason.item().startswith("89 cells are left out")
    assert ("training on A" in set(results.skipped["item"])) == (label == "A")
    assert label not in {*results.shifts.perturbation, *results.errors.perturbation}
    assert np.isfinite(results.errors.mse).all()
    assert np.isfinite(results.targets[["mse", "rank"]]).all(axis=None)
    assert np.isfinite(results.curves.mse).all()


@pytest.mark.parametrize(("adjust", "column"), [("batch", "batch"), ("depth", "total_counts")])
@pytest.mark.usefixtures("lean")
def test_what_the_screen_lacks_is_refused_or_passed_over(adjust, column):
    screen = batch_screen()
    del screen.obs[column]
    with pytest.raises(InputError, match=rf"`adjust: \[{adjust}\]` needs"):
        study(screen, ["ols"], adjust=[adjust], **ONE_TARGET)
    only_adjust = dict.fromkeys(["predictors", "scale", "training_cells", "weights"])
    results = study(screen, ["ols"], sensitivity=only_adjust, **ONE_TARGET)
    possible = {"none", "batch", "depth"} - {adjust}
    assert set(results.sensitivity.level) == set(results.placebo.adjustment) == possible


@pytest.mark.usefixtures("lean")
def test_batches_that_are_all_too_small_are_refused_and_are_no_remedy():
    screen = batch_screen()
    screen.obs["guide"] = screen.obs.perturbation + "_" + screen.obs.batch
    screen.obs["batch"] = (np.arange(screen.n_obs) // 5).astype(str)
    with pytest.raises(InputError, match="No batch has the 10 controls"):
        study(screen, ["ols"], adjust=["batch"], **ONE_TARGET)
    [warning] = list_study_warnings(study(screen, ["ols"], guide="guide", **ONE_TARGET))
    assert warning.startswith("The control cells differ between control guides")
    assert warning.endswith("Set `adjust: [depth]`.")


@pytest.mark.usefixtures("lean")
def test_batch_alone_passes_for_a_shift_until_it_is_adjusted_for():
    with pytest.warns(ScreenWarning, match=r"between batches .in 100%.*`adjust: \[batch\]`"):
        plain = study(batch_screen(), ["ols"], panel=GENES)
    adjusted = study(batch_screen(), ["ols"], panel=GENES, adjust=["batch"])

    def regimes(results, kind):
        return set(
            results.table("shifts", target="Y", kind=kind).query("perturbation != 'D'").regime
        )

    assert "no_shift" not in regimes(plain, "other")
    assert regimes(adjusted, "other") == {"no_shift"}
    assert regimes(adjusted, "predictor") == {"identifiable", "non_identifiable"}
    assert list_study_warnings(adjusted) == []


@pytest.mark.usefixtures("lean")
def test_batches_that_do_not_differ_give_no_warning():
    """The controls of every batch have one mean, so that chance plays no part."""
    screen = batch_screen()
    screen.X = 4 + residuals(screen, "log1p", ["batch"])[0]
    results = study(screen, ["ols"], panel=GENES)
    row = results.table("placebo", grouping="batch", adjustment="none").iloc[0]
    assert (row.n_tests, row.level) == (5 * 3, "ok")
    assert list_study_warnings(results) == []
