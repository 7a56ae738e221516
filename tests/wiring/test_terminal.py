"""What is said around a run, and what is cleared away after a job."""

import logging

import pytest

from robid.files import write_text
from robid.wiring.leftovers import retire_leftovers
from robid.wiring.records import Record, Stamp
from robid.wiring.terminal import ERRORS, Brief, after_failure


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def shown(brief, level=logging.INFO, **fields):
    return brief.filter(logging.makeLogRecord({"levelno": level, **fields}))


def test_a_job_is_one_line(capsys):
    brief = Brief()
    assert not shown(brief, event="run_info", stats={"total": 7})
    assert not shown(brief, event="job_info", rule_name="summarise", wildcards={"dataset": "demo"})
    assert capsys.readouterr().err == "[1/7] summarise demo\n"


def test_snakemakes_errors_show_unless_they_repeat_that_a_job_failed():
    brief = Brief()
    assert shown(brief, logging.ERROR, msg="Directory cannot be locked.")
    assert not shown(brief, logging.ERROR, event="job_error", log=["logs/fit.log"])
    assert not shown(brief, logging.ERROR, msg="Exiting because a job execution failed.")
    assert brief.failed == ["logs/fit.log"]


def test_a_mistake_that_stops_two_jobs_is_shown_once(capsys):
    for job in "ab":
        write_text(ERRORS / f"{job}.txt", "No such gene.")
    after_failure(["a.log", "b.log"])
    assert capsys.readouterr().err == "\nError: No such gene.\n"


def test_a_crash_names_its_log(capsys):
    after_failure([])
    assert capsys.readouterr().err == ""
    after_failure(["logs/fit.log"])
    assert "See logs/fit.log" in capsys.readouterr().err


@pytest.mark.parametrize("made", [["png"], ["png", "pdf"]], ids="+".join)
def test_a_pdf_stays_only_if_it_was_drawn_with_its_png(made, tmp_path):
    folder = tmp_path / "results/cells/genes"
    files = {end: folder / f"figures/ranks.{end}" for end in ("png", "pdf")}
    for file in files.values():
        write_text(file, "figure")
    outputs = {files[end]: Stamp.of(files[end]) for end in made}
    retire_leftovers(Record(folder / "made_from/report.json", {}, {}, outputs), folder.parents[1])
    assert [end for end, file in files.items() if file.exists()] == made
