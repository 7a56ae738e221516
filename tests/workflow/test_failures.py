"""A run that fails ends on the real reason."""

import os
import resource
import signal
import subprocess

import pytest

from robid.files.writing import write_text
from tests.workflow.runs import APART, Run, copy_project, printed
from tests.workflow.walk import START, STUDY


def last_line(output):
    return output.splitlines()[-1]


def test_a_killed_job_is_said_to_be_killed(stubs, stubbed):
    command, environment = stubbed.command(seed=5), os.environ | {"HARM_split_shifts": "kill"}
    reason = last_line(printed(command, stubs.home, succeeds=False, env=environment))
    assert "split_shifts failed" in reason
    assert "killed" in reason
    assert f"logs/robid/{STUDY}/split_shifts.1of1.log" in reason


def test_a_crash_is_named_and_its_traceback_is_in_the_log(stubbed):
    (stubbed.folder / "lib/helper.py").write_text("1 / 0")
    reason = last_line(stubbed(succeeds=False))
    log = f"logs/robid/{STUDY}/fit_methods.1of1.own-mine.log"
    assert reason == f"Error: ZeroDivisionError: division by zero. The traceback is in {log}."
    assert "helper.py" in (stubbed.folder / log).read_text()


@pytest.mark.slow
def test_a_limit_on_the_size_of_files_is_not_taken_for_lack_of_memory(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    run = Run(tmp_path)
    # Python would leave a library's .pyc file cut short at the limit, which breaks later imports.
    limited = {"preexec_fn": limit, "env": os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}}
    output = printed(run.command(dataset="demo"), run.home, succeeds=False, **limited)
    assert "File too large" in output[output.index("\nError: ") :]
    assert "memory" not in output


def test_a_folder_that_takes_no_file_at_the_start_is_named(tmp_path):
    run = Run(tmp_path)
    write_text(tmp_path / ".snakemake/robid", "a file, so that nothing can be written in it")
    assert last_line(run(dataset="demo", succeeds=False)).startswith("Error: [Errno")


def test_jobs_must_share_a_file_system(tmp_path):
    output = Run(tmp_path)("-n", "--shared-fs-usage", "none", dataset="demo", succeeds=False)
    assert last_line(output).startswith("Error: robid needs a file system that all jobs share")


def test_ctrl_c_blames_no_job(stubbed):
    (stubbed.folder / "lib/helper.py").write_text(
        "import time; print('!', flush=True); time.sleep(600)"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(stubbed.command(), cwd=stubbed.home, **APART | pipes) as process:
        assert "!\n" in process.stdout
        os.killpg(process.pid, signal.SIGINT)
        output = process.stdout.read()
    assert process.returncode != 0
    assert last_line(output).startswith("Error: Interrupted.")
    assert "Traceback" not in output


def test_a_damaged_list_of_origins_gets_a_message(stubs, tmp_path):
    write_text(tmp_path / "results/.origins.json", '{"cells": ')
    assert "Error: results/.origins.json is damaged" in stubs.at(tmp_path, START)(succeeds=False)


RULE = """
rule mine:
    input: unless_current("mine")
    output: table="results/mine/a.tsv", record="results/mine/made_from/mine.json"
    log: "mine.log"
    params: settings=settings("seed")
    shell: run()
"""


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (('unless_current("mine")', "[]"), "needs `unless_current(…)` as an input"),
        (('current("mine")', 'current("summarise")'), "Two rules have"),
        (('("seed")', '("seed"), k=3'), "other params inside `settings(name=value)`"),
        (('"seed"', '"sed"'), "Add it to OWN_SETTINGS"),
        (('"seed"', '"repeats"'), "job.settings['repeats']"),
    ],
    ids=["unwatched", "copied", "plain param", "unknown key", "key not named"],
)
def test_a_slip_in_a_new_rule_is_explained(slip, message, tmp_path):
    home = copy_project(tmp_path)
    with (home / "workflow/Snakefile").open("a") as snakefile:
        snakefile.write(RULE.replace(*slip))
    (home / "workflow/scripts/mine.py").write_text("def main(job):\n    job.settings['seed']")
    assert message in Run(home, home=home)("mine", succeeds=False)
