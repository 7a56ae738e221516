"""What a study warns of, keeps and depends on, of a file of genes."""

import datetime
import re
import warnings

import pytest

from robid.errors import ScreenWarning
from robid.files.text import read_sheets
from robid.panels import gene_files
from tests.screens.files import small_table
from tests.study.gene_lists import FOUR, entry, workbook, written
from tests.study.studies import study
from tests.workflow.runs import QUICK, Run, jobs


def test_panels_that_share_files_parse_each_once_and_again_after_an_edit(tmp_path, monkeypatch):
    parsed = []
    monkeypatch.setattr(gene_files, "read_sheets", lambda p: parsed.append(p) or read_sheets(p))
    paths = [written(tmp_path, f"{i}.csv", "gene,set\nRPL5,a\nRPL6,b\n") for i in range(10)]
    for name in "ab":
        for path in paths:
            entry(path, set=name)
    assert len(parsed) == len(paths)
    paths[0].write_text("gene,set\nRPL7,a\n")
    assert entry(paths[0], set="a").file.sheets[""][1] == ["RPL7", "a"]


def warnings_of(path):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        results = study(small_table(), ["ols"], panel=path, repeats=1)
    assert sorted(results.tasks.symbol) == sorted(FOUR)
    return " ".join(str(w.message) for w in caught if w.category is ScreenWarning), results


def test_the_warning_says_what_is_wrong_with_each_entry(tmp_path):
    rows = ["PRIVATE title", "RPL55", *FOUR, datetime.date(2026, 9, 2)]
    said, results = warnings_of(workbook(tmp_path / "a.xlsx", genes=rows))
    assert "'RPL55' is not measured; close matches: RPL5" in said
    assert "turned into a date" in said
    assert "PRIVATE title" in said
    assert "leaves out 3 more" in str(results)
    assert "RPL55" not in results.about.text
    assert "PRIVATE" not in results.about.text


def test_no_result_holds_an_entry_that_was_left_out(tmp_path):
    rows = ["gene", *FOUR, [], ["Donor", "age"], ["Privat", 41], datetime.date(1961, 3, 4)]
    said, results = warnings_of(workbook(tmp_path / "a.xlsx", genes=rows))
    for secret in ("Privat", "1961"):
        assert secret in said
        assert secret not in results.about.text + str(results)


def test_a_published_set_runs_on_the_genes_that_are_measured(tmp_path):
    others = [f"OTHER{number}" for number in range(196)]
    said, _ = warnings_of(written(tmp_path, "a.gmt", "\t".join(["S", "TPT1", *others, *FOUR])))
    assert re.findall(r"OTHER\d+", said) == others
    assert "TPT1 is not in the panel, as it stands second" in said


def test_a_row_that_may_be_a_comment_is_warned_of(tmp_path):
    path = written(tmp_path, "a.csv", "fold,gene\n1,RPL5\n#2,RPS3\n3,ACTB\n4,CFL1\n")
    assert "has RPS3 from rows that start with #" in warnings_of(path)[0]


def private_workbook(folder, donors=7000):
    genes = [["gene", "note"], *([gene, "PRIVATE note"] for gene in FOUR)]
    return workbook(folder / "a.xlsx", genes=genes, donors=[f"PRIVATE{n}" for n in range(donors)])


def test_results_hold_the_genes_taken_and_the_hash_alone(tmp_path):
    path = private_workbook(tmp_path)
    assert entry(path).size == 5
    said, results = warnings_of(path)
    panel = results.about.source["panel"]
    assert (said, sorted(panel), panel["genes"]) == ("", ["genes", "sha256"], sorted(FOUR))
    assert "PRIVATE" not in results.about.text


@pytest.mark.slow
def test_the_workflow_keeps_nothing_else_of_a_workbook_and_fits_again_only_for_its_genes(tmp_path):
    small_table().to_csv(tmp_path / "cells.csv", index=False)
    panels = {"mine": {"path": str(path := private_workbook(tmp_path)), "sheet": "genes"}}
    run = Run(tmp_path, QUICK | {"dataset": "cells.csv", "panel": "mine", "panels": panels})
    run()
    files = [file for file in tmp_path.rglob("*") if file.is_file() and file != path]
    assert [file for file in files if b"PRIVATE" in file.read_bytes()] == []
    assert (tmp_path / "results/cells/mine/work/predictors/1of1.npz").exists()
    private_workbook(tmp_path, donors=3)
    assert set(jobs(run("answer", "--dry-run"))) - {"answer"} == {"summarise"}


@pytest.mark.slow
def test_the_log_that_the_results_point_to_names_what_was_left_out(tmp_path):
    small_table().to_csv(tmp_path / "cells.csv", index=False)
    written(tmp_path, "mine.txt", "\n".join([*FOUR, "RPL55"]))
    said = Run(tmp_path, QUICK | {"dataset": "cells.csv", "panel": "mine.txt"})("answer")
    [log] = tmp_path.rglob(re.search(r"keeps\s+it\s+in\s+(\S+\.log)", said)[1])
    assert "'RPL55' is not measured" in log.read_text()


def test_comments_and_the_other_sets_of_a_gmt_file_decide_nothing(tmp_path):
    def keys(text):
        return entry(written(tmp_path, "a.gmt", text), set="B").deciding_keys

    first = keys("A\tna\tPKM\nB\tna\tRPL5\n")
    assert keys("# new\nA\tna\tCFL1\nB\tna\tRPL5\n") == first != keys("B\tna\tRPS3\n")
