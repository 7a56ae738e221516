"""Every form of input gives the same screen, or an error that names the cause."""

import errno

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from robid.errors import InputError
from robid.screens.screen import Screen
from tests.screens.files import (
    GENES,
    IDS,
    log_normalised,
    processed,
    save,
    small_screen,
    small_table,
)

RAW, TABLE = small_screen(), small_table()
LABELS = RAW.obs["gene"].astype(str).replace("non-targeting", "control").tolist()
EXPECTED = log_normalised(RAW.X)
CLEAN = TABLE.to_csv(index=False)


def changed(**parts):
    screen = RAW.copy()
    screen.layers.update(parts.pop("layers", {}))
    for name, value in parts.items():
        setattr(screen, name, value)
    return screen


def labelled(**columns):
    return changed(
        obs=pd.DataFrame({k: pd.Categorical(v) for k, v in columns.items()}, RAW.obs_names)
    )


def z_scored(values):
    return (values - values.mean(0)) / values.std(0)


def with_value(value):
    x = RAW.X.copy()
    x[200, 2] = value
    return changed(X=x)


H5AD_FORMS = {
    "counts in a layer": changed(X=EXPECTED, layers={"counts": sparse.csr_matrix(RAW.X)}),
    "counts in raw": changed(raw=RAW.copy(), X=z_scored(EXPECTED)),
    "log values in raw": changed(raw=changed(X=EXPECTED), X=z_scored(EXPECTED)),
    "already normalised": changed(X=EXPECTED),
    "integer counts": changed(X=RAW.X.astype(np.uint16)),
    "ids in a column": changed(var=pd.DataFrame({"ensembl_id": IDS}, index=GENES)),
    "arc": labelled(target_gene=RAW.obs["gene"], guide_id=[f"{g}_1" for g in LABELS]),
    "gears": labelled(
        condition=[
            "ctrl" if g == "control" else (f"{g}+ctrl", f"ctrl+{g}")[i % 2]
            for i, g in enumerate(LABELS)
        ]
    ),
}


@pytest.mark.parametrize("form", H5AD_FORMS)
def test_h5ad_forms(form, tmp_path):
    screen = processed(save(H5AD_FORMS[form], tmp_path / "in.h5ad"), tmp_path)
    assert screen.obs["perturbation"].tolist() == LABELS
    assert list(screen.var_names[:6]) == IDS[:6]
    np.testing.assert_allclose(screen.X[:, :6], EXPECTED[:, :6], atol=1e-6)


def test_a_screen_is_not_normalised_twice(tmp_path):
    once = processed(save(RAW, tmp_path / "in.h5ad"), tmp_path)
    again = (tmp_path / "screen.h5ad").rename(tmp_path / "again.h5ad")
    np.testing.assert_array_equal(processed(again, tmp_path).X, once.X)
    with pytest.raises(InputError, match="normalise it twice"):
        processed(again, tmp_path, values="counts")


def test_the_config_overrules_detection(tmp_path):
    other = [{"control": "safe", "HIDDEN": "control"}.get(label, label) for label in LABELS]
    path = save(labelled(gene=LABELS[::-1], second=other), tmp_path / "in.h5ad")
    screen = processed(path, tmp_path, label="second", control="safe", values="normalised")
    np.testing.assert_array_equal(screen.X, RAW.X)
    assert list(screen.obs["perturbation"] == "control") == [label == "control" for label in LABELS]


def test_pairs_are_one_perturbation_of_two_genes(tmp_path):
    pairs = ["RPL5+ACTB", "ACTB+RPL5"]
    labels = [pairs[i % 2] if g == "HIDDEN" else g for i, g in enumerate(LABELS)]
    processed(save(labelled(condition=labels), tmp_path / "in.h5ad"), tmp_path)
    with Screen.open(tmp_path / "screen.h5ad") as screen:
        assert screen.aims[screen.labels.index("ACTB+RPL5")] == (IDS[2], IDS[0])
        assert screen.measured["perturbed_cells"].max() == 45


def test_causalbench_drops_excluded_cells(tmp_path):
    names = dict(zip(GENES, IDS, strict=True)) | {"control": "non-targeting", "HIDDEN": "excluded"}
    labels = np.array([names[label] for label in LABELS])
    np.savez(tmp_path / "in.npz", expression_matrix=EXPECTED, var_names=IDS, interventions=labels)
    screen = processed(tmp_path / "in.npz", tmp_path)
    np.testing.assert_array_equal(screen.X, EXPECTED[labels != "excluded"])


WITH_METADATA = TABLE.assign(
    batch=1, n_counts=5000, percent_mito=0.1, Lane=2, UMAP1=0.3, note="a, b"
)
TABLES = {
    "clean": CLEAN,
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "semicolons and decimal commas": TABLE.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "title": f"My screen, day 6\n\n{CLEAN}",
    "padded title": f"My screen,,,,,,,\n,,,,,,,\n{CLEAN}",
    "title with commas": f"Screen 1, K562, day 6, log values, final\n{CLEAN}",
    "index column": TABLE.to_csv(),
    "index column named like a gene": TABLE.to_csv(index_label="NR"),
    "index column named #": TABLE.to_csv(index_label="#"),
    "bars within cells": TABLE.assign(guides="g1|g2", umis="12|30").to_csv(index=False),
    "row names from R": TABLE.to_csv(index_label=False),
    "empty rows": CLEAN.replace("\n", "\r\n,,,,,,,\r\n\r\n"),
    "final delimiter": CLEAN.replace("\n", ",\n"),
    "byte order mark": f"\ufeff{CLEAN}",
    "metadata": WITH_METADATA.to_csv(index=False),
}


@pytest.mark.parametrize("form", [*TABLES, "parquet"])
def test_table_forms(form, tmp_path):
    path = tmp_path / ("in.parquet" if form == "parquet" else "in.csv")
    if form == "parquet":
        WITH_METADATA.set_axis(RAW.obs_names).to_parquet(path)
    else:
        path.write_bytes(TABLES[form].encode())
    screen = processed(path, tmp_path)
    assert list(screen.var_names) == GENES
    assert screen.obs["perturbation"].tolist() == LABELS
    np.testing.assert_array_equal(screen.X, TABLE[GENES])


def test_doubtful_columns_are_announced_and_can_be_overruled(tmp_path):
    TABLE.assign(BMI=22.5, odd_gene=1.5).to_csv(tmp_path / "in.csv", index=False)
    notes = " ".join(processed(tmp_path / "in.csv", tmp_path).uns["robid"]["notes"])
    assert "no label names them: MALAT1, BMI" in notes
    assert "taken as metadata: odd_gene" in notes
    options = {"metadata_columns": ["BMI"], "gene_columns": ["odd_gene"]}
    assert list(processed(tmp_path / "in.csv", tmp_path, **options).var_names) == [
        *GENES,
        "odd_gene",
    ]


BAD_SCREENS = {
    "z-scored, and so neither": changed(X=z_scored(EXPECTED)),
    "neither whole counts nor on a log scale": changed(X=RAW.X * 1.37),
    "nearly all are whole": changed(X=np.minimum(with_value(0.5).X, 20)),
    "Cell 201 has a NaN": with_value(np.nan),
    "Cell 201 has the negative count -3": with_value(-3),
    "no control cells": labelled(gene=[g.replace("control", "wild") for g in LABELS]),
    "Several columns .* 'gene', 'second'": labelled(gene=LABELS, second=LABELS[::-1]),
    "No column names the perturbed genes": labelled(gene=[f"well {len(g)}" for g in LABELS]),
}


@pytest.mark.parametrize("message", BAD_SCREENS)
def test_a_bad_screen_is_explained(message, tmp_path):
    with pytest.raises(InputError, match=message):
        processed(save(BAD_SCREENS[message], tmp_path / "in.h5ad"), tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["in.h5ad"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("in.h5ad", "", "is empty"),
        ("in.h5ad", "<html>", "not an HDF5 file"),
        ("in.npz", "text", "not a whole CausalBench file"),
        ("in.parquet", "text", "not Parquet"),
        ("in.rds", "text", "not a known format"),
        ("in.csv", "just words\n", "not a table of cells"),
        ("in.csv", CLEAN[:-30], "empty or NaN value in data row 465"),
        ("in.csv", CLEAN.replace("RPS3", "perturbation", 1), "more than one column: 'pert"),
        ("in.csv", CLEAN + "1,2,oops,4,5,6,7,PKM\n", "ACTB has the value 'oops' in data row 466"),
        ("in.csv", CLEAN + "1,2,3,4,5,6,7,PKM,8,9\n", "do not fit its header"),
        ("in.csv", CLEAN.replace("\n", "\n7,", 1), "do not fit its header"),
        ("in.csv", CLEAN.split("\n", 1)[1], "No header names its 8 columns"),
        ("in.csv", TABLE.assign(RPS3=np.nan).to_csv(), "RPS3 has an empty or NaN value"),
        ("in.csv", TABLE.assign(MALAT1=TABLE.MALAT1[:9]).to_csv(), "MALAT1 has an empty"),
        ("in.csv", "A;B;gene\n1,200;3;control\n5;6;A\n", "thousands separator"),
    ],
    ids=range(15),
)
def test_a_bad_file_is_explained(name, content, message, tmp_path):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=f"Cannot use .*{name}.*{message}"):
        processed(tmp_path / name, tmp_path)


def test_a_truncated_h5ad_is_explained(tmp_path):
    path = save(RAW, tmp_path / "in.h5ad")
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.raises(InputError, match="truncated"):
        processed(path, tmp_path)


def test_a_file_system_without_locks_is_read_without_them(tmp_path, monkeypatch):
    path, opened = save(RAW, tmp_path / "in.h5ad"), h5py.File.__init__

    def without_locks(file, name, *args, locking=None, **options):
        if name == path and locking is None:
            raise OSError(errno.ENOLCK, "Unable to open file (unable to lock file, errno = 37)")
        opened(file, name, *args, locking=locking, **options)

    monkeypatch.setattr(h5py.File, "__init__", without_locks)
    assert processed(path, tmp_path).obs["perturbation"].tolist() == LABELS
