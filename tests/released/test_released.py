"""What the releases wrote, named and computed still holds."""

import shutil
import zipfile
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
import pytest

import robid
from robid.tables import read_tsv
from robid.wiring.plan import Invocation, Plan
from tests.support import assert_same_table, default_study, needs_data
from tests.workflow.runs import QUICK, Run, jobs

HERE = Path(__file__).parent
SMALL = {"panel": "perturbed", "methods": ["ols", "anchor", "rob_id", "rob_id_gene"], "repeats": 2}
FIRST, SECOND = "257fcd5", "4702921"
each_release = pytest.mark.parametrize("release", [FIRST, SECOND])


def unpacked(release, name, folder):
    with zipfile.ZipFile(HERE / release / f"{name}.zip") as archive:
        archive.extractall(folder)
    return folder


@pytest.mark.xdist_group("default studies")
@pytest.mark.parametrize("name", ["demo", pytest.param("rpe1", marks=needs_data)])
@each_release
def test_the_pinned_tables(release, name, tmp_path):
    results = default_study(name)
    for file in unpacked(release, f"{name}_tables", tmp_path).iterdir():
        if (corrected := HERE / "corrected" / name / file.name).exists():
            file = corrected
        pinned = (read_tsv if file.suffix == ".tsv" else pd.read_parquet)(file)
        found = results.table(file.stem)
        if "method" in pinned:
            found = found[found.method.isin(pinned.method)]
        assert_same_table(found[list(pinned)], pinned)


@each_release
def test_its_results_open_whole(release, tmp_path):
    folder = unpacked(release, "small_run", tmp_path) / "results/small/perturbed"
    results = robid.Results.read(folder)
    stored = [*folder.glob("*.tsv"), *folder.glob("*.parquet"), *folder.parent.glob("*.tsv")]
    assert results.tables == sorted(file.stem for file in stored)
    assert_same_table(results.rankings, read_tsv(folder / "rankings.tsv"))
    assert "Rob-ID" in repr(results)
    results.write(tmp_path / "again", dpi=30, pdf=False)
    assert (tmp_path / "again/figures/curves.png").exists()


@each_release
def test_its_screen_gives_its_results_and_every_column_is_still_there(release, tmp_path):
    folder = unpacked(release, "small_run", tmp_path) / "results/small"
    old = robid.Results.read(folder / "perturbed")
    new = robid.run_study(ad.read_h5ad(folder / "screen.h5ad"), **QUICK | SMALL)
    for name in set(old.tables) - {"preprocessing", "inputs"}:
        assert set(old.table(name)) <= set(new.table(name)), name
    np.testing.assert_allclose(*(np.stack(r.coefficients.coef) for r in (new, old)), atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("release", "notice"),
    [(FIRST, "recorded no settings"), (SECOND, "another version of the code")],
)
def test_its_folder_is_robids_and_its_screen_stands_in_for_the_source(release, notice, tmp_path):
    folder = unpacked(release, "small_run", tmp_path) / "results/small"
    (folder / "known_figures.tsv").unlink()
    (folder / "perturbed/notes.txt").write_text("mine")
    sha256 = read_tsv(folder / "inputs.tsv").sha256[0]
    screen, work = (folder / "screen.h5ad").read_bytes(), [*folder.glob("perturbed/work/**/*.*")]
    source = {"urls": ["http://127.0.0.1:9/small.h5ad"], "sha256": sha256}
    config = {"dataset": "small", "datasets": {"small": source}, "shards": 1}
    run = Run(tmp_path, QUICK | SMALL | config)
    for text in (run(), (folder / "perturbed/report.html").read_text()):
        assert notice in " ".join(text.split())
    assert (folder / "screen.h5ad").read_bytes() == screen
    assert (folder / "perturbed/notes.txt").read_text() == "mine"
    known = read_tsv(folder / "known_figures.tsv").set_index("figure")
    assert known.found["controls"] == 150
    assert (known.outcome["source_cells"] == "needs the source") == (release == FIRST)
    assert {file.name for file in work if file.exists()} <= {"1of1.zip"}  # that name is still used
    assert jobs(run("--dry-run")) == []
    other = {"small": source | {"sha256": "0" * 64}}
    assert "download_file" in jobs(run("--dry-run", datasets=other))


@pytest.mark.parametrize(("release", "methods"), [(FIRST, 9), (SECOND, 10)])
def test_its_config_still_means_the_same(release, methods, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    now = Plan.of({}, Invocation(tmp_path))
    (tmp_path / "config").mkdir()
    shutil.copy(HERE / release / "config.yaml", tmp_path / "config")
    then = Plan.of({}, Invocation(tmp_path))
    assert then.studies == now.studies
    assert len(then.methods) == methods
    assert all(method in now.methods for method in then.methods)
    differing = {key for key, value in then.config if value != getattr(now.config, key)}
    assert differing <= {"panel", "methods", "method_settings"}
