"""When a run exits 0, all that it was asked for exists and equals the result of a clean run."""

import pytest

from tests.workflow.runs import jobs
from tests.workflow.walk import START, STUDY, CleanRuns, lay_out, walk

pytestmark = pytest.mark.xdist_group("stale")

RESEEDED, OTHER_DATA = START | {"seed": 5}, START | {"data": 1}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return CleanRuns(tmp_path_factory.mktemp("clean"))


@pytest.fixture
def run(clean, tmp_path):
    """A finished run, copied without `.snakemake`."""
    return clean[START].copy(tmp_path / "run")


def test_a_random_walk(clean, tmp_path):
    done = [action for step in walk(tmp_path / "walk", clean, 3, seed=0) for action in step]
    assert len(set(done)) >= 6


def test_a_killed_job(run, clean):
    reseeded = lay_out(run.folder, RESEEDED)
    assert reseeded.harmed("fit", "kill") != 0
    reseeded()
    clean.check(reseeded, RESEEDED)
    assert clean[RESEEDED].tables(STUDY) != clean[START].tables(STUDY)


def test_broken_data_are_refused_every_time(run):
    broken = lay_out(run.folder, START | {"data": None})
    for _ in range(2):
        assert "Error: Cannot use cells.csv" in broken(succeeds=False)


@pytest.mark.parametrize("state", [RESEEDED, OTHER_DATA], ids=["setting", "data"])
def test_a_change_is_seen_without_snakemakes_memory_and_a_dry_run_does_nothing(state, run):
    assert jobs(run("--dry-run")) == []
    changed, before = lay_out(run.folder, state), run.snapshot()
    planned = changed(f"results/{STUDY}/rankings.tsv", "--dry-run", "--rerun-triggers", "mtime")
    assert "is outdated: " in planned
    assert "summarise" in jobs(planned)
    assert run.snapshot() == before


def test_going_back_after_ctrl_c(run, clean):
    assert run.harmed("summarise", "interrupt", selection="oracle") != 0
    run()
    clean.check(run, START)


def test_a_table_that_was_edited_is_made_again(run, clean):
    table = run.folder / f"results/{STUDY}/rankings.tsv"
    table.write_text(table.read_text().replace("1", "2"))
    run()
    clean.check(run, START)


def test_leftovers_are_removed_or_marked(run):
    results = run.folder / "results"
    run(panel=["genes.txt", "perturbed"], figures={"dpi": 40, "pdf": True})
    assert (results / "comparison/rankings.tsv").exists()
    assert list(results.glob(f"{STUDY}/figures/*.pdf"))
    other = run.tables("cells/perturbed")

    lay_out(run.folder, OTHER_DATA)(f"results/{STUDY}/rankings.tsv")
    assert not (results / "comparison").exists()
    assert not [*results.glob(f"{STUDY}/figures/*"), *results.glob(f"{STUDY}/*.html")]
    assert [file.parent.name for file in results.rglob("OUTDATED.txt")] == ["perturbed"]
    assert run.tables("cells/perturbed") == other
