"""The streamed recipe against CausalBench and against the same recipe in memory."""

import shutil

import anndata as ad
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from robid.errors import InputError
from robid.screens import scan
from robid.screens.published import read_strong_perturbations
from robid.screens.read import matrix, obs
from robid.screens.screen import Screen
from robid.screens.screen_tables import screen_tables
from robid.screens.source import open_source
from robid.settings.dataset import ReadOptions
from tests.screens.files import GENES, IDS, log_normalised, processed, save, small_screen
from tests.support import DATA, needs_data

LAYOUTS = ["dense", "chunked", "csr", "csc", "old csr", "old csc"]


@pytest.fixture(autouse=True)
def many_blocks(monkeypatch):
    for module in (matrix, scan):
        monkeypatch.setattr(module, "BLOCK_VALUES", 700)
    monkeypatch.setattr(matrix, "BAND_VALUES", 1500)
    monkeypatch.setattr(obs, "FIRST_ROWS", 100)


def with_layout(source, layout, tmp_path):
    """A copy in which only X is stored another way."""
    path = shutil.copyfile(source, tmp_path / "copy.h5ad")
    with h5py.File(path, "r+") as file:
        x = file["X"][:]
        del file["X"]
        if layout in ("dense", "chunked"):
            options = {"chunks": (130, 3), "compression": "gzip"} if layout == "chunked" else {}
            file.create_dataset("X", data=x, **options)
            return path
        name = layout[-3:]
        stored = getattr(sparse, f"{name}_matrix")(x)
        for part in ("data", "indices", "indptr"):
            file[f"X/{part}"] = getattr(stored, part)
        old = {"h5sparse_format": name, "h5sparse_shape": x.shape}
        new = {"encoding-type": f"{name}_matrix", "encoding-version": "0.1.0", "shape": x.shape}
        file["X"].attrs.update(old if layout.startswith("old") else new)
    return path


@pytest.fixture(scope="module")
def k562_strong():
    return read_strong_perturbations(DATA / "replogle_table_s2.xlsx", "TabB_K562_day6_summary_stat")


@needs_data
@pytest.mark.parametrize("name", ["k562_layout", "scperturb_layout"])
@pytest.mark.parametrize("layout", ["as it is", "csr", "csc"])
@pytest.mark.parametrize("recipe", ["filtered", "unfiltered"])
def test_equals_causalbench(name, layout, recipe, k562_strong, tmp_path, monkeypatch):
    monkeypatch.setattr(matrix, "BLOCK_VALUES", 40_000)
    monkeypatch.setattr(matrix, "BAND_VALUES", 100_000)
    path = DATA / f"{name}.h5ad"
    path = path if layout == "as it is" else with_layout(path, layout, tmp_path)
    filters = {"strong": k562_strong, "knockdown_percentile": 10} if recipe == "filtered" else {}
    screen, expected = (
        processed(path, tmp_path, min_cells=101, **filters),
        np.load(DATA / f"k562_layout_{recipe}.npz"),
    )
    assert sorted(screen.obs_names) == sorted(expected["cell_barcode"])
    assert list(screen.var_names) == list(expected["var_names"])
    values = screen[expected["cell_barcode"]].X
    np.testing.assert_allclose(values, expected["expression_matrix"], rtol=0, atol=1e-5)
    if recipe == "unfiltered":
        assert screen.obs["perturbation"][screen.obs["gene_id"] == "nan"].nunique() == 2


@needs_data
def test_table_s2_gives_the_published_numbers_of_strong_perturbations(k562_strong):
    rpe1 = read_strong_perturbations(DATA / "replogle_table_s2.xlsx", "TabC_RPE1_summary_statistic")
    assert (len(k562_strong), len(rpe1)) == (1092, 1543)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_equals_the_recipe_in_memory(layout, tmp_path):
    raw = small_screen()
    labels = raw.obs["gene"].to_numpy()
    raw.X[np.flatnonzero(labels == "non-targeting")[0]] = 0
    strong = frozenset([*GENES[1:], "HIDDEN"])
    keep = np.isin(labels, [*strong, "non-targeting"]) & raw.X.any(1)
    for column, gene in enumerate(GENES):
        limit = np.percentile(raw.X[labels == "non-targeting", column], 10)
        keep &= (labels != gene) | (raw.X[:, column] <= limit)
    own = np.array([(labels[keep] == gene).sum() for gene in GENES])
    columns = own >= np.sort(own)[-3]
    assert 0 < columns.sum() < (own > 0).sum()

    path = with_layout(save(raw, tmp_path / "raw.h5ad"), layout, tmp_path)
    screen = processed(
        path, tmp_path, strong, knockdown_percentile=10, min_cells=int(own[columns].min())
    )
    assert list(screen.obs_names) == list(raw.obs_names[keep])
    assert list(screen.var["symbol"]) == list(raw.var["gene_name"][columns])
    expected = log_normalised(raw.X[keep])
    np.testing.assert_allclose(screen.X, expected[:, columns], atol=1e-6)
    np.testing.assert_array_equal(screen.obs["total_counts"], raw.X[keep].sum(1))
    np.testing.assert_array_equal(screen.obs["batch"], raw.obs["batch"][keep])
    with (
        Screen.open(tmp_path / "screen.h5ad") as stored,
        open_source(path, ReadOptions()) as source,
    ):
        fetched = stored.read_source_values(IDS[::-1], source)
    np.testing.assert_allclose(fetched, expected[:, ::-1], atol=1e-6)


@pytest.mark.parametrize(("among", "found"), [([*GENES, "OTHER"], 0), (GENES[2:], 2)])
def test_always_active_genes_outside_the_known_ones_are_counted(among, found, tmp_path):
    processed(save(small_screen(), tmp_path / "raw.h5ad"), tmp_path)
    with Screen.open(tmp_path / "screen.h5ad") as screen:
        known = screen_tables(screen, {"always_active_among": among})["known_figures"]
    row = known.set_index("figure").loc["unexpected_always_active"]
    assert (row.found, row.outcome) == (found, "differs" if found else "agrees")


def test_steps_and_known_figures_are_tabulated(tmp_path, caplog):
    processed(save(small_screen(), tmp_path / "raw.h5ad"), tmp_path, frozenset(GENES))
    with Screen.open(tmp_path / "screen.h5ad") as screen:
        tables = screen_tables(screen, {"cells": 420, "genes": 622})
    steps, known = (
        tables["preprocessing"].set_index("step"),
        tables["known_figures"].set_index("figure"),
    )
    assert steps.loc["strong perturbation"].to_dict() == {
        "cells": 420,
        "perturbations": 6,
        "cells_removed": 45,
        "perturbations_removed": 1,
    }
    assert list(known["outcome"][["cells", "genes", "controls"]]) == [
        "agrees",
        "differs",
        "unknown",
    ]
    assert "genes: 6, which differs (the known value is 622)" in caplog.text


def test_every_kind_of_obs_column_survives(tmp_path):
    raw = small_screen()
    raw.obs["guide"] = [f"é{i}" for i in range(raw.n_obs)]
    raw.obs["passed"] = raw.obs["batch"] > 1
    raw.obs["lane"] = pd.array([None, *range(raw.n_obs - 1)], dtype="Int64")
    raw.obs["total_counts"] = -1.0
    screen = processed(save(raw, tmp_path / "raw.h5ad"), tmp_path)
    for name in ("guide", "passed", "lane", "gene"):
        assert screen.obs[name].astype(str).tolist() == raw.obs[name].astype(str).tolist()
    assert (screen.obs["source_total_counts"] == -1).all()


def test_a_later_format_version_is_refused(tmp_path):
    processed(save(small_screen(), tmp_path / "raw.h5ad"), tmp_path)
    screen = ad.read_h5ad(tmp_path / "screen.h5ad")
    assert screen.uns["robid"]["format_version"] == 1
    screen.uns["robid"]["format_version"] = 99
    later = save(screen, tmp_path / "later.h5ad")
    with pytest.raises(InputError, match="format version 99"), Screen.open(later):
        pass
