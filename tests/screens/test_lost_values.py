"""No cell is lost in silence, and no advice leads to wrong values."""

import re

import anndata as ad
import dask.array
import numpy as np
import pytest
import yaml
from scipy import sparse

import robid
from robid.errors import InputError
from tests.screens.files import log_normalised, save
from tests.screens.test_cases import assert_clean
from tests.screens.test_checks import SOUND, changed, doubts
from tests.support import DATA, needs_data

pytestmark = pytest.mark.filterwarnings("ignore::robid.errors.ScreenWarning")
LOGS = log_normalised(SOUND.X)
Z_SCORES = (LOGS - LOGS.mean(0)) / LOGS.std(0)


def advice(data):
    with pytest.raises(InputError) as refusal:
        robid.load_screen(data)
    return yaml.safe_load("\n".join(re.findall(r"`((?:matrix|values): .*?)`", str(refusal.value))))


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_cells_that_only_another_matrix_has_are_counted(layout):
    cells = changed(LOGS)
    cells.X = layout(cells.X)
    cells.layers["umi"] = layout(SOUND.X * (np.arange(SOUND.n_obs) % 50 != 0)[:, None])
    message = doubts(cells, matrix="umi")["matrix"]
    assert re.match(f"{len(SOUND.X[::50])} cells are lost.*`matrix: X`", message)
    assert doubts(cells, matrix="X") == {}
    assert robid.load_screen(cells).n_obs == SOUND.n_obs


def test_cells_that_are_empty_everywhere_are_no_warning():
    filled = (np.arange(SOUND.n_obs) % 50 != 0)[:, None]
    cells = changed(LOGS * filled)
    cells.layers["umi"] = SOUND.X * filled
    assert doubts(cells) == {}


@pytest.mark.parametrize("genes", [slice(None), slice(60)], ids=["all genes", "some"])
@pytest.mark.parametrize("logs", [LOGS, LOGS / np.log(2)], ids=["natural", "base 2"])
def test_logs_taken_twice(logs, genes):
    assert "twice" in doubts(changed(np.log1p(logs).round(4))[:, genes])["matrix"]
    assert "matrix" not in doubts(changed(logs.round(4))[:, genes])


@pytest.mark.parametrize("scaled", [Z_SCORES, LOGS / LOGS.std(0)], ids=["centred", "not centred"])
def test_advice_leads_away_from_z_scores(scaled):
    cells = changed(scaled)
    assert advice(cells) is None
    cells.layers["per_cell"] = np.expm1(LOGS)
    followed = robid.load_screen(cells, **advice(cells))
    np.testing.assert_allclose(followed.X, robid.load_screen(SOUND).X, atol=1e-4)


def test_lazy_cells_are_read_or_sent_to_their_path(tmp_path):
    chunked = SOUND.copy()
    chunked.X = dask.array.from_array(SOUND.X, chunks=200)
    np.testing.assert_array_equal(robid.load_screen(chunked).X, robid.load_screen(SOUND).X)
    chunked = ad.AnnData(chunked.X.map_blocks(sparse.csr_matrix), SOUND.obs, SOUND.var)
    for lazy in (chunked, ad.experimental.read_lazy(save(SOUND.copy(), tmp_path / "cells.h5ad"))):
        with pytest.raises(InputError, match="Pass the path"):
            robid.load_screen(lazy)
        assert robid.load_screen(lazy.to_memory()).n_obs == SOUND.n_obs


@needs_data
def test_the_reported_cases():
    cases = {path.stem: path for path in (DATA / "more_cases").glob("*.h5ad")}
    assert_clean(robid.load_screen(cases["guides_in_obsm"]))
    assert_clean(robid.load_screen(cases["celloracle"], **advice(cases["celloracle"])))
    assert robid.load_screen(cases["concat_missing_layer_small"]).n_obs == 1410
    assert "twice" in doubts(cases["double_log"])["matrix"]
    assert "RPL5_RPS3_pMJ150: RPL5+RPS3" in doubts(cases["adamson_epistasis"])["labels"]
