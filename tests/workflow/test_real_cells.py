"""The default protocol on real cells."""

import shutil

import anndata as ad
import numpy as np
import pandas as pd
import pytest

import robid
from robid.analyses import figure_names
from robid.analyses.planted import describe_lead
from robid.screens.published import read_rpe1_small
from robid.settings.layers import load_config
from robid.tables import read_tsv
from tests.server import serve
from tests.support import DATA, default_study, needs_data
from tests.workflow.runs import QUICK, Run

pytestmark = needs_data
rpe1_group = pytest.mark.xdist_group("default studies")

# Mean test errors from a separate implementation of the protocol, with other draws.
METHODS = ["mean", "ols", "ridge", "anchor", "drig", "icp", "rob_id", "rob_id_gene"]
EXPECTED = {
    ("predictor", "identifiable"): [0.162, 0.313, 0.160, 0.121, 0.121, 0.150, 0.130, 0.126],
    ("predictor", "non_identifiable"): [0.162, 0.413, 0.160, 0.462, 0.464, 0.227, 0.161, 0.144],
    ("other", "non_identifiable"): [0.356, 0.243, 0.340, 0.262, 0.262, 0.342, 0.359, 0.241],
}


@pytest.fixture(scope="module")
def rpe1():
    return default_study("rpe1")


def test_rpe1_small_holds_the_restored_cells(tmp_path):
    shutil.copytree(DATA / "rpe1_small", tmp_path / "resources", copy_function=shutil.copyfile)
    (tmp_path / "resources").chmod(0o755)
    Run(tmp_path)("results/rpe1_small/screen.h5ad", dataset="rpe1_small")
    screen = ad.read_h5ad(tmp_path / "results/rpe1_small/screen.h5ad")
    expected = pd.read_csv(DATA / "rpe1_drig10.csv")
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
        rpe1.table(name).set_index(["kind", "regime", "method"]).mse.sort_index()[group]
        for name in ("rankings", "rankings_informed")
    )
    for method, expected in zip(METHODS, EXPECTED[group], strict=True):
        found = plain.get(method, informed[method])
        if (method, group[0]) == ("icp", "predictor"):  # it swings with the draws
            assert 0.15 * 0.9 <= found <= 0.25
        else:
            assert found == pytest.approx(expected, rel=0.1)
    assert informed["rob_id_gene"] <= 1.08 * informed.drop("rob_id_gene").min()


@rpe1_group
def test_rpe1_shows_the_four_findings(rpe1):
    verdicts = rpe1.claims.set_index("claim").verdict
    assert verdicts["ranking_changes"] == "inconclusive"  # its identifiable half is narrow
    assert verdicts["rob_id_beats_anchor"] == "supported"
    assert verdicts["rob_id_beats_mean"] == "inconclusive"
    assert verdicts["rob_id_beats_ols_under_other"] == "contradicted"
    coverage = rpe1.coverage.set_index(["k", "kind", "shifts", "method"])
    assert coverage.mse[4, "predictor", "all", "rob_id"] == pytest.approx(0.16, rel=0.1)
    assert coverage.log_change[4, "predictor", "all", "rob_id"] < 0


@rpe1_group
def test_on_rpe1_rob_ids_lead_is_gone_with_modest_effects_and_smaller_with_more_predictors(rpe1):
    assert "stops being ahead at a size of 0.25" in describe_lead(rpe1)
    errors = rpe1.table("planted", method="rob_id", regime="non_identifiable").mse
    assert list(errors) == pytest.approx([0.16, 0.23, 0.68, 2.3], rel=0.25)  # the signs differ
    claim = rpe1.table("claims_by_sensitivity", claim="ranking_changes", factor="predictors")
    assert list(np.exp(claim.non_identifiable)) == pytest.approx([2.29, 1.31], abs=0.005)


@pytest.mark.slow
def test_tapseq_runs_from_an_awkward_folder_and_owns_up_to_its_weak_shifts(tmp_path):
    folder = tmp_path / "mes données, été"
    folder.mkdir()
    shutil.copyfile(DATA / "tapseq.h5ad", folder / "tap $é;{c}.h5ad")
    (folder / "faulty.py").write_text("def fit(training):\n    raise ValueError('no')\n")
    config = QUICK | {"repeats": 10, "figures": {"dpi": 40, "pdf": True, "all": True}}
    config["training_cells"] = 20
    config["methods"] = [*QUICK["methods"], "faulty.py"]
    output = Run(folder, config)(dataset="tap $é;{c}.h5ad", panel="perturbed")
    assert "faulty is unranked: failed on" in output
    results = folder / "results/tap _é__c_/perturbed"
    no_span = read_tsv(results / "draws.tsv").span_rank == 0
    assert 0.4 <= no_span.mean() <= 0.6
    assert read_tsv(results / "rankings.tsv").no_span_share[0] == pytest.approx(no_span.mean())
    assert f"did not visibly shift in {no_span.mean():.0%} of the" in " ".join(output.split())
    for end in ("png", "pdf"):
        assert {file.stem for file in results.glob(f"figures/*.{end}")} == set(figure_names()) - {
            "coverage",
            "planted",
            "sensitivity",
        }


def test_a_narrow_grid_shows_at_its_edge():
    narrow = {"anchor": {"gamma": 20, "grid": {"gamma": [10, 20, 50]}}}
    options = QUICK | {"panel": "drig10", "methods": ["anchor"], "method_settings": narrow}
    chosen = robid.run_study(DATA / "rpe1_drig10.csv", **options).selected
    tuned = chosen[chosen.selection != "fixed"]
    assert list(tuned.at_grid_edge) == list(tuned.setting != "gamma=20")
    assert tuned.query("regime == 'non_identifiable'").at_grid_edge.mean() > 0.5


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "panel", "targets"),
    [("light_tunnel", "sensors", 6), ("gasperini_small", "perturbed", 10)],
)
def test_a_small_dataset_runs_from_its_download_to_its_report(name, panel, targets, tmp_path):
    file = load_config().datasets[name].file
    with serve({file: DATA / file}) as server:
        Run(tmp_path, QUICK)(dataset=name, datasets={name: {"urls": [f"{server.url}/{file}"]}})
    results = robid.Results.read(tmp_path / "results" / name / panel)
    assert len(results.tasks) == targets
    assert "differs" not in set(results.known_figures.outcome)
    assert (tmp_path / "results" / name / panel / "report.html").exists()


@needs_data
@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "settings", "cells"),
    [
        ("tapseq.h5ad", {}, 100),
        ("papalexi.h5ad", {}, 200),
        ("gasperini_inference_input.h5mu", {"dataset": "gasperini_small"}, 50),
    ],
)
def test_weak_screens_show_their_shifts_at_the_defaults(file, settings, cells):
    results = robid.run_study(DATA / file, **settings)
    assert results.about.settings.training_cells == cells  # as a separate prototype found
    assert results.no_span_share <= 0.25
