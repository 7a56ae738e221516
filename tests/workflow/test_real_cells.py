"""The default protocol on real cells."""

import shutil

import anndata as ad
import numpy as np
import pandas as pd
import pytest

import robid
from robid.screens.rpe1_small import read_rpe1_small
from robid.tables import read_tsv
from tests.support import DATA, needs_data
from tests.workflow.runs import QUICK, Run

pytestmark = needs_data
rpe1_group = pytest.mark.xdist_group("rpe1")

# Mean test errors from a separate implementation of the protocol, with other draws.
METHODS = ["mean", "ols", "ridge", "anchor", "drig", "icp", "rob_id", "rob_id_gene"]
EXPECTED = {
    ("predictor", "identifiable"): [0.162, 0.313, 0.160, 0.121, 0.121, 0.150, 0.130, 0.126],
    ("predictor", "non_identifiable"): [0.162, 0.413, 0.160, 0.462, 0.464, 0.227, 0.161, 0.144],
    ("other", "non_identifiable"): [0.356, 0.243, 0.340, 0.262, 0.262, 0.342, 0.359, 0.241],
}


@pytest.fixture(scope="module")
def rpe1(tmp_path_factory):
    run = Run(tmp_path_factory.mktemp("rpe1"))
    (run.folder / "resources").mkdir()
    for file in (DATA / "rpe1_small").iterdir():
        shutil.copyfile(file, run.folder / "resources" / file.name)
    run(dataset="rpe1_small", figures={"dpi": 40, "pdf": False})
    return run.folder / "results/rpe1_small/drig10"


@rpe1_group
def test_rpe1_small_holds_the_restored_cells(rpe1):
    screen, expected = (
        ad.read_h5ad(rpe1.parent / "screen.h5ad"),
        pd.read_csv(DATA / "rpe1_drig10.csv"),
    )
    assert list(screen.obs["interventions"]) == list(expected.pop("interventions"))
    np.testing.assert_array_equal(screen[:, list(expected)].X, expected)


def test_rpe1_small_can_keep_its_zeros_as_published():
    files = (DATA / "rpe1_small" / name for name in ("cp_training_pooled.csv", "cp_test.csv"))
    expected = pd.read_csv(DATA / "rpe1_drig10_published.csv")
    pd.testing.assert_frame_equal(read_rpe1_small(*files, False), expected, check_exact=True)


@rpe1_group
@pytest.mark.parametrize("group", EXPECTED, ids=" ".join)
def test_rpe1_errors(group, rpe1):
    plain, informed = (
        read_tsv(rpe1 / name).set_index(["kind", "regime", "method"]).mse.sort_index()[group]
        for name in ("rankings.tsv", "rankings_informed.tsv")
    )
    for method, expected in zip(METHODS, EXPECTED[group], strict=True):
        found = plain.get(method, informed[method])
        if (method, group[0]) == ("icp", "predictor"):  # it swings with the draws
            assert 0.15 * 0.9 <= found <= 0.25
        else:
            assert found == pytest.approx(expected, rel=0.1)
    assert informed["rob_id_gene"] <= 1.08 * informed.drop("rob_id_gene").min()


@rpe1_group
def test_rpe1_report_shows_the_four_findings(rpe1):
    verdicts = read_tsv(rpe1 / "claims.tsv").set_index("claim").verdict
    assert verdicts["ranking_changes"] == "supported"
    assert verdicts["rob_id_beats_mean"] == "inconclusive"
    assert verdicts["rob_id_beats_ols_under_other"] == "contradicted"
    coverage = read_tsv(rpe1 / "coverage.tsv").set_index(["k", "kind", "shifts", "method"])
    assert coverage.mse[4, "predictor", "all", "rob_id"] == pytest.approx(0.16, rel=0.1)
    assert coverage.log_change_high[4, "predictor", "all", "rob_id"] < 0
    page = (rpe1 / "report.html").read_text()
    assert all(text in page for text in ("This is a tie", "With k = 4", "<td>RPL23</td>"))


def test_tapseq_runs_from_an_awkward_folder_and_owns_up_to_its_weak_shifts(tmp_path):
    folder = tmp_path / "mes données, été"
    folder.mkdir()
    shutil.copyfile(DATA / "tapseq.h5ad", folder / "tap séq.h5ad")
    output = Run(folder)(dataset="tap séq.h5ad", panel="perturbed")
    results = folder / "results/tap séq/perturbed"
    no_span = read_tsv(results / "draws.tsv").span_rank == 0
    assert 0.4 <= no_span.mean() <= 0.6
    assert read_tsv(results / "rankings.tsv").no_span_share[0] == pytest.approx(no_span.mean())
    sentence = f"Training showed no shift in {no_span.sum()} of 390 draws"
    assert sentence in output
    assert sentence in (results / "report.html").read_text().split('id="figures"')[0]
    assert len(list(results.glob("figures/*.pdf"))) == len(list(results.glob("figures/*.png"))) == 9


def test_a_narrow_grid_shows_at_its_edge():
    narrow = {"anchor": {"gamma": 20, "grid": {"gamma": [10, 20, 50]}}}
    options = QUICK | {"panel": "drig10", "methods": ["anchor"], "method_settings": narrow}
    chosen = robid.run_study(DATA / "rpe1_drig10.csv", **options).selected
    tuned = chosen[chosen.selection != "fixed"]
    assert list(tuned.at_grid_edge) == list(tuned.setting != "gamma=20")
    assert tuned.query("regime == 'non_identifiable'").at_grid_edge.mean() > 0.5
