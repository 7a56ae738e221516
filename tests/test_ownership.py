"""Outside the workflow, a writer deletes or overwrites only what it wrote, and never an input."""

import errno
import itertools
import re
import shutil
from pathlib import Path

import pytest

import robid
from robid.cli import main
from robid.errors import InputError
from robid.files.ownership import require_own_output, write_output
from robid.files.writing import hash_file, write_text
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

    monkeypatch.setattr("robid.report.figures.render_figures", figures)
    monkeypatch.chdir(tmp_path)


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize("name", ["targets.tsv", "figures/summary.pdf", "report.html"])
def test_a_users_file_in_the_way_is_named_before_anything_is_written(name, results, tmp_path):
    write_text(name, "mine")
    with pytest.raises(InputError, match=f"{name} was not written by robid"):
        results.write(".")
    assert contents(tmp_path) == {tmp_path / name: b"mine"}


def test_the_files_in_the_way_are_all_named_and_then_avoided_or_moved(results):
    names = ["targets.tsv", "figures/summary.pdf", "report.html"]
    for name in names:
        write_text(f"out/{name}", "mine")
    with pytest.raises(
        InputError, match="Move it away, or have the results go elsewhere"
    ) as caught:
        results.write("out")
    results.write("elsewhere")
    first, others = re.fullmatch(r"(\S+) was not .* its folder: (.*)\.", str(caught.value)).groups()
    for file in (Path(first), *(Path(first).parent / name for name in others.split(", "))):
        file.rename(file.name)
    results.write("out")
    for folder in ("elsewhere", "out"):
        assert robid.Results.read(folder).files == results.files
    assert {Path(Path(name).name).read_text() for name in names} == {"mine"}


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


@pytest.mark.filterwarnings("always:.*was edited since")
def test_predict_replaces_only_its_own_output_and_keeps_an_edit(results, tmp_path, capsys):
    save(small_screen(), "cells.h5ad")
    robid.fit_model("cells.h5ad", "RPL5", 2).save("model.json")
    results.write(".")

    def predict(output):
        return main(["predict", "model.json", "cells.h5ad", "--output", output])

    assert (predict("out.tsv"), predict("out.tsv")) == (0, 0)
    shutil.copy("out.tsv", "copy.tsv")
    before = contents(tmp_path)
    assert (predict("copy.tsv"), predict("rankings.tsv")) == (1, 1)
    assert contents(tmp_path) == before
    write_text("out.tsv", "mine")
    assert predict("out.tsv") == 0
    assert re.search(r"Warning: .*moved to .*out\.tsv\.edited", capsys.readouterr().err)
    assert Path("out.tsv.edited").read_text() == "mine"
    assert Path("out.tsv").read_text() == Path("copy.tsv").read_text()


def test_a_result_that_serves_as_an_input_stays_until_it_is_moved(results, tmp_path):
    results.write("out")
    (tmp_path / "out/tasks.tsv").write_text("RPL5\nRPS3\nACTB\nPKM\n")
    (tmp_path / "genes.txt").symlink_to("out/tasks.tsv")
    again, before = (
        robid.run_study(small_table(), **STUDY | {"panel": "genes.txt"}),
        contents(tmp_path),
    )
    with pytest.raises(InputError, match=r"tasks\.tsv is an input.* Move the input .* elsewhere"):
        again.write("out")
    assert contents(tmp_path) == before
    again.write("elsewhere")
    Path("out/tasks.tsv").rename("moved.txt")
    again.write("out")
    for folder in ("elsewhere", "out"):
        assert robid.Results.read(folder).files == again.files


def kept_edits():
    return {str(file): file.read_text() for file in Path().rglob("*.edited*")}


def test_each_edit_of_a_papers_table_is_kept_under_a_name_of_its_own(results):
    board = robid.compare([results])
    board.write("paper", dpi=30, pdf=False)
    for text, name in (("first", "errors.tex.edited"), ("second", "errors.tex.edited.2")):
        write_text("paper/errors.tex", text)
        with pytest.warns(UserWarning, match=rf"errors\.tex was edited.* moved to .*/{name}\.$"):
            board.write("paper", dpi=30, pdf=False)
    assert kept_edits() == {
        "paper/errors.tex.edited": "first",
        "paper/errors.tex.edited.2": "second",
    }
    assert Path("paper/errors.tex").read_text() == board.to_latex("errors")


def test_an_edited_file_that_is_no_longer_written_is_kept(results):
    results.write(".")
    write_text("figures/summary.pdf", "retouched")
    with pytest.warns(UserWarning, match=r"summary\.pdf was edited") as caught:
        results.write(".", pdf=False)
    assert [warning.filename for warning in caught] == [__file__]
    assert kept_edits() == {"figures/summary.pdf.edited": "retouched"}
    assert not list(Path().rglob("*.pdf"))


@pytest.mark.filterwarnings("error")
def test_a_copy_with_new_times_is_not_edited(results, monkeypatch):
    results.write("out")
    shutil.copytree("out", "copy", copy_function=shutil.copy)
    monkeypatch.setattr("robid.results.write_report", lambda *_: {})
    robid.Results(results.about, dict.fromkeys(results.files, b"new")).write("copy")
    assert kept_edits() == {}


def test_under_a_list_without_hashes_every_file_that_would_change_is_kept(results):
    """`Results.write` of releases 0.3 and 0.4 left nothing by which an edit could be told."""
    results.write(".", pdf=False)
    names = [str(file) for file in Path().rglob("[!.]*.*")]
    write_text(".robid/write", "".join(f"{name}\n" for name in names))
    write_text("regret.tsv", "mine")
    with pytest.warns(UserWarning, match=r"regret\.tsv may have been edited"):
        results.write(".", pdf=False)
    assert kept_edits() == {"regret.tsv.edited": "mine"}


@pytest.mark.filterwarnings("error")
def test_a_single_file_of_release_0_4_is_still_ours():
    write_text("out.tsv", "old")
    write_text(".robid/predict.out.tsv", hash_file(Path("out.tsv")))
    require_own_output(Path("out.tsv"), [])
    write_output(Path("out.tsv"), b"new")
    assert (Path("out.tsv").read_text(), kept_edits()) == ("new", {})


def test_a_single_file_is_known_by_any_path_and_never_written_over_anothers():
    Path("sub").mkdir()
    for path in ("sub/../a.json", Path("a.json").absolute(), "a.json"):
        write_output(Path(path), str(path).encode())
    write_text("b.json", "a colleague's")
    with pytest.raises(InputError, match=r"b\.json was not written by robid"):
        write_output(Path("b.json"), b"ours")
    assert (Path("b.json").read_text(), kept_edits()) == ("a colleague's", {})
    Path("b.json").rename("theirs.json")
    write_output(Path("b.json"), b"ours")
    assert Path("b.json").read_text() == "ours"
