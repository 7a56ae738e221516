"""The workflow deletes or overwrites only what it wrote, and never an input."""

import pytest

from robid.files.writing import read_json, write_text
from tests.workflow.runs import CLUSTER
from tests.workflow.walk import START, STUDY

pytestmark = pytest.mark.slow


def test_a_dataset_where_its_screen_would_go_is_refused_until_one_moves(stubs, tmp_path):
    run, file = stubs.at(tmp_path, START), tmp_path / "results/mine/screen.h5ad"
    write_text(file, "raw counts")
    output = run(succeeds=False, dataset="mine", datasets={"mine": {"path": str(file)}})
    assert "Error: results/mine/screen.h5ad is an input" in output
    assert "use its new path from then on, or have the results go elsewhere" in output
    assert file.read_text() == "raw counts"
    elsewhere = stubs.at(tmp_path / "elsewhere", START)
    for other, path in ((elsewhere, file), (run, tmp_path / "moved.h5ad")):
        file.rename(path)
        other("results/mine/screen.h5ad", dataset="mine", datasets={"mine": {"path": str(path)}})
        assert (other.folder / "results/mine/screen.h5ad").read_text() == "fact data=raw counts"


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
    file.rename(tmp_path / "mine.tsv")
    run()
    stubs.check(run, START)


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


def kept_edits(run):
    results = run.folder / "results"
    return {str(f.relative_to(results)): f.read_text() for f in results.rglob("*.edited*")}


def test_an_edited_result_is_moved_aside_only_by_a_run_that_replaces_it(stubs, stubbed):
    table = f"{STUDY}/rankings.tsv"
    write_text(stubbed.folder / "results" / table, "first")
    for flag in ("--dry-run", "--touch"):
        stubbed(flag)
        assert kept_edits(stubbed) == {}
    assert f"was edited since robid wrote it. It was moved to results/{table}.edited." in stubbed()
    write_text(stubbed.folder / "results" / table, "second")
    assert f"moved to results/{table}.edited.2." in stubbed("--forceall", "--quiet", "all")
    assert kept_edits(stubbed) == {f"{table}.edited": "first", f"{table}.edited.2": "second"}
    stubs.check(stubbed, START)


def test_an_edit_survives_whichever_job_clears_it_away(stubs, stubbed):
    """A new fit retires the comparison, and a report without PDF files drops them."""
    panels = {"panel": ["genes.txt", "perturbed"]}
    stubbed(**panels, figures={"pdf": True})
    edits = ["comparison/errors.tex", f"{STUDY}/figures/ranks.pdf"]
    for name in edits:
        write_text(stubbed.folder / "results" / name, "mine")
    output = stubbed("-R", "write_report") + stubbed("answer", seed=5)
    assert kept_edits(stubbed) == {f"{name}.edited": "mine" for name in edits}
    assert all(output.count(f"moved to results/{name}.edited.") == 1 for name in edits)


def test_an_edit_during_the_run_is_kept(stubbed):
    """The fit changes nothing, so only Snakemake deletes the page, just before its job."""
    page = f"{STUDY}/report.html"
    with (stubbed.folder / "lib/helper.py").open("a") as helper:
        helper.write(f"\nopen('results/{page}', 'w').write('mine')")
    stubbed()
    assert kept_edits(stubbed) == {f"{page}.edited": "mine"}


def test_a_file_that_is_put_back_after_a_failed_job_is_not_taken_for_ours(stubs, stubbed):
    screen = stubbed.folder / "results/cells/screen.h5ad"
    write_text(screen, "mine")
    stubs.at(stubbed.folder, START | {"data": None})(succeeds=False)
    screen.with_name("screen.h5ad.edited").rename(screen)
    assert "screen.h5ad was not written by robid" in stubs.at(stubbed.folder, START)(succeeds=False)
    assert screen.read_text() == "mine"


@pytest.mark.parametrize(
    "has_hashes",
    [
        pytest.param(True, id="today's lists"),
        pytest.param(False, id="lists of 0.3 and 0.4"),
    ],
)
def test_a_copy_with_new_times_has_only_its_edits_moved(has_hashes, stubs, stubbed):
    """The second run also drops the PDF files, after Snakemake has deleted their job's record."""
    stubbed(figures={"pdf": True})
    for file in stubbed.folder.glob("results/**/*"):
        if file.parent.name == ".robid" and not has_hashes:
            file.write_text("".join(f"{name}\n" for name in read_json(file)))
        file.touch()
    write_text(stubbed.folder / f"results/{STUDY}/regret.tsv", "mine")
    stubbed("--forceall")
    assert kept_edits(stubbed) == {f"{STUDY}/regret.tsv.edited": "mine"}


def test_an_edit_is_kept_on_a_cluster(stubbed):
    write_text(stubbed.folder / f"results/{STUDY}/report.html", "mine")
    output = stubbed(*CLUSTER, "--cluster-generic-submit-cmd", "bash")
    assert output.count("report.html was edited") == 1
    assert kept_edits(stubbed) == {f"{STUDY}/report.html.edited": "mine"}
