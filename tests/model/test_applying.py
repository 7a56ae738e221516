"""A model gives the same numbers for the same cells in any form, and never a quiet wrong one."""

import json
import subprocess
import sys
from contextlib import suppress
from functools import reduce
from operator import getitem

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import robid
from robid import InputError, Model, ModelWarning
from robid.cli import main
from robid.tables import read_tsv
from tests.screens.files import GENES, log_normalised, save, small_screen
from tests.support import assert_same_table

TRAINING, NEW = small_screen(), small_screen(1)
PREDICTORS = ["RPS3", "ACTB", "MALAT1"]  # the last has no perturbation


@pytest.fixture(scope="module")
def model():
    return robid.fit_model(TRAINING, "RPL5", PREDICTORS)


def bare(x, var=NEW.var):
    return ad.AnnData(x, NEW.obs[[]], var)


def scaled(total, over=slice(None)):
    return np.log1p(NEW.X / NEW.X[:, over].sum(1, keepdims=True) * total)


def with_response(counts):
    cells = NEW.copy()
    cells.X[:, 0] = counts
    return cells


def numbered(cells):
    return bare(cells.X, cells.var.set_axis(map(str, range(cells.n_vars))))


TABLE = pd.DataFrame(NEW.X, NEW.obs_names, GENES)
SHUFFLED = with_response(5 * NEW.X[::-1, 0])

FORMS = {
    "no labels": bare(NEW.X),
    "sparse": bare(sparse.csc_matrix(NEW.X)),
    "logs": bare(log_normalised(NEW.X)),
    "sparse logs of 10,000": bare(sparse.csr_matrix(scaled(1e4))),
    "shuffled": NEW[:, ::-1],
    "symbols": bare(NEW.X, pd.DataFrame(index=[gene.title() for gene in GENES])),
    "ids": bare(NEW.X, pd.DataFrame(index=NEW.var_names + ".7")),
    "a table": TABLE,
    "numbered": numbered(NEW[:, ::-1]),
    "another response": SHUFFLED,
    "logs with another response": bare(log_normalised(SHUFFLED.X)),
    "no response": NEW[:, 1:],
    "an unknown response": with_response(np.nan),
    "a response of fractions": with_response(0.5),
    "a table with such a response": TABLE.assign(RPL5=0.5),
    "logs without the response": bare(scaled(1e4, slice(1, None)))[:, 1:],
    "more genes": bare(np.hstack([NEW.X, NEW.X[:, -1:]]), pd.DataFrame(index=[*GENES, "NEAT1"])),
    "a table with other numbers": TABLE.assign(GFP=900, X=np.linspace(0, 1, len(TABLE)), RPL5="NA"),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_same_cells_get_the_same_predictions(form, model):
    x = scaled(np.median(TRAINING.X.sum(1)), slice(1, None))[:, [1, 2, 6]]
    predictions = model.predict(FORMS[form])
    np.testing.assert_allclose(predictions, model.predictor.predict(x), rtol=1e-5)
    assert list(predictions.index) == list(NEW.obs_names)


@pytest.mark.parametrize("form", [robid.load_screen, lambda cells: bare(log_normalised(cells.X))])
def test_training_on_a_screens_logs_is_training_on_its_counts(form):
    logs = form(NEW)
    logs.obs["gene"] = NEW.obs["gene"]
    from_logs, from_counts = (robid.fit_model(d, "RPL5", PREDICTORS[:2]) for d in (logs, NEW))
    for cells in (NEW, robid.load_screen(NEW), robid.load_screen(SHUFFLED)):
        np.testing.assert_allclose(from_logs.predict(cells), from_counts.predict(NEW), 1e-4)


def test_logs_without_known_totals_are_taken_as_they_are():
    logs = NEW[:, :6].copy()
    logs.X = log_normalised(NEW.X)[:, :6]
    model = robid.fit_model(logs, "RPL5", PREDICTORS[:2])
    np.testing.assert_allclose(model.predict(logs), model.predictor.predict(logs.X[:, 1:3]))
    with pytest.raises(InputError, match=r"raw counts.*totals are unknown"):
        model.predict(NEW)
    assert "could not be scaled without RPL5" in " ".join(str(model).split())


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (bare(scaled(1e4) / np.log(2)), "do not add up to the same total"),
        (pd.concat([TABLE, TABLE.sum().to_frame("all").T]), r"row 466 \(all\) sums up"),
        (pd.concat([TABLE.mean().round().to_frame("Mean").T, TABLE]), r"row 1 \(Mean\)"),
        (bare(scaled(1e4) - scaled(1e4).mean(0)), "z-scored"),
    ],
)
def test_what_cannot_be_matched_is_refused(cells, words, model):
    with pytest.raises(InputError, match=words):
        model.predict(cells)


def test_what_is_doubtful_warns(model):
    with pytest.warns(ModelWarning, match="summed over 3 genes, but over 6"):
        model.predict(NEW[:, [1, 2, 6]])
    with pytest.warns(ModelWarning, match="1 cells have no counts"):
        predictions = model.predict(bare(NEW.X * (np.arange(NEW.n_obs) > 0)[:, None]))
    assert list(predictions.isna()) == [True] + [False] * (NEW.n_obs - 1)


def test_a_row_number_is_no_id(model):
    training = TRAINING.copy()
    training.var_names = list(map(str, range(7)))
    by_number = robid.fit_model(training, "RPL5", PREDICTORS)
    np.testing.assert_allclose(by_number.predict(numbered(NEW[:, ::-1])), model.predict(NEW))
    with pytest.raises(InputError, match="needs RPS3, ACTB, MALAT1"):
        by_number.predict(numbered(bare(NEW.X, NEW.var[[]])))


@pytest.mark.parametrize("heading", ["", "barcode", "CB"])
def test_one_row_is_a_table_and_keeps_its_name(heading, model, tmp_path):
    TABLE[5:6].assign(x=3).rename_axis(heading).to_csv(tmp_path / "one.csv")
    pd.testing.assert_series_equal(
        model.predict(tmp_path / "one.csv"), model.predict(NEW)[5:6], check_index_type=False
    )


@pytest.mark.parametrize("heading", ["", "cell"])
@pytest.mark.parametrize("names", ["001 002 010", "1.1 1.10 2.1", "001 01 1e3"])
def test_names_that_look_like_numbers_stay_as_written(names, heading, model, tmp_path):
    names = [*names.split(), *map(str, range(2000, 1997 + NEW.n_obs))]
    table = TABLE.assign(gene=NEW.obs["gene"]).set_axis(names).rename_axis(heading)
    table.to_csv(tmp_path / "cells.csv")
    assert list(model.predict(tmp_path / "cells.csv").index) == names
    assert list(robid.load_screen(tmp_path / "cells.csv").obs_names) == names


@pytest.mark.parametrize("filled", [np.arange(465) < 60, np.arange(465) % 10 > 0])
def test_a_predictor_that_some_cells_lacked_is_refused(filled, model):
    with pytest.raises(InputError, match=f"ACTB is zero in {filled.sum()} of 465 cells"):
        model.predict(TABLE.assign(ACTB=TABLE["ACTB"].mask(filled, 0)))


@pytest.mark.filterwarnings("error::robid.ModelWarning")
def test_the_zeros_of_a_deep_knock_down_are_not_refused(model):
    counts = np.random.default_rng(0).binomial(TABLE["ACTB"].astype(int), 0.01)
    assert (counts == 0).mean() > 0.5
    assert model.predict(TABLE.assign(ACTB=counts)).notna().all()


@pytest.mark.parametrize("target", ["RPL5", ["TPT1", "RPL5"]])
def test_a_response_filled_with_zeros_is_absent(target):
    model = robid.fit_model(TRAINING, target, PREDICTORS)
    with pytest.warns(ModelWarning, match="RPL5 is zero in every cell"):
        evaluation = model.evaluate(with_response(0), centre=True)
    pd.testing.assert_frame_equal(evaluation, model.evaluate(NEW[:, 1:], centre=True))
    assert evaluation["mse"].isna().all()


def test_a_signature_may_have_a_gene_that_is_never_expressed():
    cells = with_response(0)
    assert robid.fit_model(cells, ["TPT1", "RPL5"], 2).evaluate(cells)["mse"].notna().all()


def test_controls_without_spread_give_no_hits(model):
    cells = with_response(NEW.X[:, 0] * (NEW.obs["gene"] != "non-targeting"))
    assert not model.evaluate(cells, centre=True)["hit"].any()


@pytest.mark.filterwarnings("error::robid.ModelWarning")
def test_a_screens_scale_must_be_confirmed():
    model = robid.fit_model(TRAINING, "RPL5", PREDICTORS[:2])
    screen = robid.load_screen(NEW)
    del screen.obs["size_factor"]
    for rows in (slice(None), slice(1)):
        np.testing.assert_allclose(model.predict(screen[rows]), model.predict(NEW[rows]), 1e-5)
    changed = screen.copy()
    changed.X /= np.log(10)
    del screen.obs["total_counts"]
    for cells in (changed, screen):
        with pytest.raises(InputError, match="Give the original file"):
            model.predict(cells)


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x / x.std(0),
        np.log1p,
        lambda x: x / np.log(10),
        lambda x: 0.98 * x,
        lambda x: x / 100,
    ],
)
def test_a_screen_that_was_scaled_afterwards_is_refused(change):
    screen = robid.load_screen(NEW)
    screen.X = change(screen.X)
    with pytest.raises(InputError, match="scale"):
        robid.fit_model(TRAINING, "RPL5", PREDICTORS[:2]).predict(screen)


def test_a_score_is_a_response_and_the_study_points_here():
    cells = TRAINING.copy()
    cells.obs["stress"] = 2 * log_normalised(cells.X)[:, 2] + 1
    cells.obs["stress"] += np.random.default_rng(0).normal(0, 0.5, cells.n_obs)
    model = robid.fit_model(cells, "stress", 1, exclude=[])
    assert model.predictors == ["ACTB"]
    assert "its own genes may be among the predictors" in " ".join(str(model).split())
    with pytest.raises(InputError, match="fit_model"):
        robid.run_study(cells, panel={"rule": "perturbed", "targets": ["stress"]})
    with pytest.raises(InputError, match="fit_model"):
        robid.run_study(cells, panel={"genes": PREDICTORS, "targets": ["RPL5"]})


def test_a_signature_is_a_score_whose_genes_are_excluded():
    cells = TRAINING.copy()
    cells.obs["score"] = log_normalised(cells.X)[:, [0, 3]].mean(1)
    signature = robid.fit_model(cells, ["RPL5", "TPT1"], 5)
    score = robid.fit_model(cells, "score", 5, exclude=["RPL5", "TPT1"])
    assert set(signature.predictors) == set(GENES) - {"RPL5", "TPT1"}
    assert signature.n_cells == cells.n_obs - 2 * 45
    np.testing.assert_allclose(signature.predict(NEW[:, [1, 2, 4, 5, 6]]), score.predict(NEW))
    pd.testing.assert_frame_equal(signature.evaluate(cells), score.evaluate(cells))


@pytest.mark.parametrize("missing", [np.nan, -(2**31), "NA"])
def test_a_response_may_have_missing_values(missing):
    values = np.random.default_rng(0).integers(0, 99, TRAINING.n_obs).astype(type(missing))
    values[:9] = missing
    cells = TRAINING.copy()
    cells.obs["GFP"] = values
    expected = robid.fit_model(cells[9:], "GFP", PREDICTORS).predictor.centre[-1]
    table = TRAINING.to_df().set_axis(GENES, axis=1).join(cells.obs)
    for data in (cells, table):
        model = robid.fit_model(data, "GFP", PREDICTORS)
        assert (model.n_cells, model.normalisation.n_genes) == (cells.n_obs - 9, 7)
        assert model.predictor.centre[-1] == pytest.approx(expected)


def test_a_saved_model_is_the_same_in_a_new_process(model, tmp_path):
    model.save(tmp_path / "model.json")
    again = Model.load(tmp_path / "model.json")
    assert repr(again) == repr(model)
    pd.testing.assert_frame_equal(again.validation, model.validation)
    assert (again.normalisation, again.scale_check) == (model.normalisation, model.scale_check)
    save(NEW[:, ::-1].copy(), tmp_path / "new.h5ad")
    command = ["predict", "model.json", "new.h5ad", "--output", "out.tsv"]
    subprocess.run([sys.executable, "-m", "robid", *command], cwd=tmp_path, check=True)
    np.testing.assert_allclose(read_tsv(tmp_path / "out.tsv").prediction, model.predict(NEW), 1e-9)


def places(value, path=()):
    """The path of every field, and of the first item of every list."""
    items = value.items() if isinstance(value, dict) else ()
    for key, item in enumerate(value[:1]) if isinstance(value, list) else items:
        yield (*path, key)
        yield from places(item, (*path, key))


def test_no_edit_of_a_saved_model_gives_a_traceback(model, tmp_path):
    path = tmp_path / "model.json"
    model.save(path)
    text = path.read_text()
    loaded = set()
    for *parents, key in places(json.loads(text)):
        for edit in (None, "text", -1, 0, [], float("nan"), "removed"):
            stored = json.loads(text)
            parent = reduce(getitem, parents, stored)
            parent[key] = edit
            if edit == "removed":
                del parent[key]
            path.write_text(json.dumps(stored))
            with suppress(InputError):
                again = Model.load(path)
                assert np.isfinite(again.predictor.predict(np.ones((1, 3)))).all()
                loaded.add((key, str(edit)))
    for key in ("target_sum", "excluded", "genes", "df", "spread", "hits", "bound_level", "frame"):
        assert {edit for name, edit in loaded if name == key} == set(), key


def test_evaluate_in_the_shell_writes_the_evaluation(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model.save("model.json")
    save(NEW.copy(), "new.h5ad")
    command = ["evaluate", "model.json", "new.h5ad", "--centre", "--output"]
    assert [main([*command, name]) for name in ("out.tsv", "out.tsv", "new.h5ad")] == [0, 0, 1]
    evaluation = model.evaluate(NEW, centre=True)
    assert repr(evaluation) in capsys.readouterr().out
    assert_same_table(read_tsv("out.tsv"), pd.DataFrame(evaluation))


def test_the_shell_is_told_how_to_declare_counts(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model.save("model.json")
    save(bare(NEW.X + 0.5), "new.h5ad")
    command = ["predict", "model.json", "new.h5ad", "--output", "out.tsv"]
    assert main(command) == 1
    assert "`--values counts`" in capsys.readouterr().err
    assert main([*command, "--values", "counts"]) == 0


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
