"""Whoever mends or converts a screen's file as its refusal says gets the screen."""

import gzip
import re
import shutil
import warnings
from operator import attrgetter
from pathlib import Path

import anndata as ad
import h5py
import numpy as np
import pandas as pd
import pytest
import scanpy
from scipy import sparse

from tests.screens.files import GENES, IDS, save
from tests.screens.remedies import assert_mended
from tests.screens.test_remedies import CLEAN, COUNTS, CSV, GUIDES, TABLE, TARGETS, complain
from tests.support import ROOT


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save_clean(path="cells.h5ad"):
    return save(CLEAN.copy(), Path(path))


def test_the_path_of_one_screen():
    Path("screens").mkdir()
    path = save_clean("screens/cells.h5ad")
    assert "Check the path" in complain("cells.h5ad")
    assert "Give the path of one screen" in complain("screens")
    assert_mended(path)


def test_the_path_of_a_lazy_anndata():
    path = save_clean()
    assert "Pass the path of its file" in complain(ad.experimental.read_lazy(path))
    assert_mended(path)


def test_an_archive_that_is_unpacked():
    archive = shutil.make_archive("packed", "zip", base_dir=save_clean())
    assert "Unpack an archive" in complain(archive)
    shutil.unpack_archive(archive, "unpacked")
    assert_mended("unpacked/cells.h5ad")


def test_a_web_page_that_is_downloaded_again():
    Path("cells.h5ad").write_text("<html>Are you a robot?</html>")
    assert "Download it again" in complain("cells.h5ad")
    assert_mended(save_clean())


def test_a_file_with_a_damaged_matrix_that_is_copied_again():
    path = save_clean()
    with h5py.File(path, "r+") as file:
        values = file.create_dataset("X", data=file.pop("X")[:], compression="gzip")
        start = values.id.get_chunk_info(0).byte_offset
    whole = path.read_bytes()
    path.write_bytes(whole[:start] + bytes(20) + whole[start + 20 :])
    assert re.search("is damaged .* Copy or download it again", complain(path))
    path.write_bytes(whole)
    assert_mended(path)


def test_a_file_with_too_few_categories_that_is_exported_again():
    with h5py.File(save_clean(), "r+") as file:
        file["obs/gene/codes"][0] = 99
        del file["obs/gene"].attrs["encoding-type"]  # as R writes it
    assert "Export the file again" in complain("cells.h5ad")
    assert_mended(save_clean())


def test_a_file_of_an_old_anndata_that_is_saved_with_a_newer_one():
    with h5py.File("old.h5ad", "w") as file:  # before 0.7, a data frame was one array of records
        file["X"] = COUNTS
        names, labels = np.array(CLEAN.obs_names, "S"), np.array(TARGETS, "S")
        file["obs"] = np.rec.fromarrays([names, labels], names=["index", "gene"])
        file["var"] = np.rec.fromarrays([np.array(GENES, "S")], names=["index"])
    assert "read and save it with a newer one" in complain("old.h5ad")
    with warnings.catch_warnings(action="ignore"):  # anndata remarks on the file's age
        cells = ad.read_h5ad("old.h5ad")
    assert_mended(save(cells, "new.h5ad"))


@pytest.mark.filterwarnings("ignore:.*[Zz]arr")
def test_a_zarr_store_that_is_copied_again_with_its_hidden_files():
    with ad.settings.override(allow_write_nullable_strings=True, zarr_write_format=2):
        CLEAN.copy().write_zarr("whole.zarr")
    shutil.copytree("whole.zarr", "copy.zarr", ignore=shutil.ignore_patterns(".*"))
    assert "Copy the folder again, with its hidden files" in complain("copy.zarr")
    shutil.copytree("whole.zarr", "copy.zarr", dirs_exist_ok=True)
    assert_mended("copy.zarr")


@pytest.mark.parametrize("fault", ["other names", "pickled objects", "one array"])
def test_a_causalbench_file_that_is_saved_as_told(fault):
    arrays = COUNTS, np.array(GENES, object), TARGETS.to_numpy(object)
    if fault == "one array":
        with Path("cells.npz").open("wb") as file:
            np.save(file, COUNTS)
    elif fault == "other names":
        np.savez("cells.npz", x=COUNTS)
    else:
        np.savez(
            "cells.npz", expression_matrix=arrays[0], var_names=arrays[1], interventions=arrays[2]
        )
    message = complain("cells.npz")
    names, convert = re.search(
        r"save the arrays (.*) with `numpy.savez`.*`(\..*)`", message
    ).groups()
    plain = [COUNTS, *(eval(f"texts{convert}", {"texts": texts}) for texts in arrays[1:])]
    np.savez("cells.npz", **dict(zip(names.split(", "), plain, strict=True)))
    assert_mended("cells.npz")


def test_a_cut_causalbench_file_that_is_copied_again():
    path = Path("cells.npz")
    np.savez(path, expression_matrix=COUNTS, var_names=GENES, interventions=list(TARGETS))
    whole = path.read_bytes()
    path.write_bytes(whole[:-100])
    assert "copy it again" in complain(path)
    path.write_bytes(whole)
    assert_mended(path)


def format_matrix_market(values):
    entries = [f"{i + 1} {j + 1} {values[i, j]:.0f}\n" for i, j in np.argwhere(values)]
    sizes = f"{len(values)} {values.shape[1]} {len(entries)}\n"
    return "".join(["%%MatrixMarket matrix coordinate integer general\n", sizes, *entries])


def test_a_seurat_object_that_is_exported_with_the_manuals_lines():
    Path("cells.rds").write_bytes(gzip.compress(b"X\n"))
    heading, page = re.search(r'under "(.*?)" in (\S+\.md)', complain("cells.rds")).groups()
    section = (ROOT / page).read_text().split(f"# {heading}\n")[1]
    in_r, in_python = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)[:2]
    # The files that the lines in R write, laid out as they are with Seurat 4.1 and 5.5.
    matrix, genes, cells = map(Path, re.findall(r'"(\w+\.\w+)"', in_r))
    matrix.write_text(format_matrix_market(COUNTS.T))
    genes.write_text("".join(f"{gene}\n" for gene in GENES))
    rows = (f'"{cell}","SeuratProject","{target}"\n' for cell, target in TARGETS.items())
    cells.write_text("".join(['"","orig.ident","gene"\n', *rows]))
    exec(in_python, {})
    [exported] = Path().glob("*.h5ad")
    assert_mended(exported)


def write_cell_ranger_output():
    """Write the matrix of genes and guides in both of Cell Ranger's forms, and its guide calls."""
    calls = pd.get_dummies(GUIDES)
    values = np.hstack([COUNTS, 30 * calls]).T
    features = {
        "id": [*IDS, *calls],
        "name": [*GENES, *calls],
        "feature_type": ["Gene Expression"] * len(GENES)
        + ["CRISPR Guide Capture"] * calls.shape[1],
    }
    barcodes = [*CLEAN.obs_names]
    Path("matrix").mkdir()
    Path("matrix/matrix.mtx.gz").write_bytes(gzip.compress(format_matrix_market(values).encode()))
    for name, columns in (("features", features), ("barcodes", barcodes)):
        pd.DataFrame(columns).to_csv(f"matrix/{name}.tsv.gz", sep="\t", header=False, index=False)
    with h5py.File("matrix.h5", "w") as file:
        for part in ("data", "indices", "indptr", "shape"):
            file[f"matrix/{part}"] = getattr(sparse.csc_matrix(values, dtype=np.int32), part)
        file["matrix/barcodes"] = np.array(barcodes, "S")
        for name, column in (features | {"genome": ["GRCh38"] * len(values)}).items():
            file[f"matrix/features/{name}"] = np.array(column, "S")
    Path("crispr_analysis").mkdir()
    table = {"cell_barcode": barcodes, "num_features": 1, "feature_call": GUIDES, "num_umis": 30}
    pd.DataFrame(table)[::-1].to_csv("crispr_analysis/protospacer_calls_per_cell.csv", index=False)


@pytest.mark.parametrize(("path", "reader"), [("matrix", 0), ("matrix.h5", 1)])
def test_a_matrix_of_cell_ranger_that_gets_its_guides(path, reader):
    write_cell_ranger_output()
    advice = complain(path).partition("Cell Ranger")[2]
    *readers, frame, column, writer = re.findall(r"`(?:scanpy\.)?(.*?)`", advice)
    calls = pd.read_csv(re.search(r"\S+\.csv", advice)[0], index_col=0)
    cells = attrgetter(readers[reader])(scanpy)(path)
    getattr(cells, frame)[column] = calls[column]
    getattr(cells, writer)("cells.h5ad")
    assert_mended("cells.h5ad")


TRANSPOSED = TABLE.T.to_csv()
UNQUOTED_COMMAS = TABLE.to_csv(index=False, sep=";", decimal=",").replace(";", ",")
WITH_TYPO = TABLE.astype(object).assign(PKM=["1.2.3", *TABLE["PKM"][1:]]).to_csv(index=False)
TWO_NOTES = pd.concat([TABLE.assign(note="a"), pd.Series("b", TABLE.index, name="note")], axis=1)
# The words of the refusal, a table's text, and that text once it is changed as the refusal says.
CHANGES_TO_THE_TEXT = {
    "no table": ("Give one with a header row", "\n".join(GENES), CSV),
    "genes in rows": ("If it has genes in rows, transpose it", TRANSPOSED, TABLE.to_csv()),
    "semicolons": ("with semicolons", UNQUOTED_COMMAS, TABLE.to_csv(sep=";", decimal=",")),
    "tabs": ("or tabs", UNQUOTED_COMMAS, TABLE.to_csv(sep="\t", decimal=",")),
    "a typo": ("Correct or remove those rows", WITH_TYPO, CSV),
    "cut short": ("cut short, copy it again", CSV[:-30], CSV),
    "a repeated heading": (
        "rename the duplicates",
        TWO_NOTES.to_csv(),
        TWO_NOTES.to_csv().replace("note,note", "note,remark"),
    ),
}


@pytest.mark.parametrize("case", CHANGES_TO_THE_TEXT)
def test_a_table_that_is_changed_as_told(case):
    words, text, changed = CHANGES_TO_THE_TEXT[case]
    path = Path("cells.csv")
    path.write_text(text)
    assert words in complain(path)
    path.write_text(changed)
    assert_mended(path)
