"""The workflow deletes or overwrites only what it wrote, and never an input."""

import pytest

from robid.files.writing import write_text
from tests.workflow.walk import START, STUDY


def test_a_dataset_where_its_screen_would_go_is_refused(stubs, tmp_path):
    run, file = stubs.at(tmp_path, START), tmp_path / "results/mine/screen.h5ad"
    write_text(file, "raw counts")
    output = run(succeeds=False, dataset="mine", datasets={"mine": {"path": str(file)}})
    assert "Error: results/mine/screen.h5ad is an input" in output
    assert file.read_text() == "raw counts"


@pytest.mark.parametrize(
    "change",
    [
        {"dataset": "cells", "datasets": {"cells": {"path": "results/cells/screen.h5ad"}}},
        {"panel": "genes", "panels": {"genes": {"path": f"results/{STUDY}/tasks.tsv"}}},
    ],
    ids=["the stored screen", "a table as the panel"],
)
def test_a_result_that_serves_as_an_input_stays(change, stubbed):
    (stubbed.folder / "results/.origins.json").unlink()
    before = stubbed.snapshot()
    assert "is an input" in stubbed("--forceall", succeeds=False, **change)
    assert before.items() <= stubbed.snapshot().items()


def test_a_users_file_where_a_result_would_go_is_named_before_any_job(stubs, tmp_path):
    run, file = stubs.at(tmp_path, START), tmp_path / f"results/{STUDY}/targets.tsv"
    write_text(file, "mine")
    assert f"Error: results/{STUDY}/targets.tsv was not written by robid" in run(succeeds=False)
    assert [path for path in run.snapshot() if path.name != ".origins.json"] == [file]


def test_a_users_files_among_robids_survive_a_run_that_replaces_everything(stubs, stubbed):
    names = ["logs/errors/slurm-1.txt", "logs/cells/preprocess.log", "results/cells/notes/a.tsv"]
    names += [f"results/{STUDY}/{name}" for name in ("figures/summary.pdf", "work/a.npz", "a.tsv")]
    names += ["results/comparison/rankings.tsv"]
    for name in names:
        write_text(stubbed.folder / name, "mine")
    stubs.at(stubbed.folder, START | {"data": 1})()
    assert {(stubbed.folder / name).read_text() for name in names} == {"mine"}
    assert not (stubbed.folder / "results/cells/notes/OUTDATED.txt").exists()
    refusal = stubbed(succeeds=False, figures={"pdf": True})
    assert "figures/summary.pdf was not written by robid" in refusal


def test_a_pdf_stays_only_while_it_is_drawn_with_its_png(stubbed):
    for pdf in (True, False):
        stubbed(figures={"pdf": pdf})
        assert any(stubbed.folder.glob(f"results/{STUDY}/figures/*.pdf")) == pdf
