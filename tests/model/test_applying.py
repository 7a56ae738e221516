"""A model gives the same numbers for the same cells in any form, and never a quiet wrong one."""

import json
import subprocess
import sys

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge

import robid
from robid import InputError, Model, ModelWarning
from robid.cli import main
from robid.tables import read_tsv
from tests.screens.files import GENES, log_normalised, save, small_screen

TRAINING, NEW = small_screen(), small_screen(1)
PREDICTORS = ["RPS3", "ACTB", "MALAT1"]  # the last has no perturbation


@pytest.fixture(scope="module")
def model():
    return robid.fit_model(TRAINING, "RPL5", PREDICTORS)


def bare(x, var=NEW.var):
    return ad.AnnData(x, NEW.obs[[]], var)


def scaled(total):
    return np.log1p(NEW.X / NEW.X.sum(1, keepdims=True) * total)


FORMS = {
    "no labels": bare(NEW.X),
    "sparse": bare(sparse.csc_matrix(NEW.X)),
    "logs": bare(log_normalised(NEW.X)),
    "sparse logs of 10,000": bare(sparse.csr_matrix(scaled(1e4))),
    "shuffled": NEW[:, ::-1],
    "symbols": bare(NEW.X, pd.DataFrame(index=[gene.title() for gene in GENES])),
    "ids": bare(NEW.X, pd.DataFrame(index=NEW.var_names + ".7")),
    "a table": pd.DataFrame(NEW.X, NEW.obs_names, GENES),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_same_cells_get_the_same_predictions(form, model):
    x = scaled(np.median(TRAINING.X.sum(1)))[:, [1, 2, 6]]
    predictions = model.predict(FORMS[form])
    np.testing.assert_allclose(predictions, model.predictor.predict(x), rtol=1e-5)
    assert list(predictions.index) == list(NEW.obs_names)


@pytest.mark.parametrize("form", [robid.load_screen, lambda cells: bare(log_normalised(cells.X))])
def test_training_on_a_screens_logs_is_training_on_its_counts(form):
    logs = form(NEW)
    logs.obs["gene"] = NEW.obs["gene"]
    from_logs, from_counts = (robid.fit_model(d, "RPL5", PREDICTORS[:2]) for d in (logs, NEW))
    for cells in (TRAINING, robid.load_screen(TRAINING)):
        np.testing.assert_allclose(from_logs.predict(cells), from_counts.predict(TRAINING), 1e-4)


def test_logs_without_known_totals_are_taken_as_they_are():
    logs = NEW[:, :6].copy()
    logs.X = log_normalised(NEW.X)[:, :6]
    model = robid.fit_model(logs, "RPL5", PREDICTORS[:2])
    np.testing.assert_allclose(model.predict(logs), model.predictor.predict(logs.X[:, 1:3]))
    with pytest.raises(InputError, match=r"raw counts.*totals are unknown"):
        model.predict(NEW)


def with_more_genes(level):
    more = np.random.default_rng(0).poisson(level, (NEW.n_obs, 1))
    return bare(np.hstack([NEW.X, more]), pd.DataFrame(index=[*GENES, "NEAT1"]))


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (NEW[:, [0, 1, 6]], "lacks ACTB"),
        (bare(scaled(1e4) / np.log(2)), "do not add up to one total"),
        (with_more_genes(5000), "totals are over 8 genes, and were over 7"),
        (bare(np.where(np.eye(*NEW.shape, 3), np.nan, NEW.X)), "Cell 1 has a NaN"),
        (bare(scaled(1e4) - scaled(1e4).mean(0)), "z-scored"),
    ],
)
def test_what_cannot_be_matched_is_refused(cells, words, model):
    with pytest.raises(InputError, match=words):
        model.predict(cells)


def test_what_is_doubtful_warns(model):
    with pytest.warns(ModelWarning, match="totals are over 8 genes"):
        model.predict(with_more_genes(500))
    with pytest.warns(ModelWarning, match="1 cells have no counts"):
        predictions = model.predict(bare(NEW.X * (np.arange(NEW.n_obs) > 0)[:, None]))
    assert list(predictions.isna()) == [True] + [False] * (NEW.n_obs - 1)


def test_logs_of_a_few_genes_need_the_users_word(model):
    few = bare(scaled(model.normalisation.target_sum))[:, [1, 2, 6]]
    with pytest.raises(InputError, match="rescale=False"):
        model.predict(few)
    np.testing.assert_allclose(model.predict(few, rescale=False), model.predict(NEW), rtol=1e-5)


def test_a_score_is_a_response_and_the_study_points_here():
    cells = TRAINING.copy()
    cells.obs["stress"] = 2 * log_normalised(cells.X)[:, 2] + 1
    cells.obs.iloc[:9, -1] = np.nan
    model = robid.fit_model(cells, "stress", 1)
    assert (model.predictors, model.n_cells) == (["ACTB"], cells.n_obs - 9)
    np.testing.assert_allclose(model.predict(TRAINING)[9:], cells.obs["stress"][9:], rtol=1e-5)
    assert model.evaluate(cells).mse.max() < 1e-8
    with pytest.raises(InputError, match="fit_model"):
        robid.run_study(cells, panel={"rule": "perturbed", "targets": ["stress"]})
    with pytest.raises(InputError, match="fit_model"):
        robid.run_study(cells, panel={"genes": PREDICTORS, "targets": ["RPL5"]})


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"target": "RPL55"}, "close matches: RPL5"),
        ({"predictors": ["RPL5", "ACTB"]}, "RPL5 is the target"),
        ({"predictors": 7}, "Only 6 other genes"),
        ({"predictors": 0}, "from 1 to 30"),
        ({"predictors": "ACTB"}, "a list"),
        ({"base": Ridge}, "regressor"),
        ({"lable": "gene"}, "label"),
    ],
)
def test_slips(arguments, words):
    with pytest.raises(InputError, match=words):
        robid.fit_model(TRAINING, **{"target": "RPL5", "predictors": 2} | arguments)


def test_a_saved_model_is_the_same_in_a_new_process(model, tmp_path):
    model.save(tmp_path / "model.json")
    again = Model.load(tmp_path / "model.json")
    assert repr(again) == repr(model)
    pd.testing.assert_frame_equal(again.validation, model.validation)
    save(NEW[:, ::-1].copy(), tmp_path / "new.h5ad")
    command = ["predict", "model.json", "new.h5ad", "--output", "out.tsv"]
    subprocess.run([sys.executable, "-m", "robid", *command], cwd=tmp_path, check=True)
    np.testing.assert_allclose(read_tsv(tmp_path / "out.tsv").prediction, model.predict(NEW), 1e-9)


def test_what_cannot_be_saved_or_loaded(model, tmp_path):
    path = tmp_path / "model.json"
    with pytest.raises(InputError, match="pickle"):
        robid.fit_model(TRAINING, "RPL5", 2, base=Ridge()).save(path)
    model.save(path)
    stored = json.loads(path.read_text())
    damaged = {
        "Upgrade robid": json.dumps(stored | {"format_version": 2}),
        "damaged": json.dumps(stored | {"genes": stored["genes"][1:]}),
        "no whole robid model": json.dumps(stored)[:-9],
    }
    for words, text in damaged.items():
        path.write_text(text)
        with pytest.raises(InputError, match=words):
            Model.load(path)


def test_the_commands_replace_only_their_own_files(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    save(TRAINING.copy(), tmp_path / "cells.h5ad")
    (tmp_path / "mine").write_text("{}")
    fit = [
        "fit",
        "cells.h5ad",
        "--target",
        "RPL5",
        "--predictors",
        ",".join(PREDICTORS),
        "--output",
    ]
    predict = ["predict", "model.json", "cells.h5ad", "--output"]
    for command, own in ((fit, "model.json"), (predict, "out.tsv")):
        assert [main([*command, name]) for name in (own, own, "mine", "cells.h5ad")] == [0, 0, 1, 1]
    assert repr(model) in capsys.readouterr().out
    assert (tmp_path / "mine").read_text() == "{}"
