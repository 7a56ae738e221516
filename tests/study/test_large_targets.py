"""A target that holds much of a cell's counts must not show in its predictors' total."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest

from robid import load_screen
from robid.report.methods_text import paragraph
from tests.screens.files import log_normalised
from tests.study.studies import cells_of, study

GENES = ["BIG", "GA", "GB", "GC", "GD", "SMALL", "REST"]
pytestmark = pytest.mark.filterwarnings("ignore::robid.ScreenWarning")


def counts(seed=0):
    """BIG has about 40 % of the counts. It is drawn apart from the others, whose sum is fixed."""
    rng = np.random.default_rng(seed)
    labels = np.repeat(["control", *GENES[:-1]], [1500] + [100] * 6)
    shares = np.where(labels[:, None] == np.array(GENES[1:]), 0.2, 1) * [1, 1, 1, 1, 0.2, 30]
    others = rng.multinomial(6000, shares / shares.sum(1, keepdims=True))
    big = rng.poisson(4000 * rng.lognormal(0, 0.5, len(labels)))
    obs = pd.DataFrame({"perturbation": labels}, index=map(str, range(len(labels))))
    values = np.column_stack([big, others]).astype(np.float32)
    return ad.AnnData(values, obs, pd.DataFrame(index=GENES))


def as_logs(cells):
    return ad.AnnData(log_normalised(cells.X), cells.obs, cells.var)


@pytest.mark.parametrize(
    "form", [lambda cells: cells, as_logs, load_screen], ids=["counts", "logs", "a screen"]
)
def test_the_predictors_are_those_from_counts_without_the_target(form):
    source = counts()
    cells = cells_of(form(source))
    in_order = source[
        np.argsort(
            source.obs.perturbation.map(cells.perturbations.labels.index).to_numpy(), kind="stable"
        )
    ]
    total = np.median(source.X.sum(1))
    expected = np.log1p(total * in_order[:, "GA"].X[:, 0] / 6000)
    np.testing.assert_allclose(cells.for_target("BIG").stored("GA"), expected, rtol=1e-5)
    np.testing.assert_array_equal(cells.for_target("BIG").stored("BIG"), cells.stored("BIG"))
    assert cells.for_target("SMALL") is cells


@pytest.mark.parametrize("adjust", [(), ["depth"]])
def test_an_independent_target_cannot_be_predicted(adjust):
    results = study(counts(), ["ols"], adjust=adjust)
    errors = results.table("targets", target="BIG", selection="fixed", kind="predictor")
    assert (errors.mse > 0.9 * errors.control_mean_mse).all()
    assert results.tasks.set_index("target").count_share["BIG"] == pytest.approx(0.4, abs=0.02)
    assert "scaled by totals without it" in paragraph(results)


def test_the_targets_counts_in_the_total_do_not_choose_its_predictors():
    """GD follows BIG a little. The total would instead favour the genes with the least noise."""
    cells = counts()
    rng = np.random.default_rng(1)
    cells.X[:, 4] = rng.poisson(5 * cells.X[:, 0] / 4000)
    tasks = study(cells, ["ols"], predictors=1).tasks
    assert tasks.set_index("target").predictors["BIG"] == "GD"


def test_the_depth_that_is_adjusted_for_lacks_the_target_too():
    depth = cells_of(counts()).for_target("BIG").covariates.depth
    np.testing.assert_allclose(depth, np.log(6000), rtol=1e-5)
