"""What the releases wrote, named and computed still holds."""

import pickle
import shutil
import zipfile
from functools import cache
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
import pytest

import robid
from robid.analyses.shared.upgrade import upgrade_tables
from robid.methods.registry import DEFAULT_METHODS
from robid.tables import read_tsv
from robid.wiring.plan import Invocation, Plan
from tests.screens.files import small_screen
from tests.support import DATA, assert_same_table, needs_data
from tests.workflow.runs import QUICK, Run, jobs

HERE = Path(__file__).parent
SMALL = {"panel": "perturbed", "methods": ["ols", "anchor", "rob_id", "rob_id_gene"], "repeats": 2}
FIRST, SECOND, THIRD, FOURTH = "257fcd5", "4702921", "a70a46c", "9a61ee9"
FROM_INTERVALS = "(^|_)(low|high)$|^verdict$|^reason$"  # 0.5.0 widened the intervals over targets
each_release = pytest.mark.parametrize("release", [FIRST, SECOND, THIRD, FOURTH])


@cache
def study_as_released(name):
    """The default study, after the changelog's steps back to the defaults of 0.4.0."""
    settings = {
        "methods": [method for method in DEFAULT_METHODS if method != "rob_id_auto"],
        "method_settings": {"rob_id_gate": {"carry_over": 0}},
        "sensitivity": {"predictors": None},
        "planted": None,
    }
    if name == "rpe1":
        return robid.run_study(DATA / "rpe1_drig10.csv", panel="drig10", **settings)
    return robid.run_study(name, **settings)


def unpacked(release, name, folder):
    with zipfile.ZipFile(HERE / release / f"{name}.zip") as archive:
        archive.extractall(folder)
    return folder


@pytest.mark.xdist_group("released studies")
@pytest.mark.parametrize("name", ["demo", pytest.param("rpe1", marks=needs_data)])
@each_release
def test_the_pinned_tables(release, name, tmp_path):
    results = study_as_released(name)
    for file in unpacked(release, f"{name}_tables", tmp_path).iterdir():
        if (corrected := HERE / "corrected" / name / file.name).exists():
            file = corrected
        pinned = (read_tsv if file.suffix == ".tsv" else pd.read_parquet)(file)
        if release != FOURTH:  # earlier releases lacked the symbols of unmeasured genes
            pinned = pinned.drop(columns="perturbation_symbol", errors="ignore")
        pinned = pinned.drop(columns=pinned.filter(regex=FROM_INTERVALS).columns)
        found = results.table(file.stem)
        if "setting" in found:
            found["setting"] = found.setting.replace("carry_over=0, ", "", regex=True)
        if "method" in pinned:
            found = found[found.method.isin(pinned.method)]
        assert_same_table(found[list(pinned)], pinned)


@pytest.mark.xdist_group("released studies")
@needs_data
def test_the_pinned_intervals_are_widened_as_a_pool_of_one_was(tmp_path):
    folder = unpacked(FOURTH, "rpe1_tables", tmp_path)
    old, new = read_tsv(folder / "comparisons.tsv"), study_as_released("rpe1").comparisons
    widening = np.sqrt((1 + (old.n_targets - 1) * 0.05) / 0.95)
    expected = old.ratio * (old.ratio_high / old.ratio) ** widening
    np.testing.assert_allclose(new.ratio_high, expected, rtol=1e-8)
    row = new.query("kind == 'predictor' and method == 'anchor' and versus == 'rob_id'").iloc[0]
    assert [row.ratio_low, row.ratio_high] == pytest.approx([0.891, 1.005], abs=5e-4)
    verdicts = (
        t.verdict[0] for t in (read_tsv(folder / "claims.tsv"), study_as_released("rpe1").claims)
    )
    assert list(verdicts) == ["supported", "inconclusive"]


@each_release
def test_its_results_open_whole(release, tmp_path):
    folder = unpacked(release, "small_run", tmp_path) / "results/small/perturbed"
    results = robid.Results.read(folder)
    stored = [*folder.glob("*.tsv"), *folder.glob("*.parquet"), *folder.parent.glob("*.tsv")]
    assert results.tables == sorted(file.stem for file in stored)
    assert_same_table(results.rankings, read_tsv(folder / "rankings.tsv"))
    assert "Rob-ID" in repr(results)
    assert "Its intervals are too narrow" in " ".join(repr(results).split())
    results.write(tmp_path / "again", dpi=30, pdf=False)
    assert (tmp_path / "again/figures/curves.png").exists()


@each_release
def test_its_tables_keep_their_columns_and_gain_only_what_is_blank_or_exact(release, tmp_path):
    folder = unpacked(release, "small_run", tmp_path) / "results/small/perturbed"
    results = robid.Results.read(folder)
    for file in folder.glob("*.tsv"):
        stored, found = read_tsv(file), results.table(file.stem)
        pd.testing.assert_frame_equal(found[list(stored)], stored, check_exact=True)
        for column in set(found) - set(stored):
            if (file.stem, column) == ("selected", "share"):
                choices = found.groupby(["method", "target", "selection", "kind", "regime"])
                assert (choices.share.sum() == 1).all()
            else:
                assert found[column].isna().all(), (file.stem, column)


def test_pickled_results_are_upgraded_as_stored_ones_are(tmp_path):
    folder = unpacked(THIRD, "small_run", tmp_path) / "results/small/perturbed"
    read = robid.Results.read(folder)
    stored = {file.name: file.read_bytes() for file in folder.glob("*.tsv")}
    old = robid.Results(read.about, read.files | stored)
    assert "worst_mse" not in old.ranking  # the pickle now holds this table parsed, too
    unpickled = pickle.loads(pickle.dumps(old))
    assert unpickled.files == read.files
    assert repr(unpickled) == repr(read)


def test_a_comparison_that_was_pickled_without_its_screens_still_prints(tmp_path):
    folder = unpacked(FOURTH, "small_run", tmp_path) / "results/small/perturbed"
    board = robid.compare([folder])
    text, screens = repr(board), board.ratios.pop("screen")
    unpickled = pickle.loads(pickle.dumps(board))
    assert list(unpickled.ratios.screen) == list(screens)
    assert repr(unpickled) == text


def test_the_tables_of_this_release_are_read_unchanged():
    files = robid.run_study(small_screen(), **QUICK | SMALL).files
    assert upgrade_tables(files) == files


def read_screen(release, file):
    """Each of its few genes is a large target, which the first three releases did not correct.

    Their screens lose the recorded total here, so that today's code does not correct them either.
    """
    screen = ad.read_h5ad(file)
    if release != FOURTH:
        del screen.uns["robid"]["target_sum"]
    return screen


@each_release
def test_its_screen_gives_its_results_and_every_column_is_still_there(release, tmp_path):
    folder = unpacked(release, "small_run", tmp_path) / "results/small"
    old = robid.Results.read(folder / "perturbed")
    new = robid.run_study(read_screen(release, folder / "screen.h5ad"), **QUICK | SMALL)
    for name in set(old.tables) - {"preprocessing", "inputs"}:
        assert set(old.table(name)) <= set(new.table(name)), name
    np.testing.assert_allclose(*(np.stack(r.coefficients.coef) for r in (new, old)), atol=1e-9)


def run_in(folder, **config):
    sha256 = read_tsv(folder / "results/small/inputs.tsv").sha256[0]
    source = {"urls": ["http://127.0.0.1:9/small.h5ad"], "sha256": sha256}
    return Run(folder, QUICK | SMALL | {"dataset": "small", "datasets": {"small": source}} | config)


@pytest.mark.parametrize("release", [FIRST, SECOND])
def test_a_folder_without_a_list_is_refused_with_the_way_on(release, tmp_path):
    run = run_in(unpacked(release, "small_run", tmp_path))
    before = run.snapshot()
    for target in ("all", "results/small/screen.h5ad"):
        assert "move the dataset's whole folder out of results/" in run(target, succeeds=False)
    assert {file for file, time in run.snapshot().items() if before.get(file) != time} <= {
        tmp_path / "results/.origins.json"
    }


@pytest.mark.slow
@pytest.mark.parametrize("release", [FIRST, SECOND])
def test_its_screen_works_as_a_path(release, tmp_path):
    (unpacked(release, "small_run", tmp_path) / "results/small").rename(tmp_path / "old")
    source = {"path": "old/screen.h5ad"}
    Run(tmp_path, QUICK | SMALL)("answer", dataset="small", datasets={"small": source})
    now = robid.run_study(small_screen(), **QUICK | SMALL)
    both = (robid.Results.read(tmp_path / "results/small/perturbed"), now)
    np.testing.assert_allclose(*(np.stack(r.coefficients.coef) for r in both), atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("has_source", [True, False])
@pytest.mark.parametrize("release", [THIRD, FOURTH])
def test_a_folder_with_lists_is_reused(release, has_source, tmp_path):
    folder = unpacked(release, "small_run", tmp_path) / "results/small"
    (folder / "known_figures.tsv").unlink()
    (folder / "perturbed/notes.txt").write_text("mine")
    if not has_source:
        (tmp_path / "resources/small.h5ad").unlink()
    now = robid.run_study(small_screen(), **QUICK | SMALL).rankings
    run = run_in(tmp_path, panel=["perturbed", "most_expressed_5"], shards=1)
    assert ("screen.h5ad is used" in " ".join(run().split())) != has_source
    assert_same_table(robid.Results.read(folder / "perturbed").rankings, now)
    assert (folder / "perturbed/notes.txt").read_text() == "mine"
    assert read_tsv(folder / "known_figures.tsv").set_index("figure").found["controls"] == 150
    assert jobs(run("--dry-run")) == []


@pytest.mark.parametrize(
    ("release", "methods"), [(FIRST, 9), (SECOND, 11), (THIRD, 11), (FOURTH, 11)]
)
def test_its_config_still_means_the_same(release, methods, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    now = Plan.from_config({}, Invocation(tmp_path))
    (tmp_path / "config").mkdir()
    shutil.copy(HERE / release / "config.yaml", tmp_path / "config")
    then = Plan.from_config({}, Invocation(tmp_path))
    assert then.studies == now.studies
    assert len(then.methods) == methods
    assert all(method in now.methods for method in then.methods)
    differing = {key for key, value in then.config if value != getattr(now.config, key)}
    assert differing <= {"panel", "methods", "method_settings", "training_cells"}
