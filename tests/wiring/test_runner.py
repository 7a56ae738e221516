"""What a job records of the process that it ran in."""

import os
import sys
from pathlib import Path

import pytest

from robid.files.writing import read_json, write_text
from robid.wiring.job import Job
from robid.wiring.terminal import LAUNCHER
from tests.workflow.runs import printed


def test_the_versions_are_those_of_the_jobs_python_and_not_the_plans(tmp_path):
    """As under `--sdm conda`, where the two differ."""
    metadata = "Metadata-Version: 2.1\nName: scanpy\nVersion: 0.1"
    write_text(tmp_path / "env/scanpy-0.1.dist-info/METADATA", metadata)
    write_text(script := tmp_path / "nothing.py", "def main(job): pass")
    job = Job({}, {"record": "results/a/made_from/r.json"}, software={"conda": "hash"})
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "env")}
    printed([sys.executable, LAUNCHER, script], tmp_path, env=environment, input=job.json)
    record = read_json(tmp_path / job.record)
    assert (record["libraries"]["scanpy"], record["recipe"]["software"]) == ("0.1", job.software)


def launched(body, folder, *log, **options):
    write_text(script := folder / "script.py", f"import os\ndef main(job): {body}")
    return printed(
        [sys.executable, LAUNCHER, script, *log], folder, input=Job({}, {}).json, **options
    )


def test_a_job_gets_one_thread_of_accelerate_and_caches_without_a_home(tmp_path):
    body = "print(os.environ['VECLIB_MAXIMUM_THREADS'], os.listdir(os.environ['XDG_CACHE_HOME']))"
    homeless = os.environ | {"XDG_CACHE_HOME": os.devnull}
    assert launched(body, tmp_path, env=homeless) == "1 []\n"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_disk_too_full_for_the_log_is_named_in_the_terminal(tmp_path):
    body = "os.write(os.open('out', os.O_WRONLY | os.O_CREAT), b'?')"
    on_full_disk = [tmp_path / "out", tmp_path / "log"]
    for file in on_full_disk:
        file.symlink_to("/dev/full")
    assert "Free some disk space and run again" in launched(body, tmp_path, "log", succeeds=False)
    for file in on_full_disk:
        file.unlink()
    assert launched(body, tmp_path, "log") == ""
    assert (tmp_path / "out").read_text() == "?"
