"""Files as users bring them to a model, and real screens."""

import anndata as ad
import numpy as np
import pytest

import robid
from robid import InputError
from tests.screens.files import log_normalised
from tests.support import DATA, needs_data

pytestmark = [needs_data, pytest.mark.filterwarnings("ignore::robid.ScreenWarning")]
CASES = DATA / "predict_cases"
PREDICTORS = ["RPL5", "H2AZ1", "HLA-A"]


def fitted(name, target="RPS3"):
    return robid.fit_model(CASES / name, target, PREDICTORS)


@pytest.fixture(scope="module")
def model():
    return fitted("train.h5ad")


def test_the_clean_cases(model):
    clean = model.predict(CASES / "train.h5ad")
    found = [
        model.predict(CASES / f"{name}.csv") for name in ("one_row", "four_rows", "coordinates")
    ]
    found.append(fitted("numbered_train.h5ad").predict(CASES / "numbered_query.h5ad"))
    for predictions in found:
        np.testing.assert_allclose(predictions, clean[predictions.index])
    assert list(model.predict(CASES / "repeated_barcodes.csv").index[[0, 150]]) == ["c0", "c0"]
    assert len(model.predict(CASES / "dose_precision.h5ad", subset={"dose": [0.1]})) == 705


def test_the_refused_cases(model):
    refused = {
        "padded_predictor.h5ad": "RPL5 is zero",
        "twin_first.h5ad": "RPL5 is zero",
        "log10.h5ad": "training scale",
        "total_row.csv": r"301 \(Total\)",
    }
    for name, words in refused.items():
        with pytest.raises(InputError, match=words):
            model.predict(CASES / name)
    with pytest.raises(InputError, match="training scale"):
        fitted("cut_logs_train.h5ad").predict(CASES / "cpm_logs.h5ad")
    with pytest.raises(InputError, match="holds probabilities"):
        robid.load_screen(CASES / "guide_posteriors.h5ad")


def test_the_responses():
    assert fitted("r_missing_integer.h5ad", "s").n_cells == 1208
    assert fitted("score_na.csv.gz", "s").n_cells == 1208
    model = fitted("score_gfp.csv.gz", "GFP")
    assert (model.is_score, model.normalisation.n_genes) == (True, 60)


@pytest.mark.slow
def test_a_large_target_does_not_leak_into_logs_that_lack_some_genes():
    counts = ad.read_h5ad(DATA / "tapseq.h5ad")
    logs = counts.copy()
    logs.X = log_normalised(counts.X.toarray())
    by_expression = np.argsort(counts.X.toarray().sum(axis=0))
    kept = np.sort(np.delete(by_expression, [-4, -6, -8]))

    def compute_gain(cells):
        table = robid.fit_model(cells, "HBE1").validation.set_index(["kind", "method"])
        return table["mse"]["other", "ols"] / table["mse"]["other", "mean"]

    assert compute_gain(logs[:, kept]) == pytest.approx(compute_gain(counts[:, kept]), abs=0.03)


@pytest.mark.slow
@pytest.mark.filterwarnings("error::robid.ModelWarning")
def test_other_replicates_single_cells_and_knock_downs_are_on_the_training_scale():
    cells = ad.read_h5ad(DATA / "papalexi.h5ad")
    predictors = ["JAK2", "UBE2L6", "STAT2", "IFNGR2"]
    model = robid.fit_model(cells, "STAT1", predictors, subset={"bio_rep": "rep_1"})
    subsets = [
        {"bio_rep": "rep_2"},
        {"bio_rep": "rep_3"},
        *({"grna_target": g} for g in predictors),
    ]
    for subset in subsets:
        assert model.predict(cells, subset=subset).notna().all()
    for row in range(0, cells.n_obs, 1000):
        assert model.predict(cells[row]).notna().all()
