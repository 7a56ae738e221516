"""Whoever does what `Model.save` or `Model.load` advises gets the same model back."""

import json
import pickle
import re
import zipfile

import joblib
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import robid
from robid import Model
from robid.cli import main
from tests.advice import complain
from tests.model.test_hits import simulate_pathway
from tests.model.test_honesty import words
from tests.screens.files import save, small_screen
from tests.support import ROOT

pytestmark = pytest.mark.usefixtures("quick_fits")
CELLS = small_screen()


def fit(**arguments):
    return robid.fit_model(CELLS, "RPL5", ["ACTB"], **arguments)


@pytest.fixture(scope="module")
def model():
    return fit()


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_same(found, model):
    pd.testing.assert_series_equal(found.predict(CELLS), model.predict(CELLS))


def test_a_model_with_a_base_is_pickled_or_fitted_without(model):
    own = fit(base=Ridge())
    message = complain(own.save, "model.json")
    assert "without `base`, or keep it with `pickle` or `joblib.dump`" in message
    assert_same(pickle.loads(pickle.dumps(own)), own)
    joblib.dump(own, "model.joblib")
    assert_same(joblib.load("model.joblib"), own)
    model.save("model.json")
    assert_same(Model.load("model.json"), model)


def test_the_ending_that_is_asked_for(model):
    [ending] = re.findall(r"ends in (\.\w+)", complain(model.save, "model.pickle"))
    model.save(f"model{ending}")
    assert_same(Model.load(f"model{ending}"), model)


def test_a_file_that_save_or_fit_wrote_in_place_of_another(model, tmp_path):
    (tmp_path / "cut.json").write_text('{"format": "robid model"')
    advice = "Give a file that `Model.save` or `robid fit` wrote"
    assert f"does not exist. {advice}" in complain(Model.load, "absent.json")
    assert f"is not a complete robid model. {advice}" in complain(Model.load, "cut.json")
    model.save("saved.json")
    save(CELLS.copy(), "cells.h5ad")
    main(["fit", "cells.h5ad", "--target=RPL5", "--predictors=ACTB", "--output=fitted.json"])
    for name in ("saved.json", "fitted.json"):
        assert_same(Model.load(name), model)


def write_edited_copy(model, folder, **edits):
    """Save the model as original.json, and return the path of a copy that has these edits."""
    model.save(folder / "original.json")
    saved = json.loads((folder / "original.json").read_text())
    (folder / "copy.json").write_text(json.dumps(saved | edits))
    return folder / "copy.json"


@pytest.mark.parametrize(
    "edits",
    [
        {"n_cells": -1},
        {"trained_on": []},
        {"more": 1},
        {"format_version": None},
        {"format_version": 0},
    ],
    ids=str,
)
def test_a_damaged_file_is_copied_again_or_saved_under_a_new_name(edits, model, tmp_path):
    copy = write_edited_copy(model, tmp_path, **edits)
    assert re.search("is damaged .* Copy it again, or .* a new name", complain(Model.load, copy))
    model.save("new.json")
    copy.write_bytes((tmp_path / "original.json").read_bytes())
    for name in (copy, "new.json"):
        assert_same(Model.load(name), model)


def test_a_later_format_is_read_by_a_release_that_knows_it(model, tmp_path, monkeypatch):
    copy = write_edited_copy(model, tmp_path, format_version=3)
    assert "Upgrade robid" in complain(Model.load, copy)
    monkeypatch.setattr("robid.model.storage.MODEL_FORMAT_VERSION", 3)  # stands in for the upgrade
    assert_same(Model.load(copy), model)


def test_refitting_a_model_of_the_first_format():
    with zipfile.ZipFile(ROOT / "tests/released/a70a46c/model.zip") as archive:
        archive.extract("model.json")
    with pytest.warns(robid.ModelWarning, match="Refit it"):
        old = Model.load("model.json")
    assert "no intervals. Refit the model" in words(old)
    robid.fit_model(CELLS, old.target, old.predictors).save("new.json")
    new = Model.load("new.json")
    assert "Refit" not in words(new)
    assert new.effects.notna().all(axis=None)


@pytest.mark.slow
def test_refitting_a_model_that_lacks_the_error_for_another_pathway(tmp_path):
    model = robid.fit_model(simulate_pathway(), "Y", ["G21"])
    hits = model.hits.drop(columns="mse_without_hits").to_dict("list")  # as release 0.4 wrote them
    old = Model.load(write_edited_copy(model, tmp_path, hits=hits))
    assert "Refit the model to learn its error for a hit in another pathway" in words(old)
    new = robid.fit_model(simulate_pathway(), old.target, old.predictors)
    assert "Fitted without any hit, its error" in words(new)
