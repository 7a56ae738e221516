"""The checks judge the cells that pass the filters, and a fault of few perturbations is a note."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest

from robid.screens.checks import sample
from robid.screens.preprocess import PreprocessingRequest, preprocess_in_memory
from robid.settings.dataset import Preprocessing

GENES = [f"G{i:02d}" for i in range(80)]
LABELS = np.repeat(["control", *GENES], [400] + [40] * len(GENES))
CHECKS = ["depth", "batch", "pooling", "populations"]


def screen(check, odd, genes=GENES, failed=False):
    """Half the cells of the `odd` perturbations have the check's fault.

    Their knock-down has `failed`, as it always has under the fault of `pooling`.
    """
    rng = np.random.default_rng(0)
    faulty = np.isin(LABELS, odd) & (np.arange(len(LABELS)) % 2 == 0)
    idle = faulty & (failed or check == "pooling")
    own = (LABELS[:, None] == np.array(genes)) & ~idle[:, None]
    rate = np.hstack([np.where(own, 5.0, 60), np.full((len(LABELS), 1), 3000)])
    obs = pd.DataFrame({"gene": LABELS, "batch": rng.integers(2, size=len(LABELS))})
    if check == "depth":
        rate[faulty] *= 6
    if check == "batch":
        obs.loc[faulty, "batch"] = 2
    if check == "pooling":
        obs["guide"] = np.char.add(LABELS, np.where(faulty, "_distal", "_near"))
    if check == "populations":
        obs["drug"] = faulty
    var = pd.DataFrame(index=[*genes, "REST"])
    return ad.AnnData(rng.poisson(rate).astype(np.float32), obs.rename(index=str), var)


def findings(cells, strong=None, **settings):
    request = PreprocessingRequest(Preprocessing(min_cells=15, **settings), strong)
    checks = preprocess_in_memory(cells, request).uns["robid"]["history"]["checks"]
    return checks[(checks.level != "ok") & (checks.check != "labels")]


@pytest.mark.parametrize("check", CHECKS)
def test_under_a_tenth_is_a_note_that_names_them_and_advises_nothing(check):
    [found] = findings(screen(check, GENES[:7])).itertuples()
    assert (found.check, found.level) == (check, "note")
    assert "7 of 80 perturbations" in found.message
    assert [gene for gene in GENES if gene in found.message] == GENES[:7]
    assert "`" not in found.message


@pytest.mark.parametrize("check", CHECKS)
def test_a_tenth_is_a_warning_with_a_remedy(check):
    [found] = findings(screen(check, GENES[:8])).itertuples()
    assert (found.check, found.level) == (check, "warning")
    assert "`" in found.message


@pytest.mark.parametrize("check", CHECKS)
def test_few_of_all_but_many_of_the_perturbed_genes_is_a_warning(check):
    [found] = findings(screen(check, GENES[:7], genes=GENES[:40])).itertuples()
    assert (found.check, found.level) == (check, "warning")


@pytest.mark.parametrize("check", CHECKS)
def test_cells_that_a_filter_removes_are_not_judged(check):
    cells = screen(check, GENES[:20], failed=True)
    assert check in set(findings(cells).query("level == 'warning'").check)
    assert findings(cells, strong=frozenset(GENES[20:])).empty
    assert findings(cells, knockdown_percentile=0).empty


def test_pooled_perturbations_outside_the_sample_count(monkeypatch):
    monkeypatch.setattr(sample, "PERTURBATIONS", 7)
    [found] = findings(screen("pooling", GENES[:30])).itertuples()
    assert found.level == "warning"
    assert "30 of 80 perturbations" in found.message
