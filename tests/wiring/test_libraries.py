"""An upgrade of any library that can change a result reruns the jobs."""

import os
import tomllib

from packaging.requirements import Requirement

from robid.files.writing import write_text
from robid.wiring import job, plan
from tests.support import ROOT

# Snakemake only schedules, tqdm draws progress bars, and a download is checked by its hash.
WITHOUT_EFFECT = {"snakemake", "tqdm", "requests", "urllib3"}


def test_the_watched_libraries_are_the_dependencies():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    dependencies = {Requirement(line).name for line in project["dependencies"]}
    assert set(job.DIRECT_LIBRARIES) == dependencies - WITHOUT_EFFECT


def test_an_upgrade_changes_the_versions_that_a_job_records(tmp_path, monkeypatch):
    names = ["matplotlib", "jinja2", "pyarrow", "pillow"]
    for name in names:
        write_text(tmp_path / f"{name}-99.dist-info/METADATA", f"Name: {name}\nVersion: 99")
    monkeypatch.syspath_prepend(os.fspath(tmp_path))
    versions = job.find_library_versions.__wrapped__()
    assert [versions.get(name) for name in names] == ["99"] * len(names)
    assert versions.keys() == {*job.DIRECT_LIBRARIES, *job.INDIRECT_LIBRARIES}


def test_an_upgrade_simulates_the_demo_again(tmp_path, monkeypatch):
    """NumPy does not promise the same random numbers from one version to the next."""
    monkeypatch.chdir(tmp_path)
    before = plan.Plan.from_config({"dataset": "demo"}, plan.Invocation(tmp_path)).files
    monkeypatch.setattr(plan, "find_library_versions", lambda: {"numpy": "99"})
    assert (
        plan.Plan.from_config({"dataset": "demo"}, plan.Invocation(tmp_path)).files.keys()
        != before.keys()
    )
