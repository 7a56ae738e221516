"""Samples as modalities, values in lists, flags for the controls, treatments, and drug screens."""

import re

import anndata as ad
import mudata
import numpy as np
import pandas as pd
import pytest

import robid
from robid.errors import InputError
from robid.screens.source import open_source
from robid.settings.dataset import ReadOptions
from tests.screens.files import GENES, IDS, assert_loads_as, small_screen

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning")
CLEAN = small_screen()
TARGETS = CLEAN.obs["gene"].astype(str)
CONTROL = (TARGETS == "non-targeting").to_numpy()
HALF = np.random.default_rng(0).random(CLEAN.n_obs) < 0.5


def with_obs(**columns):
    return ad.AnnData(CLEAN.X, pd.DataFrame(columns, CLEAN.obs_names), CLEAN.var)


def renumber(cells):
    cells = cells.copy()
    cells.obs_names = [str(i) for i in range(cells.n_obs)]
    return cells


FIRST, SECOND = CLEAN[:230].copy(), CLEAN[230:].copy()
SAMPLES = {
    "shared genes": ({"lane1": FIRST, "lane2": SECOND}, 1),
    "the default axis": ({"day3": FIRST, "day7": SECOND}, 0),
    "one is called rna": ({"rna": FIRST, "crispr_rep2": SECOND}, 0),
    "equal barcodes": ({"a": renumber(FIRST), "b": renumber(SECOND)}, 1),
    "equal barcodes on the default axis": ({"a": renumber(FIRST), "b": renumber(SECOND)}, 0),
    "beside antibodies": ({"a": FIRST, "b": SECOND, "adt": ad.AnnData(CLEAN.X, CLEAN.obs)}, 0),
}


@pytest.mark.parametrize("form", SAMPLES)
def test_samples_as_modalities_are_refused_with_code_that_joins_them(form, tmp_path):
    modalities, axis = SAMPLES[form]
    mdata = mudata.MuData({name: cells.copy() for name, cells in modalities.items()}, axis=axis)
    with ad.settings.override(allow_write_nullable_strings=True):
        mdata.write(tmp_path / "cells.h5mu")
    for data in (tmp_path / "cells.h5mu", mdata):
        with pytest.raises(InputError, match="Concatenate the samples") as refusal:
            robid.load_screen(data)
    code, one = re.findall("`(.*?)`", str(refusal.value))
    assert_loads_as(eval(code, {"anndata": ad, "mdata": mdata}), CLEAN)
    alone = robid.load_screen(mdata, matrix=one.removeprefix("matrix: "), min_cells=10)
    assert alone.n_obs in (FIRST.n_obs, SECOND.n_obs)


def test_samples_that_are_mudata_themselves():
    mdata = mudata.MuData(
        {
            name: mudata.MuData({"rna": cells.copy()})
            for name, cells in SAMPLES["shared genes"][0].items()
        }
    )
    with pytest.raises(InputError, match="MuData themselves") as refusal:
        robid.load_screen(mdata)
    [code] = re.findall("`(.*?)`", str(refusal.value))
    assert_loads_as(eval(code, {"mudata": mudata, "mdata": mdata}), CLEAN)


def test_another_matrix_of_the_same_cells_is_no_sample():
    unspliced = CLEAN[::-1].copy()
    unspliced.X = unspliced.X // 2
    assert_loads_as(mudata.MuData({"rna": CLEAN.copy(), "unspliced": unspliced}), CLEAN)


def test_a_modality_with_some_of_the_cells_is_no_sample():
    assert_loads_as(mudata.MuData({"part": FIRST.copy(), "all": CLEAN.copy()}, axis=-1), CLEAN)


TOKENS = [np.arange(len(GENES))] * CLEAN.n_obs
LISTS = {
    "X-Atlas": {"gene_token_id": TOKENS, "gene_expression": list(CLEAN.X), "num_features": 2},
    "Tahoe": {"genes": TOKENS, "expressions": list(CLEAN.X), "plate": "plate4"},
    "names": {"genes": [GENES] * CLEAN.n_obs, "counts": list(CLEAN.X), "S_score": 0.5, "MOI": 1},
    "long vectors": {"X": list(np.tile(CLEAN.X, 5))},
    "records": {"umis": [[{"gene": "RPL5", "n": n} for n in row] for row in CLEAN.X.tolist()]},
}


@pytest.mark.parametrize("form", LISTS)
def test_values_in_lists_are_named_as_the_cause(form, tmp_path):
    table = pd.DataFrame(LISTS[form], CLEAN.obs_names).assign(gene_target=TARGETS)
    table.to_parquet(tmp_path / "cells.parquet")
    for data in (table, tmp_path / "cells.parquet"):
        with pytest.raises(InputError, match=r"values are in lists.*AnnData"):
            robid.load_screen(data)


@pytest.mark.parametrize("blank", [None, "", "nan"])
@pytest.mark.parametrize(
    "flag",
    [
        {"is_control": CONTROL},
        {"NT": CONTROL.astype(int)},
        {"isNonTargeting": np.where(CONTROL, "TRUE", "FALSE")},
        {"neg_ctrl_guide": np.where(CONTROL, "yes", "no")},
        {"guide_type": np.where(CONTROL, "negative control", "targeting")},
    ],
    ids="".join,
)
def test_another_column_marks_the_controls(flag, blank):
    assert_loads_as(with_obs(target_gene=np.where(CONTROL, blank, TARGETS), **flag), CLEAN)


def test_blank_cells_that_no_flag_marks_are_dropped():
    cells = with_obs(target_gene=TARGETS.mask(CONTROL), is_control=CONTROL & HALF)
    assert_loads_as(cells, CLEAN[~CONTROL | HALF])


@pytest.mark.parametrize("treatment", ["MALAT1", "MALAT1_10ng"])
@pytest.mark.parametrize(
    "labels",
    [
        TARGETS.replace("non-targeting", "NT") + np.where(HALF, "g1", "g2"),
        TARGETS.mask(CONTROL, np.where(HALF, "NTC_1", "NTC_2")),
    ],
    ids=["guides", "numbered controls"],
)
def test_a_treatment_with_a_measured_gene_is_not_taken_for_the_labels(labels, treatment):
    cells = with_obs(treatment=np.resize(["control", treatment], CLEAN.n_obs), call=labels)
    with pytest.raises(InputError, match="Several columns could hold"):
        robid.load_screen(cells)


def test_a_treatment_does_not_stand_in_for_guides_with_unknown_controls():
    guides = TARGETS.replace("non-targeting", "safe") + "_1"
    cells = with_obs(treatment=np.where(HALF, "control", "MALAT1"), guide=guides)
    with pytest.raises(InputError, match=r"Several columns could hold.*`label: guide`"):
        robid.load_screen(cells)


DRUGS = TARGETS.replace({gene: f"drug {i}" for i, gene in enumerate([*GENES, "HIDDEN"])})


@pytest.mark.parametrize(
    ("control", "settings"),
    [
        ("control", {}),
        ("DMSO", {"control": "DMSO"}),
        ("DMSO", {"label": "drug", "control": "DMSO"}),
        (None, {"label": "drug", "control": "blank"}),
    ],
)
def test_a_drug_screen_opens(control, settings):
    cells = with_obs(line=np.where(HALF, "a", "b"), drug=DRUGS.mask(CONTROL, control))
    with open_source(cells, ReadOptions(**settings)) as source:
        labels = source.labels
    assert [labels.names[code] for code in labels.codes] == list(DRUGS.mask(CONTROL, "control"))
    with pytest.raises(InputError, match=r"No label in the column 'drug' names one measured gene"):
        robid.load_screen(cells, **settings)


@pytest.mark.parametrize(
    "cells",
    [
        ad.AnnData(CLEAN.X, CLEAN.obs, pd.DataFrame(index=IDS)),
        with_obs(guide=DRUGS.str.replace("drug ", "oligo"), stim=np.where(HALF, "ctrl", "LPS")),
    ],
    ids=["genes without symbols", "guides without targets"],
)
def test_labels_that_may_mean_measured_genes_are_no_drugs(cells):
    with pytest.raises(InputError, match="No column names"), open_source(cells, ReadOptions()):
        pass
