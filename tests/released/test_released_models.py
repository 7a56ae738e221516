"""A model that an earlier release saved or pickled still opens, and predicts as it did."""

import json
import pickle
import zipfile
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import robid
from robid.tables import read_tsv
from tests.screens.files import log_normalised, small_screen
from tests.support import assert_same_table

HERE = Path(__file__).parent
FORMAT_OF_RELEASE = {"a70a46c": 1, "9a61ee9": 2}


@pytest.mark.filterwarnings("error::robid.ModelWarning")
@pytest.mark.parametrize("stored", ["model.json", "model.pickle"])
@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("release", FORMAT_OF_RELEASE)
def test_its_model_predicts_as_it_did(release, stored, saved_again, tmp_path):
    with zipfile.ZipFile(HERE / release / "model.zip") as archive:
        archive.extractall(tmp_path)
    is_outdated = FORMAT_OF_RELEASE[release] == 1

    def expect_warning():
        return pytest.warns(robid.ModelWarning, match="Refit it") if is_outdated else nullcontext()

    file = tmp_path / stored
    with expect_warning():
        model = (
            robid.Model.load(file) if stored == "model.json" else pickle.loads(file.read_bytes())
        )
    if saved_again:
        model.save(tmp_path / "again.json")
        with expect_warning():
            model = robid.Model.load(tmp_path / "again.json")
    assert ("Refit it" in repr(model)) == is_outdated
    counts, logs = small_screen(1), small_screen(1)
    logs.X = log_normalised(counts.X)
    found = [model.predict(counts), model.predict(logs), model.predict(logs, rescale=False)]
    pinned = pd.read_csv(tmp_path / "predictions.tsv", sep="\t", index_col="cell")
    np.testing.assert_allclose(np.column_stack(found), pinned, rtol=1e-12)
    pinned = read_tsv(tmp_path / "evaluation.tsv")
    assert_same_table(pd.DataFrame(model.evaluate(counts))[list(pinned)], pinned)


@pytest.mark.parametrize("stored", ["model.json", "model.pickle"])
def test_a_model_of_format_2_is_saved_again_with_the_same_json(stored, tmp_path):
    with zipfile.ZipFile(HERE / "9a61ee9" / "model.zip") as archive:
        archive.extractall(tmp_path)
    file = tmp_path / stored
    model = robid.Model.load(file) if stored == "model.json" else pickle.loads(file.read_bytes())
    model.save(tmp_path / "again.json")
    expected = json.loads((tmp_path / "model.json").read_text())
    del expected["normalisation"]["landmarks"]  # no longer written
    expected["normalisation"] |= {"depth": None, "rest_total": None}  # added since
    assert json.dumps(json.loads((tmp_path / "again.json").read_text())) == json.dumps(expected)
