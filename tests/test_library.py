"""The study from Python."""

import os
import subprocess
import sys
from unittest.mock import patch

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import sparse

import robid
from robid import in_memory
from robid.errors import InputError
from robid.parallel import FORKS
from tests.screens.files import GENES, IDS, processed, save, small_screen
from tests.support import assert_same_table

RAW = small_screen()
QUICK = {
    "methods": ["ols", "rob_id"],
    "repeats": 2,
    "coverage": None,
    "sensitivity": None,
    "planted": None,
}


@pytest.fixture(scope="module")
def results():
    return robid.run_study(RAW, panel="perturbed", **QUICK)


def stored_as(layout):
    return ad.AnnData(layout(RAW.X), RAW.obs.copy(), RAW.var.copy())


FORMS = {
    "dense": lambda _: RAW.copy(),
    "csr": lambda _: stored_as(sparse.csr_matrix),
    "csc": lambda _: stored_as(sparse.csc_array),
    "view": lambda _: ad.concat([RAW, RAW[:9]], merge="same", index_unique="-")[: RAW.n_obs],
    "backed": lambda path: ad.read_h5ad(save(RAW.copy(), path), backed="r"),
    "backed csc": lambda path: ad.read_h5ad(save(stored_as(sparse.csc_matrix), path), backed="r"),
    "backed view": lambda path: ad.read_h5ad(save(stored_as(sparse.csr_matrix), path), "r")[:],
    "path": lambda path: str(save(RAW.copy(), path)),
    "frame": lambda _: RAW.to_df().set_axis(GENES, axis=1).assign(gene=RAW.obs["gene"]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_screen_and_is_left_as_it_was(form, tmp_path, monkeypatch):
    expected = processed(save(RAW.copy(), tmp_path / "expected.h5ad"), tmp_path)
    data = FORMS[form](tmp_path / "data.h5ad")
    files, before = sorted(tmp_path.rglob("*")), repr(data)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))
    screen = robid.load_screen(data, label="gene")
    np.testing.assert_allclose(screen.X, expected.X, atol=1e-6)
    assert list(screen.obs["perturbation"]) == list(expected.obs["perturbation"])
    assert list(screen.var["symbol"]) == GENES[:-1]
    assert (sorted(tmp_path.rglob("*")), repr(data)) == (files, before)
    if isinstance(data, ad.AnnData):
        np.testing.assert_array_equal(data.to_memory().to_df(), RAW.X)


def test_a_loaded_screen_gives_the_same_study_and_can_be_saved(results, tmp_path):
    screen = ad.read_h5ad(save(robid.load_screen(RAW), tmp_path / "screen.h5ad"))
    again = robid.run_study(screen, panel="perturbed", **QUICK)
    assert again.files == results.files
    with pytest.raises(InputError, match=r"needs MALAT1\. Pass the original data"):
        robid.run_study(screen, panel=GENES, **QUICK)
    fewer = robid.run_study(screen[screen.obs["perturbation"] != "PKM"], panel="perturbed", **QUICK)
    assert set(fewer.tasks.symbol) == set(results.tasks.symbol) - {"PKM"}


@pytest.mark.slow
def test_no_byte_depends_on_the_cores_or_on_sparing_memory(monkeypatch):
    side = {"coverage": {"perturbations": [2], "repeats": 2}, "sensitivity": {"adjust": None}}
    settings = {"panel": "perturbed", "repeats": 2, **side}
    monkeypatch.setattr(in_memory, "SMALL_STUDY", 0)
    alone = robid.run_study(RAW, cores=1, **settings)
    with patch("os.fork", side_effect=os.fork) as fork:
        assert robid.run_study(RAW, cores=3, **settings).files == alone.files
    assert fork.called == FORKS
    monkeypatch.setattr("robid.study.cells.CACHED_VALUES", 1)  # as for a large panel
    monkeypatch.setattr("robid.pipeline.LARGE_ROWS", 1)
    assert robid.run_study(RAW, cores=3, **settings).files == alone.files


def test_a_panel_may_be_a_list_and_may_need_the_source():
    tasks = robid.run_study(RAW, panel=pd.Index(GENES[2:]), **QUICK).tasks
    assert list(tasks.symbol) == GENES[2:]


def test_symbols_stand_beside_ids():
    by_id = RAW.copy()
    by_id.obs["gene"] = by_id.obs["gene"].cat.rename_categories(dict(zip(GENES, IDS, strict=True)))
    found, symbol = (
        robid.run_study(by_id, panel="perturbed", **QUICK),
        dict(zip(IDS, GENES, strict=True)),
    )
    pairs = {
        "target": "symbol",
        "trained_on": "trained_on_symbol",
        "perturbation": "perturbation_symbol",
    }
    checked = 0
    for table in map(found.table, set(found.tables) - {"labels"}):
        for ids in set(pairs) & set(table):
            assert list(table[pairs[ids]]) == [symbol.get(name, name) for name in table[ids]]
            checked += 1
    assert checked >= 12


def test_results_are_written_read_drawn_and_shown(results, tmp_path):
    results.write(tmp_path, dpi=30, pdf=False)
    again = robid.Results.read(tmp_path)
    assert (again.tables, again.about) == (results.tables, results.about)
    assert_same_table(again.rankings, results.rankings)
    assert isinstance(again.figure("curves"), Figure)
    assert "Rob-ID" in repr(again)
    assert "claims" in dir(again)
    changed = again.rankings
    changed["mse"] = 0
    assert again.rankings.mse.any()
    with pytest.raises(InputError, match=r"Choose from: .*curves"):
        again.figure("curve")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"repeat": 3}, "Did you mean `repeats`"),
        ({"label": "none"}, "There is no column 'none'"),
        ({"restore_zeros": True}, "only for the two files"),
        ({"min_cells": 0}, "min_cells"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        robid.run_study(RAW, **arguments)


@pytest.mark.slow
@pytest.mark.parametrize("cores", [1, None])
def test_cores_as_the_refusal_allows_them(cores, results):
    with pytest.raises(InputError, match="cores must be a whole number from 1, or None"):
        robid.run_study(RAW, cores=0)
    assert robid.run_study(RAW, cores=cores, panel="perturbed", **QUICK).files == results.files


@pytest.mark.parametrize(
    ("statement", "absent"),
    [
        ("import robid; robid.run_study, robid.load_screen", "snakemake"),
        ("import robid.wiring.rules as r; r.Plan.from_config({}, r.Invocation(r.Path()))", "numpy"),
    ],
)
def test_what_is_not_imported(statement, absent, tmp_path):
    code = f"import sys; {statement}; assert {absent!r} not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=tmp_path)
