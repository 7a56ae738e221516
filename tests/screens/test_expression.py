"""The right matrix, its genes alone, and their symbols."""

import anndata as ad
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from robid.errors import InputError
from robid.screens.read import matrix
from robid.screens.read.expression import find_expression
from robid.screens.read.genes import Genes
from robid.screens.source import open_data
from robid.settings.dataset import ReadOptions
from tests.screens.files import GENES, IDS, log_normalised, processed, save, small_screen
from tests.support import DATA, needs_data

pytestmark = pytest.mark.filterwarnings("ignore:Variable names are not unique")

RAW = small_screen()
COUNTS, LOGS = RAW.X, log_normalised(RAW.X)
Z = (LOGS - LOGS.mean(0)) / LOGS.std(0)
SHUFFLED = np.random.default_rng(1).permutation(COUNTS)
LAYOUTS = {"dense": np.asarray, "csr": sparse.csr_matrix, "csc": sparse.csc_matrix}


def screen(x=COUNTS, var=RAW.var, raw=None, raw_var=RAW.var, uns=None, **layers):
    cells = ad.AnnData(x, RAW.obs.copy(), var.copy(), uns, layers=layers)
    if raw is not None:
        cells.raw = ad.AnnData(raw, var=raw_var.copy())
    return cells


def read(data, **settings):
    """What is found, and all of its values."""
    options = ReadOptions(**settings)
    with open_data(data, options) as opened:
        found = find_expression(opened, options)
        cells, genes = found.matrix.shape
        return found, np.concatenate(list(found.matrix.gather(np.arange(cells), np.arange(genes))))


def warned(found):
    return " ".join(check.message for check in found.checks if check.level == "warning")


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("names", "columns"),
    [
        (["CD3", "RPL5-2"], {"kind": ["Antibody Capture", "Custom", "Gene Expression"]}),
        (["CD3", "RPL5-2"], {"assay": ["ADT", "gRNA", "RNA"]}),
        (["CD3", "RPL5-2"], {"feature_type": ["ADT", "CRISPR guide", "protein_coding"]}),
        (["CD3-TotalSeqA", "HTO_4"], {}),
    ],
)
def test_other_features_are_no_genes(names, columns, layout, tmp_path, monkeypatch):
    monkeypatch.setattr(matrix, "BLOCK_VALUES", 500)
    types = {name: [a, *[g] * 3, b, *[g] * 4] for name, (a, b, g) in columns.items()}
    var = pd.DataFrame(types, index=np.insert(np.array(GENES, object), [0, 3], names))
    x = LAYOUTS[layout](np.insert(COUNTS, [0, 3], -700.5, axis=1))
    path = save(screen(x, var), tmp_path / "in.h5ad")
    np.testing.assert_allclose(processed(path, tmp_path).X, LOGS[:, :6], atol=1e-6)
    assert read(path)[0].genes.symbols == tuple(GENES)


def test_a_setting_overrules_what_is_left_out():
    cells = screen(var=pd.DataFrame(index=[*GENES[:-1], "HTO1"]))
    found, _ = read(cells, gene_columns=["HTO1"], metadata_columns=["RPL5"])
    assert found.genes.symbols == (*GENES[1:-1], "HTO1")


OTHER = [f"LOC{i}" for i in range(7)]
VARS = {
    "any column": pd.DataFrame({"chrom": "chr1", "alias": OTHER, "hugo": GENES}, IDS),
    "other ids": pd.DataFrame({"Name": GENES}, [f"FBgn{i:07d}" for i in range(7)]),
    "row numbers": pd.DataFrame({"features": GENES}, list("0123456")),
    "joined": pd.DataFrame(index=[f"{i}|{g}" for i, g in zip(IDS, GENES, strict=True)]),
}


@pytest.mark.parametrize("form", VARS)
def test_symbols_are_found(form):
    assert read(screen(var=VARS[form]))[0].genes.symbols == tuple(GENES)


def test_symbols_can_be_named():
    cells = screen(var=VARS["any column"])
    assert read(cells, symbols="alias")[0].genes.symbols == tuple(OTHER)
    with pytest.raises(InputError, match=r"`symbols`.*alias, hugo"):
        read(cells, symbols="nope")


@pytest.mark.parametrize("var", [RAW.var, pd.DataFrame({"gene_ids": IDS}, GENES)])
def test_raw_borrows_the_symbols(var):
    cells = screen(Z[:, 5::-1], var.iloc[5::-1], COUNTS, pd.DataFrame(index=IDS))
    found, _ = read(cells)
    assert (found.genes.symbols, warned(found)) == ((*GENES[:6], IDS[6]), "")


def test_repeated_symbols_stop_nothing():
    var = pd.DataFrame(index=["ACTB", "PKM", *GENES])
    found, _ = read(screen(np.insert(COUNTS, [0, 0], [0, 3], axis=1), var))
    assert len(set(found.genes.ids)) == 9
    assert (found.genes.find("ACTB"), found.genes.ids[4]) == ([4], "ACTB")
    assert found.genes.find("PKM") == [1, 6]


def test_dots_match_hyphens_but_exact_spellings_go_first():
    names = ("HLA.B", "X2310001K24Rik", "AC1.2", "AC1-2", "XIST")
    genes = Genes(names, names)
    asked = ("hla-b", "2310001K24Rik", "AC1.2", "ac1-2", "IST")
    assert [genes.find(name) for name in asked] == [[0], [1], [2], [3], []]


CUT = RAW.var.iloc[:4]
CHOICES = {
    "whole logs over cut counts": (
        screen(LOGS[:, :4], CUT, LOGS, counts=COUNTS[:, :4]),
        "raw/X",
        LOGS,
    ),
    "whole counts over cut counts": (screen(COUNTS[:, :4], CUT, COUNTS), "raw/X", COUNTS),
    "scaled": (screen(LOGS / LOGS.std(0) / 1.001, raw=LOGS), "raw/X", LOGS),
    "clipped": (screen(np.minimum(LOGS * 2.5, 10), lognorm=LOGS), "layers/lognorm", LOGS),
    "any layer": (screen(Z, soup_free=sparse.csc_matrix(COUNTS)), "layers/soup_free", COUNTS),
    "no velocity layer": (screen(LOGS, unspliced=COUNTS // 5), "X", LOGS),
    "null X": (screen(None, UMIs=COUNTS), "layers/UMIs", COUNTS),
    "placeholder X": (screen(sparse.csr_matrix(COUNTS.shape), raw=LOGS), "raw/X", LOGS),
    "base 10": (screen(LOGS / np.log(10), uns={"log1p": {"base": 10}}), "X", LOGS),
    "base 2 in raw": (
        screen(Z, raw=sparse.csr_matrix(LOGS / np.log(2)), uns={"log1p": {"base": 2.0}}),
        "raw/X",
        LOGS,
    ),
    "no base": (screen(LOGS, uns={"log1p": {"base": None}}), "X", LOGS),
}


@pytest.mark.parametrize("form", CHOICES)
def test_the_right_matrix_is_chosen(form, tmp_path):
    cells, name, expected = CHOICES[form]
    for data in (cells, cells, save(cells.copy(), tmp_path / "in.h5ad")):
        found, values = read(data)
        assert (found.name, [check.level for check in found.checks]) == (name, ["ok"])
        np.testing.assert_allclose(values, expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("cells", "name", "message"),
    [
        (screen(LOGS, counts=SHUFFLED), "X", "layers/counts does not match X.*[.] X is used"),
        (screen(Z, raw=SHUFFLED), "raw/X", "does not match X.*raw/X is used"),
        (
            screen(Z, raw=COUNTS, counts=SHUFFLED),
            "raw/X",
            "layers/counts does not match X.*raw/X is used",
        ),
        (screen(var=RAW.var.assign(highly_variable=True)), "X", "cut to 7 selected genes"),
        (screen(None, a=COUNTS // 2, b=COUNTS), "layers/b", "layers/a would do as well"),
    ],
)
def test_a_doubtful_choice_warns(cells, name, message):
    found, _ = read(cells)
    assert found.name == name
    assert pd.Series([warned(found)]).str.contains(message).all()


def test_a_raw_with_other_cells_is_passed_over(tmp_path):
    path = save(screen(LOGS, raw=COUNTS), tmp_path / "in.h5ad")
    with h5py.File(path, "r+") as file:
        del file["raw/X"]
        file["raw/X"] = COUNTS[3:]
    assert read(path)[0].name == "X"


def test_a_refusal_lists_the_matrices():
    cells = screen(LOGS / LOGS.std(0), centred=Z)
    with pytest.raises(InputError, match=r"X \(465 × 7, scaled.*layers/centred \(465 × 7, centred"):
        read(cells)
    assert read(cells, values="normalised")[0].name == "X"


@needs_data
@pytest.mark.filterwarnings("ignore::anndata.OldFormatWarning")
@pytest.mark.parametrize("gene", ["TBCE", "HSPA14"])
def test_figshare_and_scperturb_copies_give_the_same_cells(gene, tmp_path):
    screens = []
    for name in ("k562_layout", "scperturb_layout"):
        cells = ad.read_h5ad(DATA / f"{name}.h5ad")
        cells.var_names = cells.var_names.str.replace("HSPA14", gene)
        if "gene_name" in cells.var:
            cells.var["gene_name"] = cells.var["gene_name"].astype(str).replace("HSPA14", gene)
        chosen = cells.obs["gene"] == "NOC3L"
        for column in {"gene", "perturbation", "gene_id"} & set(cells.obs):
            label = "ENSG90000000001" if column == "gene_id" else gene
            cells.obs[column] = cells.obs[column].astype(str).mask(chosen, label)
        screens.append(
            processed(save(cells, tmp_path / "in.h5ad"), tmp_path, knockdown_percentile=10)
        )
        assert 0 < (screens[-1].obs["perturbation"] == gene).sum() < chosen.sum()
    assert list(screens[0].obs_names) == list(screens[1].obs_names)
    np.testing.assert_array_equal(screens[0].X, screens[1].X)
