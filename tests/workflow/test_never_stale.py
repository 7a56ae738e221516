"""When a run exits 0, all that it was asked for exists and equals the result of a clean run."""

import pytest

from tests.workflow.runs import jobs
from tests.workflow.walk import START, STUDY, lay_out, walk

pytestmark = pytest.mark.xdist_group("stale")

RESEEDED, OTHER_DATA = START | {"seed": 5}, START | {"data": 1}


@pytest.fixture
def run(clean, tmp_path):
    """A finished run, copied without `.snakemake`."""
    return clean[START].copy(tmp_path / "run")


def test_a_step_of_the_random_walk(clean, tmp_path):
    """With one key it needs no further clean run. See walk.py for a long walk."""
    assert len(list(walk(tmp_path / "walk", clean, 1, seed=0, keys=["seed"]))) == 1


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


def test_a_copy_is_current_and_gives_the_answer_again(run):
    before, output = run.snapshot(), run()
    assert "Nothing to be done" in output
    assert output.endswith((run.folder / f"results/{STUDY}/headline.txt").read_text())
    written = [file.name for file, time in run.snapshot().items() if before.get(file) != time]
    assert written == [".origins.json"]  # it notes where the input files now lie


@pytest.mark.parametrize(
    ("state", "reason"),
    [(RESEEDED, "seed changed"), (OTHER_DATA, "verify_file")],
    ids=["setting", "data"],
)
def test_a_dry_run_gives_reasons_without_snakemakes_memory_and_does_nothing(state, reason, run):
    changed, before = lay_out(run.folder, state), run.snapshot()
    planned = changed(f"results/{STUDY}/rankings.tsv", "--dry-run", "--rerun-triggers", "mtime")
    assert "is outdated: " in planned
    assert reason in planned
    assert "    reason: " in planned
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
