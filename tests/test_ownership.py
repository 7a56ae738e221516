"""Outside the workflow, a writer deletes or overwrites only what it wrote, and never an input."""

import errno
import itertools
import shutil
from pathlib import Path

import pytest

import robid
from robid.cli import main
from robid.errors import InputError
from robid.files.writing import write_text
from tests.screens.files import save, small_screen, small_table
from tests.workflow.runs import QUICK

STUDY = {"panel": "perturbed", **QUICK}


@pytest.fixture(scope="module")
def results():
    return robid.run_study(small_table(), **STUDY)


@pytest.fixture(autouse=True)
def _without_drawing(monkeypatch, tmp_path):
    def figures(results, style, *_):
        endings = ("png", "pdf") if style.pdf else ("png",)
        return {f"{name}.{ending}": b"drawn" for name in results.figures for ending in endings}

    monkeypatch.setattr("robid.report.figures.all_figures", figures)
    monkeypatch.chdir(tmp_path)


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize("name", ["targets.tsv", "figures/summary.pdf", "report.html"])
def test_a_users_file_in_the_way_is_named_before_anything_is_written(name, results, tmp_path):
    write_text(name, "mine")
    with pytest.raises(InputError, match=f"{name} was not written by robid"):
        results.write(".")
    assert contents(tmp_path) == {tmp_path / name: b"mine"}


def test_only_its_own_leftovers_are_deleted(results, tmp_path):
    results.write(".")
    results.write(tmp_path, pdf=False)
    assert not list(tmp_path.glob("figures/*.pdf"))
    for name in ("figures/summary.pdf", "headline.txt"):
        write_text(name, "mine")
    before = contents(tmp_path)
    results.write(".", pdf=False)
    assert contents(tmp_path) == before
    with pytest.raises(InputError, match=r"summary\.pdf was not written"):
        results.write(".")


@pytest.mark.parametrize("copied", [["rankings.tsv"], ["rankings.tsv", "rankings.png"], []])
def test_copies_of_results_do_not_make_a_folder_its_own(copied, results, tmp_path):
    for name in [*copied, "table.tex"]:
        write_text(f"paper/{name}", "mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="was not written by robid"):
        robid.compare([results]).write("paper", dpi=30, pdf=False)
    assert contents(tmp_path) == before


def test_a_copy_without_its_list_is_not_its_own_and_one_with_it_keeps_the_users(results, tmp_path):
    results.write("out", pdf=False)
    write_text("out/figures/summary.pdf", "mine")
    shutil.copytree("out", "whole")
    shutil.copytree("out", "visible", ignore=shutil.ignore_patterns(".*"))
    before = contents(tmp_path)
    results.write("whole", pdf=False)
    with pytest.raises(InputError, match="was not written by robid"):
        results.write("visible", pdf=False)
    assert contents(tmp_path) == before


def test_another_writers_list_gives_no_right(results, tmp_path):
    results.write(".")
    (tmp_path / ".robid/write").rename(".robid/summarise")
    with pytest.raises(InputError, match=r"rankings\.tsv was not written"):
        robid.Results.read(".").write(".")


@pytest.mark.parametrize("call", ["write_bytes", "replace"])
def test_a_write_that_breaks_off_leaves_the_old_results_or_none(call, results, monkeypatch):
    other = robid.Results(results.about, dict.fromkeys(results.files, b"new"))
    monkeypatch.setattr("robid.results.write_report", lambda *_: {})
    original = getattr(Path, call)
    for allowed in range(0, len(results.files), 5):
        results.write(".")
        calls = itertools.count()

        def until_full(*arguments, calls=calls, allowed=allowed):
            if next(calls) >= allowed:
                raise OSError(errno.ENOSPC, "No space left on device")
            return original(*arguments)

        with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
            patch.setattr(Path, call, until_full)
            other.write(".")
        assert not list(Path().rglob("*.partial*"))
        if call == "write_bytes" or Path("rankings.tsv").exists():
            assert robid.Results.read(".").files == results.files


def test_read_expands_the_home_folder(results, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    results.write("~/out")
    assert robid.Results.read("~/out").files == results.files


def test_predict_replaces_only_its_own_unchanged_output(results, tmp_path):
    save(small_screen(), "cells.h5ad")
    robid.fit_model("cells.h5ad", "RPL5", 2).save("model.json")
    results.write(".")

    def predict(output):
        return main(["predict", "model.json", "cells.h5ad", "--output", output])

    assert (predict("out.tsv"), predict("out.tsv")) == (0, 0)
    write_text("out.tsv", "mine")
    before = contents(tmp_path)
    assert (predict("out.tsv"), predict("rankings.tsv")) == (1, 1)
    assert contents(tmp_path) == before


def test_a_result_that_serves_as_an_input_stays(results, tmp_path):
    results.write("out")
    (tmp_path / "out/tasks.tsv").write_text("RPL5\nRPS3\nACTB\nPKM\n")
    (tmp_path / "genes.txt").symlink_to("out/tasks.tsv")
    again, before = (
        robid.run_study(small_table(), **STUDY | {"panel": "genes.txt"}),
        contents(tmp_path),
    )
    with pytest.raises(InputError, match=r"tasks\.tsv is an input"):
        again.write("out")
    assert contents(tmp_path) == before
