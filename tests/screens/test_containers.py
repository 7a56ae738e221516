"""The formats that other tools write give the same screen, or the true cause."""

import gzip
import subprocess
import sys

import anndata as ad
import h5py
import hdf5plugin
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from anndata.io import write_elem
from scipy import sparse

from robid.errors import InputError
from robid.screens.read.cell_table import flatten_table, split_table
from robid.screens.source import open_source
from robid.settings.dataset import ReadOptions
from tests.screens.files import GENES, log_normalised, processed, save, small_screen, small_table

RAW, TABLE = small_screen(), small_table()
LABELS = RAW.obs["gene"].astype(str).replace("non-targeting", "control").tolist()


def assert_clean(path, tmp_path, **settings):
    screen = processed(path, tmp_path, **settings)
    assert screen.obs["perturbation"].tolist() == LABELS
    np.testing.assert_allclose(screen.X[:, :6], log_normalised(RAW.X)[:, :6], atol=1e-3)
    return screen


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
@pytest.mark.filterwarnings("ignore:.*[Zz]arr")
def test_zarr(layout, tmp_path):
    cells = RAW.copy()
    cells.layers["counts"], cells.X = layout(RAW.X), log_normalised(RAW.X)
    with ad.settings.override(allow_write_nullable_strings=True):
        cells.write_zarr(tmp_path / "cells")
    assert_clean(tmp_path / "cells", tmp_path)


@pytest.mark.parametrize("place", ["obs", "mod/crispr/obs"])
def test_mudata_takes_labels_from_anywhere_by_cell_name(place, tmp_path):
    bare = RAW.obs[[]]
    with (
        h5py.File(tmp_path / "in.h5mu", "w", userblock_size=512) as file,
        ad.settings.override(allow_write_nullable_strings=True),
    ):
        write_elem(file, "obs", bare)
        modalities = file.create_group("mod")
        write_elem(modalities, "GEX", ad.AnnData(RAW.X, bare, RAW.var))
        write_elem(modalities, "crispr", ad.AnnData(np.ones((len(bare), 20)), bare))
        write_elem(file[place].parent, "obs", RAW.obs.iloc[::-1])
    assert_clean(tmp_path / "in.h5mu", tmp_path)
    assert_clean(tmp_path / "in.h5mu", tmp_path, matrix="mod/GEX")
    with pytest.raises(InputError, match="mod/GEX, mod/crispr"):
        processed(tmp_path / "in.h5mu", tmp_path, matrix="mod/rna")


@pytest.mark.parametrize("first", [0, 1])
def test_seuratdisk(first, tmp_path):
    labels = RAW.obs["gene"].cat
    with h5py.File(tmp_path / "in.h5ad", "w") as file:
        file["X"], file["raw/X"] = log_normalised(RAW.X)[:, :4], RAW.X
        for name, index in (("obs", RAW.obs_names), ("var", GENES[:4]), ("raw/var", GENES)):
            file[f"{name}/_index"] = np.array(index, "S")
        file["obs/target"] = labels.codes.to_numpy(np.int32) + first
        file["obs/__categories/target"] = np.array(labels.categories, "S")
        file["obs/phase"] = np.resize(np.int32([0, -(2**31)]), len(LABELS))
        file["obs/__categories/phase"] = np.array(["G1"], "S")
    screen = assert_clean(tmp_path / "in.h5ad", tmp_path)
    assert screen.obs["target"].tolist() == RAW.obs["gene"].tolist()
    assert screen.obs["phase"].isna().sum() == len(LABELS) // 2


@pytest.mark.parametrize(
    "storage", [hdf5plugin.Zstd(), hdf5plugin.Blosc(), {"dtype": ">f4"}, {"dtype": "f2"}]
)
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_compressed_and_unusual_numbers(storage, layout, tmp_path):
    path = save(ad.AnnData(layout(RAW.X), RAW.obs, RAW.var), tmp_path / "in.h5ad")
    with h5py.File(path, "r+") as file:
        name = "X" if layout is np.asarray else "X/data"
        values = file.pop(name)[:]
        file.create_dataset(name, data=values, **storage)
    assert_clean(path, tmp_path)


def test_a_fresh_process_loads_the_plugins(tmp_path):
    path = save(RAW, tmp_path / "in.h5ad")
    with h5py.File(path, "r+") as file:
        file.create_dataset("X", data=file.pop("X")[:], **hdf5plugin.Zstd())
    subprocess.run([sys.executable, "-m", "robid", "inspect", path], check=True)


@pytest.mark.parametrize("name", ["in.tsv.gz", "in.CSV.bz2", "in.txt.xz"])
def test_packed_tables(name, tmp_path):
    TABLE.to_csv(tmp_path / name, sep="\t")
    assert_clean(tmp_path / name, tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-50])
    with pytest.raises(InputError, match="truncated"):
        processed(tmp_path / name, tmp_path)


LISTS = [[f"lane{i % 3}", "x"] for i in range(len(TABLE))]
FRAMES = {
    "arrow": TABLE.assign(lane=[None, *range(464)]).convert_dtypes(dtype_backend="pyarrow"),
    "nullable": TABLE.convert_dtypes(),
    "lists": TABLE.assign(tags=LISTS, embedding=list(RAW.X), extra=[{"a": 1}] * len(TABLE)),
    "arrow lists": TABLE.assign(tags=pd.array(LISTS, pd.ArrowDtype(pa.list_(pa.string())))),
    "labels as lists": TABLE.assign(perturbation=[[label] for label in TABLE["perturbation"]]),
    "index as column": TABLE.assign(cell=RAW.obs_names).set_index("cell", drop=False),
    "labels as index": TABLE.set_index("perturbation", drop=False),
    "two levels": TABLE.assign(cell=RAW.obs_names).set_index(["cell", "perturbation"]),
}


@pytest.mark.parametrize("form", FRAMES)
def test_frames_and_parquet(form, tmp_path):
    frame = FRAMES[form]
    before = frame.copy()
    frame.to_parquet(tmp_path / "in.parquet")
    assert_clean(tmp_path / "in.parquet", tmp_path)
    assert_clean(frame, tmp_path)
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize("heading", ["MT.CO1", "MT_CO1", "MT CO1"])
def test_a_tidied_heading_keeps_its_gene(heading, tmp_path):
    table = TABLE.rename(columns={"PKM": heading}).replace("PKM", "MT-CO1").assign(doublets=0.5)
    genes = processed(table, tmp_path).var
    assert list(genes["symbol"]) == [gene.replace("PKM", "MT-CO1") for gene in GENES]
    assert genes["perturbed"].sum() == 6


def test_a_gene_may_head_two_columns(tmp_path):
    pd.concat([TABLE[["RPS3"]] * 0, TABLE], axis=1).to_csv(tmp_path / "in.csv")
    with open_source(tmp_path / "in.csv", ReadOptions()) as source:
        assert source.genes.find("RPS3") == [2]


@pytest.mark.parametrize("style", ["sg{}_2", "{}g1", "lib.{}-3", "{}|{}"])
def test_guides_tell_the_gene_columns_of_a_mouse_table(style):
    names = ["Rpl5", "Nkx2.1", "Actb", "X4930402H24Rik", "H2.K1", "mt.Co1", "AW112010"]
    targets = dict(zip(GENES, ["Rpl5", "Nkx2-1", "Actb"], strict=False))
    guides = [style.replace("{}", targets.get(g, "NTC")) for g in TABLE["perturbation"]]
    table = TABLE[GENES].set_axis(names, axis=1).assign(guide=guides, BMI=21.5, doublets=0.1)
    assert list(split_table(flatten_table(table), ReadOptions()).var("X").index) == names


@pytest.mark.parametrize("form", ["labels last", "no labels", "numbered", "labels as header"])
def test_a_transposed_table_is_named(form, tmp_path):
    cells = TABLE.set_axis(RAW.obs_names)
    forms = {"no labels": cells[GENES], "numbered": TABLE, "labels last": cells}
    forms.get(form, TABLE.set_index("perturbation")).T.to_csv(tmp_path / "in.csv")
    with pytest.raises(InputError, match=r"genes in rows.*[Tt]ranspose"):
        processed(tmp_path / "in.csv", tmp_path)


def test_folders_and_files_of_other_tools_are_named(tmp_path):
    (tmp_path / "run/outs/raw").mkdir(parents=True)
    for name in ("matrix.mtx.gz", "features.tsv.gz"):
        (tmp_path / "run/outs/raw" / name).write_bytes(gzip.compress(b"ENSG1\tRPL5\tGene\n"))
    for name, parts in {
        "10x.h5": "matrix/barcodes matrix/indptr",
        "s": "assays cell.names",
    }.items():
        with h5py.File(tmp_path / name, "w") as file:
            file.update(dict.fromkeys(parts.split(), 0))
    (tmp_path / "other").mkdir()
    (tmp_path / "other/a.h5ad.gz").write_text("x")
    (tmp_path / "cut.zarr").mkdir()
    no_labels = "Cell Ranger.*no perturbation labels.*column of `obs`"
    for name, message in {
        "run": no_labels,
        "run/outs/raw/matrix.mtx.gz": no_labels,
        "run/outs/raw/features.tsv.gz": "not a table of cells",
        "10x.h5": no_labels,
        "s": "Seurat object",
        "other": "is a folder",
        "other/a.h5ad.gz": "Unpack an archive",
        "cut.zarr": "not a whole Zarr store",
    }.items():
        with pytest.raises(InputError, match=message):
            processed(tmp_path / name, tmp_path)
