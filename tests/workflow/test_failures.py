"""A run that fails ends on the real reason."""

import os
import re
import resource
import signal
import subprocess
from pathlib import Path

import pytest

from robid.files.writing import write_text
from tests.workflow.runs import APART, Run, jobs, printed
from tests.workflow.walk import START, STUDY

pytestmark = pytest.mark.slow


def last_line(output):
    return output.splitlines()[-1]


def test_a_killed_job_is_said_to_be_killed_and_finishes_when_run_again(stubs, stubbed):
    command, environment = stubbed.command(seed=5), os.environ | {"HARM_split_shifts": "kill"}
    reason = last_line(printed(command, stubs.home, succeeds=False, env=environment))
    assert "split_shifts failed" in reason
    assert "killed" in reason
    log = re.search(r"See (.*), and run again: finished jobs are kept", reason)[1]
    assert log == f"logs/robid/{STUDY}/split_shifts.1of1.log"
    assert (stubbed.folder / log).exists()
    assert "list_tasks" not in stubbed.remade(seed=5)
    stubs.check(stubbed, START | {"seed": 5})


def test_a_crash_is_named_and_its_traceback_is_in_the_log(stubbed):
    (stubbed.folder / "lib/helper.py").write_text("1 / 0")
    reason = last_line(stubbed(succeeds=False))
    log = f"logs/robid/{STUDY}/fit_methods.1of1.own-mine.log"
    assert reason == f"Error: ZeroDivisionError: division by zero. The traceback is in {log}."
    assert "helper.py" in (stubbed.folder / log).read_text()


def test_a_limit_on_the_size_of_files_is_not_taken_for_lack_of_memory(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    run = Run(tmp_path)
    # Python would leave a library's .pyc file cut short at the limit, which breaks later imports.
    limited = {"preexec_fn": limit, "env": os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}}
    command = run.command("results/demo/screen.h5ad", dataset="demo")
    output = printed(command, run.home, succeeds=False, **limited)
    assert re.search("\nError: .*File too large.*Raise the limit", output, re.DOTALL)
    assert "memory" not in output
    printed(command, run.home)
    assert (tmp_path / "results/demo/screen.h5ad").stat().st_size > 300_000


def test_a_file_in_place_of_a_folder_is_named_and_moved_away(tmp_path):
    run = Run(tmp_path, {"dataset": "demo"})
    write_text(tmp_path / ".snakemake/robid", "a file, so that nothing can be written in it")
    reason = last_line(run(succeeds=False))
    file = re.fullmatch(r"Error: \[Errno.*'(.*)'\. Move that file away and run again\.", reason)[1]
    Path(file).rename(tmp_path / "moved")
    assert "summarise" in jobs(run("--dry-run"))


def test_jobs_must_share_a_file_system(tmp_path):
    run = Run(tmp_path, {"dataset": "demo"})
    reason = last_line(run("--dry-run", "--shared-fs-usage", "none", succeeds=False))
    assert re.match("Error: robid needs a file system .* Leave out .*`--shared-fs-usage`", reason)
    assert "summarise" in jobs(run("--dry-run"))


def test_ctrl_c_blames_no_job_and_the_same_command_finishes(stubs, stubbed):
    (stubbed.folder / "lib/helper.py").write_text(
        "import os, time\nCOEF = 7\nif os.getenv('WAIT'): print('!', flush=True); time.sleep(600)"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    options = APART | pipes | {"env": os.environ | {"WAIT": "1"}}
    with subprocess.Popen(stubbed.command(), cwd=stubbed.home, **options) as process:
        assert "!\n" in process.stdout
        os.killpg(process.pid, signal.SIGINT)
        output = process.stdout.read()
    assert process.returncode != 0
    assert last_line(output) == "Error: Interrupted. Run the same command again to finish."
    assert "Traceback" not in output
    stubbed()
    stubs.check(stubbed, START | {"helper": 7})
