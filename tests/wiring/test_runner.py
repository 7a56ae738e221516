"""What a job records of the process that it ran in."""

import os
import sys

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
