"""A target that holds much of a cell's counts must not show in its predictors' total."""

from types import SimpleNamespace

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix

from robid import ScreenWarning, load_screen
from robid.panels.entry import PanelDefinition
from robid.pipeline import gather_panel
from robid.report.methods_text import write_methods_paragraph
from robid.screens.normalise import leaks_through_total
from robid.screens.screen import Screen
from robid.study.gather import argsort_by_label
from robid.wiring.working_files import read_cells, write_cells
from tests.screens.files import log_normalised, processed, save
from tests.study.studies import cells_of, study
from tests.support import DATA, needs_data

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
    assert_big_cannot_be_predicted(results)
    assert results.tasks.set_index("target").count_share["BIG"] == pytest.approx(0.4, abs=0.02)
    assert "scaled by totals without it" in write_methods_paragraph(results)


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


def without_a_total(cells):
    """The logs after a gene with 10 % of the counts was removed, so that no total is common."""
    extra = np.random.default_rng(2).poisson(1000, (cells.n_obs, 1))
    logs = log_normalised(np.column_stack([cells.X, extra]))[:, :-1]
    obs = cells.obs.assign(total_counts=cells.X.sum(1) + extra[:, 0])
    return ad.AnnData(logs.astype(np.float32), obs, cells.var)


def as_sparse(cells):
    return ad.AnnData(csr_matrix(cells.X), cells.obs, cells.var)


def assert_big_cannot_be_predicted(results):
    errors = results.table("targets", target="BIG", selection="fixed", kind="predictor")
    assert len(errors)
    assert (errors.mse > 0.9 * errors.control_mean_mse).all()


@pytest.mark.parametrize("adjust", [(), ["depth"]])
def test_without_a_total_the_leak_is_corrected_and_the_run_says_so(adjust):
    with pytest.warns(ScreenWarning) as warned:
        results = study(without_a_total(counts()), ["ols"], adjust=adjust)
    assert_big_cannot_be_predicted(results)
    assert list(results.tasks.target[results.tasks.leak_corrected]) == ["BIG"]
    assert any("The predictors of BIG were rescaled" in str(w.message) for w in warned)
    assert "The predictors of BIG were rescaled" in repr(results)
    assert "(1 in all), the other genes were scaled by that sum" in write_methods_paragraph(results)


@pytest.mark.parametrize(
    "form",
    [lambda cells: cells, as_sparse, load_screen, lambda cells: load_screen(load_screen(cells))],
    ids=["dense", "sparse", "a screen", "a screen read again"],
)
@pytest.mark.parametrize("keeps_all_genes", [True, False])
def test_without_a_total_the_predictors_are_scaled_by_all_other_genes(
    form, keeps_all_genes, monkeypatch
):
    """REST is not perturbed, so a large screen does not store it. It must still be in the sum."""
    if not keeps_all_genes:
        monkeypatch.setattr("robid.screens.preprocess.KEEP_ALL_VALUES", 0)
    logs = without_a_total(counts())
    cells = cells_of(form(logs))
    linear = pd.DataFrame(np.expm1(logs.X.astype(float)), logs.obs.perturbation, GENES)
    rest = linear.drop(columns="BIG").sum(axis=1)
    expected = np.log1p(linear.GA * rest["control"].median() / rest)[cells.perturbations.labels]
    np.testing.assert_allclose(cells.for_target("BIG").stored("GA"), expected, rtol=1e-6)
    assert cells.for_target("SMALL") is cells


@pytest.mark.parametrize("keeps_all_genes", [True, False])
def test_a_stored_screen_gives_the_workflows_jobs_the_same_correction(
    keeps_all_genes, monkeypatch, tmp_path
):
    logs = without_a_total(counts())
    expected = cells_of(logs).for_target("BIG").stored("GA")
    if not keeps_all_genes:
        monkeypatch.setattr("robid.screens.preprocess.KEEP_ALL_VALUES", 0)
    processed(save(logs, tmp_path / "logs.h5ad"), tmp_path)
    files = {"screen": tmp_path / "screen.h5ad", "cells": tmp_path / "cells.npz"}
    with Screen.open(files["screen"]) as screen:
        panel = PanelDefinition("test", {"rule": "perturbed"})
        gathered = gather_panel(screen, panel, None, leave_in_screen=True)
        write_cells(files["cells"], gathered, argsort_by_label(screen), "")
    cells = read_cells(SimpleNamespace(input=files))
    assert cells.for_target("BIG") is not cells
    np.testing.assert_allclose(cells.for_target("BIG").stored("GA"), expected, rtol=1e-12)


def test_the_terminal_names_a_target_that_was_left_out_of_known_totals():
    assert "totals without it: BIG." in " ".join(repr(study(counts(), ["ols"])).split())


def test_the_warnings_advice_leaves_the_values_alone():
    values = without_a_total(counts())
    values.X -= values.X.mean(0)
    assert not study(values, ["ols"], values="normalised").tasks.leak_corrected.any()


def test_values_that_are_no_logs_of_counts_are_left_alone():
    """One negative value shows it, even in a gene outside the panel."""
    values = without_a_total(counts())
    assert cells_of(values).leaks("BIG")
    values.X[-1, -1] = -0.1
    results = study(values, ["ols"], values="normalised")
    assert not results.tasks.leak_corrected.any()


@pytest.mark.parametrize("controls", [20, 50, 150, 1000])
def test_independent_genes_are_not_taken_for_a_leak(controls):
    """Among 50 controls, a correlation below -0.2 alone would pick one gene in twelve."""
    values = np.random.default_rng(0).poisson(50, (2000, 2, controls))
    assert np.mean([leaks_through_total(gene, rest) for gene, rest in values]) <= 0.003


@needs_data
def test_tapseqs_logs_without_three_genes_give_the_error_of_its_counts():
    source = ad.read_h5ad(DATA / "tapseq.h5ad")
    logs = ad.AnnData(log_normalised(source.X.toarray()), source.obs, source.var)
    fewer = logs[:, ~logs.var_names.isin(["NDUFB9", "YWHAZ", "EIF3H"])].copy()
    panel = {"rule": "perturbed", "targets": ["HBE1"]}
    errors = []
    for cells in (source, fewer):
        results = study(cells, ["ols"], panel=panel, training_cells=100, repeats=10)
        row = results.table("rankings", kind="other", regime="non_identifiable")
        errors.append(row.relative_mse.item())
    assert errors[0] == pytest.approx(0.92, abs=0.005)  # as a separate prototype found
    assert errors[1] == pytest.approx(errors[0], abs=0.02)
