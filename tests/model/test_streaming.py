"""A model reads a matrix piece by piece, whatever its layout and the size of a signature."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import robid
from robid.model import scaling
from robid.screens.read import matrix
from tests.screens.files import log_normalised, save, small_screen

SIGNATURE = ["RPL5", "TPT1", "PKM"]
PREDICTORS = ["RPS3", "ACTB"]


@pytest.fixture(scope="module")
def model():
    return robid.fit_model(small_screen(), SIGNATURE, PREDICTORS)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(matrix, "BLOCK_VALUES", 200)
    monkeypatch.setattr(matrix, "BAND_VALUES", 1600)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("in_file", [True, False])
def test_a_csc_matrix_is_never_converted_whole(in_file, model, tmp_path, monkeypatch):
    cells = small_screen(1)
    expected = model.predict(cells)
    cells.X = sparse.csc_array(cells.X)
    data = save(cells, tmp_path / "cells.h5ad") if in_file else cells
    converted_rows = [0]
    to_csr = sparse.csc_array.tocsr

    def record_rows(self, *arguments, **keywords):
        converted_rows.append(self.shape[0])
        return to_csr(self, *arguments, **keywords)

    monkeypatch.setattr(sparse.csc_array, "tocsr", record_rows)
    pd.testing.assert_series_equal(model.predict(data), expected)
    assert max(converted_rows) <= (0 if in_file else cells.n_obs / 10)


@pytest.mark.usefixtures("small_blocks")
def test_a_signature_is_averaged_block_by_block(model, monkeypatch):
    cells = small_screen()
    rows_at_once = []
    monkeypatch.setattr(scaling, "VALUES_AT_A_TIME", 60)
    normalise = scaling.log_normalise

    def record_rows(counts, *others):
        if counts.shape[1] == len(SIGNATURE):
            rows_at_once.append(len(counts))
        return normalise(counts, *others)

    monkeypatch.setattr(scaling, "log_normalise", record_rows)
    evaluation = model.evaluate(cells).set_index("perturbation")
    assert 0 < max(rows_at_once) < cells.n_obs / 10
    signature = pd.Series(log_normalised(cells.X)[:, [0, 3, 4]].mean(axis=1))
    means = signature.groupby(cells.obs["gene"].to_numpy()).mean()
    shifts = means[evaluation.index] - means["non-targeting"]
    np.testing.assert_allclose(evaluation["shift"], shifts, atol=1e-6)
