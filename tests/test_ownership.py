"""`Results.write` deletes or overwrites only what robid wrote, and never an input."""

import shutil

import pytest

import robid
from robid.errors import InputError
from robid.files.writing import write_text
from tests.screens.files import small_table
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


def test_a_folder_of_an_earlier_release_is_its_own(results, tmp_path):
    results.write(".")
    shutil.rmtree(".robid")
    for _ in range(2):
        results.write(".", pdf=False)
    assert not list(tmp_path.glob("figures/*.pdf"))


def test_one_copied_table_does_not_make_a_folder_its_own(results):
    results.rankings.to_csv("rankings.tsv", sep="\t")
    with pytest.raises(InputError, match=r"rankings\.tsv was not written"):
        results.write(".")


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
