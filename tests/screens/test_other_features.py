"""Guides and peaks are no genes, even where concatenating has dropped the features' types."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest

from tests.screens.files import GENES, assert_loads_as, load_with_warnings, small_screen

# Genes whose names look like those of guides or peaks. TBCE-1 is a second column of TBCE.
LOOKALIKES = [
    *("NKX2-1", "NKX2-5", "H1-2", "HLA-A", "TBCE", "TBCE-1", "RPL5-AS1", "ACTB-DT", "CTRL"),
    *("ATM", "GATM", "IGHV3-30-3", "RP11-34P13.7", "CHRNA7", "PEAK1", "Y_RNA", "AC012345.1"),
]
RNG = np.random.default_rng(0)
SMALL = small_screen()
SYMBOLS = [*GENES[:5], "NKX6-1", GENES[-1], *LOOKALIKES]
TARGETS = SMALL.obs["gene"].astype(str).replace({"CFL1": "NKX6-1", "non-targeting": "NTC"})
CLEAN = ad.AnnData(
    np.hstack([SMALL.X, RNG.poisson(9, (SMALL.n_obs, len(LOOKALIKES)))]).astype(np.float32),
    TARGETS.to_frame(),
    pd.DataFrame(index=SYMBOLS),
)
NUMBERS = RNG.integers(1, 3, SMALL.n_obs)
BASES = {i: "".join(RNG.choice([*"ACGT"], 20)) for i in (1, 2, 3)}


def concatenate(counts, **obs):
    """The clean genes and these other features, in the order of their names."""
    other = ad.AnnData(counts.to_numpy(np.float32), CLEAN.obs[[]], pd.DataFrame(index=list(counts)))
    cells = ad.concat([CLEAN, other], axis=1)
    cells.obs = pd.DataFrame(obs, CLEAN.obs_names)
    return cells[:, [*SYMBOLS[:3], *counts, *SYMBOLS[3:]]].copy()


def count_guides(name):
    """Each cell's guide, and the counts of a library in which some guides are in no cell."""
    calls = [name(gene, number) for gene, number in zip(TARGETS, NUMBERS, strict=True)]
    library = {name(gene, number) for gene in (*TARGETS, "MALAT1") for number in (1, 2, 3)}
    called = np.array(calls)[:, None] == np.array(sorted(library))
    return calls, pd.DataFrame(RNG.poisson(0.1 + 400 * called), columns=sorted(library))


def assert_only_genes(cells, **settings):
    screen = assert_loads_as(cells, CLEAN, **settings)
    assert list(screen.uns["robid"]["measured"]["symbol"]) == SYMBOLS


@pytest.mark.parametrize("columns", [["feature_call"], ["gene"], ["gene", "which"]], ids="+".join)
@pytest.mark.parametrize(
    "style",
    [
        *("{g}-{i}", "{g}_{i}", "{g}.{i}", "{g}g{i}", "{g}_g{i}", "g{g}_{i}", "{g}-guide{i}"),
        *("{g}_{letter}", "{g}_{bases}", "lib_{g}_{i}", "{g}_{strand}_4{i}17.23-P1P2"),
    ],
)
def test_guides_that_are_named_after_their_targets(style, columns):
    calls, counts = count_guides(
        lambda g, i: style.format(g=g, i=i, letter=" ABC"[i], bases=BASES[i], strand="+-"[i % 2])
    )
    obs = {name: TARGETS if name == "gene" else calls for name in columns}
    assert_only_genes(concatenate(counts, **obs))


def test_guides_that_r_has_respelt():
    calls, counts = count_guides("{}_{}".format)
    counts.columns = counts.columns.str.replace("_", "-")
    assert_only_genes(concatenate(counts, feature_call=calls))


def test_a_read_through_gene_stays_beside_its_guides():
    calls, counts = count_guides(lambda g, i: f"{g.replace('NKX6-1', 'RPS3-PKM')}_{i}")
    cells = concatenate(counts, feature_call=calls)
    cells.var = cells.var.rename(index={"NKX6-1": "RPS3-PKM"})
    assert len(load_with_warnings(cells)[0].uns["robid"]["measured"]) == len(SYMBOLS)


def test_guides_whose_names_say_nothing():
    calls, counts = count_guides(lambda g, i: f"oligo{sum(g.encode())}{i}")
    counts = counts[sorted(set(calls))]
    assert_only_genes(concatenate(counts, gene=TARGETS, guide_id=calls))
    rename = dict(zip(calls, TARGETS, strict=True))
    assert_only_genes(concatenate(counts, feature_call=calls), rename=rename)


def test_guides_without_a_type_beside_genes_with_one():
    calls, counts = count_guides("{}-{}".format)
    cells = concatenate(counts, feature_call=calls)
    cells.var["feature_types"] = np.where(cells.var_names.isin(SYMBOLS), "Gene Expression", None)
    assert_only_genes(cells)


@pytest.mark.parametrize(
    "style",
    [
        *("chr1:{}-{}", "chr1-{}-{}", "chr1_{}_{}", "1:{}-{}", "chrX.{}.{}", "X-{}-{}"),
        *("chr1:{}:{}", "Chr2L_{}_{}", "GL000194.1-{}-{}", "chrUn_KI270742v1_{}_{}"),
        *("peak_chr7_{}_{}", "scaffold_12:{}-{}", "peak_{}"),
    ],
)
def test_peaks(style):
    names = [style.format(start, start + 1) for start in (1, 100, 12_345_678)]
    counts = pd.DataFrame(RNG.poisson(50, (SMALL.n_obs, 3)), columns=names)
    assert_only_genes(concatenate(counts, gene=TARGETS))


def test_genes_stay_where_there_are_no_guides():
    assert_only_genes(CLEAN)
    mouse = {"RPL5": "Rpl13", "RPS3": "Rps15", "ACTB": "Rpl10", "TPT1": "Rpl18", "PKM": "Rpl23"}
    paralogues = dict(zip(LOOKALIKES, [f"{gene}a" for gene in mouse.values()], strict=False))
    cells = CLEAN.copy()
    cells.var = cells.var.rename(index=mouse | paralogues)
    cells.obs = pd.DataFrame({"gene": TARGETS.replace(mouse), "guide": TARGETS.replace(mouse)})
    assert len(assert_loads_as(cells, cells).uns["robid"]["measured"]) == len(SYMBOLS)
