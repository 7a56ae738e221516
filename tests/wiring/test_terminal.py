"""What is said of a run, from Snakemake's log events."""

import logging
import sys

import pytest
from snakemake_interface_logger_plugins.common import LogEvent

from robid.files.writing import write_text
from robid.wiring.terminal import LOGGER, Terminal

OURS = "python run_job.py scripts/fit_methods.py"


@pytest.fixture
def terminal(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Terminal()


def shown(terminal, level=logging.INFO, **fields):
    record = logging.makeLogRecord({"levelno": level, **fields})
    terminal.emit(record)
    return terminal.is_shown(record)


def fail(terminal, number, command=OURS, **fields):
    job = {"jobid": number, "rule_name": "fit_methods", "log": [f"{number}.log"], **fields}
    return shown(terminal, logging.ERROR, event=LogEvent.JOB_ERROR, shellcmd=command, **job)


def ending(terminal, capsys):
    terminal.conclude(None, [])
    return capsys.readouterr().err


def test_a_job_is_one_line(terminal, capsys):
    assert not shown(terminal, event=LogEvent.RUN_INFO, stats={"total": 7})
    assert not shown(
        terminal, event=LogEvent.JOB_INFO, jobid=4, rule_name="rank", wildcards={"a": "demo"}
    )
    assert capsys.readouterr().err == "[1/7] rank demo\n"


def test_errors_show_unless_the_end_gives_their_reason(terminal):
    assert not fail(terminal, 1)
    assert not shown(terminal, logging.ERROR, msg="Exiting because a job execution failed.")
    assert shown(terminal, logging.ERROR, msg="Directory cannot be locked.")
    assert fail(terminal, 2, command="a rule of the user's")


def test_a_mistake_that_stops_two_jobs_is_shown_once(terminal, capsys):
    for number in (1, 2):
        write_text(f"{number}.log", "Traceback\nInputError: No gene.\nError: No gene.\nAdd one.\n")
        fail(terminal, number)
    assert ending(terminal, capsys) == "\nError: No gene.\nAdd one.\n"


@pytest.mark.parametrize("log", [None, "\nError: from an earlier run"])
def test_the_clusters_reason_is_given(log, terminal, capsys):
    if log:
        write_text("1.log", log)
    fail(terminal, 1, rule_msg="sbatch: error: Invalid account.")
    said = ending(terminal, capsys)
    assert "Invalid account" in said
    assert "memory" not in said


def test_a_job_that_succeeds_at_the_second_attempt_has_not_failed(terminal, capsys):
    fail(terminal, 1)
    fail(terminal, 2, rule_name="summarise")
    shown(terminal, event=LogEvent.JOB_FINISHED, job_id=1)
    assert "fit_methods" not in ending(terminal, capsys)
    shown(terminal, event=LogEvent.PROGRESS, done=2, total=2)
    assert not terminal.failed


@pytest.mark.parametrize("refusal", ["", "sbatch: error: Invalid account."])
@pytest.mark.parametrize("log", [None, "\nError: from an earlier run"])
def test_a_job_that_never_started_has_no_log(log, refusal, terminal, capsys):
    if log:
        write_text("1.log", log)
    shown(terminal, event=LogEvent.JOB_INFO, jobid=1, rule_name="a", wildcards={}, log=["1.log"])
    fail(terminal, 1, rule_msg=refusal)
    said = ending(terminal, capsys)
    assert refusal in said
    assert "earlier" not in said
    assert "1.log" not in said
    write_text("1.log", "\nError: from this run")
    assert "from this run" in ending(terminal, capsys)


def test_ctrl_c_while_planning_gives_neither_a_traceback_nor_an_answer(
    terminal, capsys, monkeypatch
):
    monkeypatch.setattr(sys, "excepthook", sys.__excepthook__)
    monkeypatch.setattr(LOGGER, "handlers", [])
    terminal.listen()
    sys.excepthook(KeyboardInterrupt, KeyboardInterrupt(), None)
    assert ending(terminal, capsys).startswith("\nError: Interrupted.")
