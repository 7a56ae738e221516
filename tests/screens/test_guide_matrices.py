"""Guide calls in a matrix give the screen that a column of labels gives."""

import anndata as ad
import mudata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import robid
from robid.errors import InputError
from tests.screens.files import GENES, IDS, save, small_screen
from tests.support import DATA, needs_data

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning")
LABELLED = small_screen()
TARGETS = LABELLED.obs["gene"].astype(str)
GUIDES = "sg" + TARGETS + "-" + np.resize(["1", "2"], LABELLED.n_obs)
CALLS = pd.get_dummies(GUIDES)


def unlabelled(**obsm):
    return ad.AnnData(LABELLED.X, LABELLED.obs[["batch"]], LABELLED.var, obsm=obsm)


def modalities(calls=CALLS, cells=slice(None)):
    """The guides have names that say nothing, and their targets are ids."""
    targets = [guide[2:-2] for guide in calls]
    var = pd.DataFrame(
        {"target_gene": [dict(zip(GENES, IDS, strict=True)).get(t, t) for t in targets]},
        index=[f"oligo{i}" for i in range(len(targets))],
    )
    counts = sparse.csr_matrix(40.0 * calls + 1)
    guides = ad.AnnData(counts, calls[[]], var, layers={"assigned": sparse.csc_matrix(1 * calls)})
    return mudata.MuData({"rna": unlabelled(), "sgRNA": guides[cells].copy()})


def assert_as_labelled(screen):
    expected = robid.load_screen(LABELLED)
    np.testing.assert_array_equal(screen.X, expected.X)
    symbols = dict(zip(IDS, GENES, strict=True))
    labels = [symbols.get(label, label) for label in screen.obs["perturbation"]]
    assert labels == list(expected.obs["perturbation"])


@pytest.mark.parametrize("calls", [CALLS, CALLS.astype(float).where(CALLS), CALLS.astype("Int8")])
def test_a_table_in_obsm(calls, tmp_path):
    cells = unlabelled(which=calls, X_pca=np.ones((len(calls), 2)))
    assert_as_labelled(robid.load_screen(cells))
    assert_as_labelled(robid.load_screen(save(cells, tmp_path / "a.h5ad"), guide_matrix="which"))
    assert robid.load_screen(cells, split_by="guide").obs["perturbation"].nunique() == 1 + 7 * 2


def test_a_modality_in_memory_and_in_a_file_whatever_its_order(tmp_path):
    cells = modalities(cells=slice(None, None, -1))
    assert_as_labelled(robid.load_screen(cells))
    with ad.settings.override(allow_write_nullable_strings=True):
        cells.write(tmp_path / "cells.h5mu")
    assert_as_labelled(robid.load_screen(tmp_path / "cells.h5mu", guide_matrix="mod/sgRNA"))


def test_cells_with_several_guides_and_with_none():
    calls = CALLS.copy()
    first = np.flatnonzero(TARGETS == "RPL5")[:4]
    calls.loc[calls.index[first[0]], "sgRPS3-1"] = True
    calls.loc[calls.index[first[1]], "sgnon-targeting-1"] = True
    calls.loc[calls.index[first[2]], "sgHIDDEN-1"] = True
    calls.iloc[first[3]] = False
    labels = robid.load_screen(modalities(calls)).obs["perturbation"].reindex(calls.index[first])
    assert list(labels[:3]) == [f"{IDS[0]}+{IDS[1]}", IDS[0], f"{IDS[0]}+HIDDEN"]
    assert pd.isna(labels.iloc[3])


@pytest.mark.parametrize("sign", "|_")
def test_two_ids_are_a_pair_and_not_one_gene_with_its_symbol(sign):
    cells = LABELLED.copy()
    labels = TARGETS.replace(dict(zip(GENES, IDS, strict=True)))
    cells.obs["gene"] = labels.replace("HIDDEN", sign.join(IDS[:2]))
    assert (robid.load_screen(cells).obs["perturbation"] == "+".join(IDS[:2])).sum() == 45


@pytest.mark.parametrize(
    ("cells", "settings", "words"),
    [
        (unlabelled(umis=30 * CALLS + 1), {}, "obsm/umis holds guide counts.*crispat"),
        (modalities(), {"guide_matrix": "mod/sgRNA/X"}, "holds guide counts"),
        (unlabelled(a=CALLS, b=CALLS[::-1].set_axis(CALLS.index)), {}, "disagree: obsm/a, obsm/b"),
        (unlabelled(a=CALLS.to_numpy()), {"guide_matrix": "obsm/a"}, "must be a DataFrame"),
    ],
)
def test_what_is_no_calls_is_refused(cells, settings, words):
    with pytest.raises(InputError, match=words):
        robid.load_screen(cells, **settings)


def test_a_column_of_labels_goes_first():
    cells = LABELLED.copy()
    cells.obsm["guide_counts"] = 30 * CALLS + 1
    assert_as_labelled(robid.load_screen(cells))


@needs_data
def test_gasperini():
    sizes = robid.load_screen(DATA / "gasperini_inference_input.h5mu").obs["perturbation"]
    sizes = sizes.value_counts()
    alone = sizes[sizes.index.str.fullmatch(r"ENSG\d+")]
    assert (sizes["control"], len(alone), alone.min(), alone.max()) == (3516, 10, 291, 529)
