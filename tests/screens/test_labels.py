"""However a screen spells its labels, they give the same perturbations or a finding."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest

from robid.errors import InputError
from robid.screens.renames import with_renames
from robid.screens.source import open_source
from robid.settings.dataset import ReadOptions
from tests.support import DATA, needs_data

MEASURED = ["RPL5", "HLA-B", "NKX2-5", "SGK1", "NT5E", "H1-2", "C9orf72", "KARS1", "SIM1"]
HIDDEN = ["NTN1", "NKX6-1", "WT1", "RPL6", "SIM2"]
TARGETS = MEASURED + HIDDEN
GENES = [*MEASURED, "CTRL", "MAFG", "SEPTIN7", "RPL7"]


def read(columns, genes=GENES, **options):
    obs = pd.DataFrame(columns if isinstance(columns, dict) else {"call": columns}, dtype=object)
    obs = obs.astype("category").set_axis([f"c{i}" for i in obs.index])
    counts = np.random.default_rng(0).poisson(30, (len(obs), len(genes))).astype(np.float32)
    var = genes if isinstance(genes, pd.DataFrame) else pd.DataFrame(index=genes)
    return opened(ad.AnnData(counts, obs=obs, var=var), **options)


def opened(data, **options):
    with open_source(data, ReadOptions(**options)) as source:
        return source.labels


def cells(labels):
    return [labels.names[code] if code >= 0 else None for code in labels.codes]


def said(labels, level="warning"):
    return " ".join(check.message for check in labels.checks if check.level == level)


@pytest.mark.parametrize(
    "style",
    [
        "{g}_{i}",
        "{g}-{i}",
        "{g}.{i}",
        "{g}g{i}",
        "{g}sg{i}",
        "sg{g}",
        "{g}|{i}",
        "g{g}_{i}",
        "sg{i}-{g}",
        "p_sg{g}_{i}",
        "{g} guide {i}",
        "{g}_{letter}",
        "{g}-{letter}",
        "{g}_{bases}",
        "{g}_pX{letter}{n}",
        "{n}_{g}_P1P2",
        "{g}_-_{n}.23-P1|{g}_+_{n}.23-P2",
        "{g}_{i};{g}_9",
    ],
)
def test_guides_map_to_their_genes(style):
    rng = np.random.default_rng(0)
    genes = [*TARGETS, "NTC"] * 2
    guides = [
        style.format(
            g=g, i=1 + n // 15, n=n, letter="AB"[n // 15], bases="".join(rng.choice([*"ACGT"], 20))
        )
        for n, g in enumerate(genes)
    ]
    labels = read(guides)
    assert cells(labels) == [*TARGETS, "control"] * 2
    assert (labels.guide_column, said(labels)) == ("call", "")


def test_symbols_that_look_like_guides_or_controls_stay():
    genes = [*TARGETS, "CTRL", "MAFG-AS1"]
    labels = read([*genes, "non-targeting"])
    assert cells(labels) == [*genes, "control"]
    assert (labels.guide_column, said(labels)) == (None, "")
    assert all(gene in said(labels, "note") for gene in HIDDEN)
    mouse = ["Tubg1", "Actg1", "Tub", "Rpl5", "Sgk1"]
    assert cells(read([*mouse, "CTRL"], ["Tub", "Rpl5", "Act"])) == [*mouse, "control"]


@pytest.mark.parametrize("style", ["NegCtrl{}", "sgNT-{}", "Non_Targeting_Human_0{}", "CTRL00{}"])
def test_numbered_controls(style):
    labels = read([*MEASURED, style.format(1), style.format(2)])
    assert cells(labels) == [*MEASURED, "control", "control"]
    assert [check.level for check in labels.checks] == ["ok"]


def test_doubtful_controls_are_named_until_the_user_decides():
    texts = [*MEASURED, "control", "AAVS1_1", "AAVS1_2"]
    assert "AAVS1_1, AAVS1_2" in said(read(texts))
    labels = read(texts, control="AAVS1")
    assert cells(labels)[-3:] == ["control (not the reference)", "control", "control"]
    assert not said(labels)
    assert "pooled as controls: NTC, control" in said(read([*MEASURED, "control", "NTC"]))
    with pytest.raises(InputError, match="no control cells"):
        read(texts, control=["control", "typo"])


@pytest.mark.parametrize("sign", ["+", " + ", "|", ";", ",", "&", "/", "_", "__", "-", ":", "_x_"])
def test_pairs(sign):
    pairs = [("SGK1", "HLA-B"), ("RPL5", "NTN1"), ("RPL5", "RPL5"), ("NT", "SIM1"), ("NT", "NT")]
    labels = read([*map(sign.join, pairs), *TARGETS, "NT"])
    assert cells(labels) == [
        *("HLA-B+SGK1", "NTN1+RPL5", "RPL5", "SIM1", "control"),
        *TARGETS,
        "control",
    ]
    assert labels.targets[labels.names.index("NTN1+RPL5")] == (-1, 0)


def test_pairs_of_guides():
    texts = ["RPL5_1_SGK1_2", "SIM1_1_NTN1_1", "RPL5_2_NTC_1", "NTC_1_NTC_2", "SIM1_2"]
    assert cells(read(texts)) == ["RPL5+SGK1", "NTN1+SIM1", "RPL5", "control", "SIM1"]


def test_cells_without_one_perturbation_are_dropped_and_listed():
    labels = read([*MEASURED, "NT", "Multiplets", "no_guide", "no_guide", None])
    assert cells(labels)[-4:] == [None] * 4
    assert "dropped: blank (1), 'Multiplets' (1), 'no_guide' (2)." in labels.checks[-1].message


def test_case_and_dots_do_not_split_a_gene():
    labels = read(["rpl5", "RPL5", "HLA.B", "Nkx6.1", "NKX6-1", "Sgk1", "NT"])
    assert cells(labels) == ["RPL5", "RPL5", "HLA-B", "NKX6-1", "NKX6-1", "Sgk1", "control"]


def test_other_names_are_named_and_can_be_renamed():
    texts = ["RPL5_1", "SGK1_1", "KARS_1", "7-Sep_1", "KARS_2|SGK1_1", "mock_1", "NT_1"]
    assert "7-Sep (close to SEPTIN7), KARS (close to KARS1)" in said(read(texts))
    labels = read(texts, rename={"KARS": "KARS1", "7-Sep_1": "SEPTIN7", "mock": "control"})
    assert cells(labels)[2:] == ["KARS1", "SEPTIN7", "KARS1+SGK1", "control", "control"]
    assert not said(labels)


def test_a_blank_target_is_a_control_if_its_guide_is():
    labels = read({"target": ["RPL5", "SGK1", None, None], "sgRNA": ["a1", "a2", "NT_1", None]})
    assert (cells(labels), labels.guide_column) == (["RPL5", "SGK1", "control", None], "sgRNA")
    assert "dropped: blank (1)." in labels.checks[-1].message


def test_a_guide_belongs_to_one_perturbation():
    columns = {"gene": ["RPL5", "SGK1", "NT"], "guide": ["a", "a", "b"]}
    assert read(columns).guide_column is None
    assert "'guide' is not used" in said(read(columns, guide="guide"))


def test_cells_outside_the_subset_count_for_nothing():
    columns = {
        "gene": ["RPL5", "NT", "mock", "SGK1"],
        "second": ["RPL5", "NT", "NT", "NT"],
        "line": [*"aabb"],
    }
    labels = read(columns, subset={"line": "a"})
    assert (cells(labels), said(labels)) == (["RPL5", "control", None, None], "")
    assert labels.names == ("control", "RPL5")


def test_a_repeated_target_is_named_unless_an_id_decides():
    ids = [f"ENSG{i:011d}" for i in range(3)]
    var = pd.DataFrame({"gene_name": ["RPL5", "RPL5", "SGK1"]}, index=ids)
    assert "first was taken: RPL5" in said(read(["RPL5", "NT"], var))
    labels = read({"gene": ["RPL5", "NT"], "gene_id": [ids[1], None]}, var)
    assert (labels.targets, said(labels)) == (((), (1,)), "")


@pytest.mark.parametrize(
    "table",
    [
        "a1,RPL5\na2,SGK1\na3,non-targeting\n",
        "Gene\tsgRNA\nRPL5\ta1\nSGK1\ta2\nnon-targeting\ta3\n",
        "id,sequence,target_gene_name\na1,AC,RPL5\na2,GT,SGK1\na3,TT,Non-Targeting\n",
    ],
)
def test_a_guide_table(table, tmp_path):
    (tmp_path / "guides.csv").write_text(table)
    rename = with_renames(ReadOptions(rename="guides.csv"), tmp_path).rename
    assert cells(read(["a1", "a2", "a3"], rename=rename)) == ["RPL5", "SGK1", "control"]


@pytest.mark.parametrize(
    ("table", "message"), [("a1\na2\n", "two columns"), ("a1,A\na1,B\n", "more than one gene")]
)
def test_a_bad_guide_table_is_explained(table, message, tmp_path):
    (tmp_path / "guides.csv").write_text(table)
    with pytest.raises(InputError, match=message):
        with_renames(ReadOptions(rename="guides.csv"), tmp_path)


@needs_data
@pytest.mark.parametrize(
    "case",
    [
        *(f"guide_{kind}" for kind in ("suffix", "weissman", "sg", "and_target")),
        *("guide_features_called", "controls_numbered", "pairs_pipe", "multiplets"),
    ],
)
def test_cases_that_equal_the_clean_one(case):
    clean, labels = (opened(DATA / "cases" / f"{name}.h5ad") for name in ("clean", case))
    assert list(filter(None, cells(labels))) == cells(clean)
    assert not said(labels)


@needs_data
@pytest.mark.parametrize(
    ("case", "named"),
    [
        ("controls_mixed", "perturbations: safe-harbor."),
        ("controls_intergenic", "INTERGENIC1, INTERGENIC2, INTERGENIC3"),
        ("old_symbols", "AARS (close to AARS1), H2AFZ (close to H2AZ1)"),
    ],
)
def test_cases_that_warn(case, named):
    assert named in said(opened(DATA / "cases" / f"{case}.h5ad"))


@needs_data
def test_real_guides_give_their_targets():
    screen = ad.read_h5ad(DATA / "papalexi.h5ad")
    expected = opened(screen)
    screen.obs = screen.obs[["grna_id", "bio_rep"]]
    labels = opened(screen)
    assert (cells(labels), labels.targets) == (cells(expected), expected.targets)
    assert labels.guide_column == expected.guide_column == "grna_id"
