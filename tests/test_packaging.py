"""The files that say what to install agree with each other."""

import os
import subprocess
import sys
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from robid.errors import InputError
from robid.files.paths import VERSION
from robid.files.text import read_rows
from tests.support import ROOT

PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PROJECT, UV = PYPROJECT["project"], PYPROJECT["tool"]["uv"]
DEPENDENCIES = [Requirement(line) for line in PROJECT["dependencies"]]
TESTED_PYTHONS = ["3.11", "3.12", "3.13"]


def lines(file):
    return [line for line in (ROOT / file).read_text().splitlines() if line and line[0] != "#"]


def conda_dependencies(file):
    return yaml.safe_load((ROOT / file).read_text())["dependencies"]


def test_uv_picks_a_tested_python_and_pip_takes_newer_ones():
    (request,) = lines(".python-versions")
    pythons = [f"3.{minor}" for minor in range(8, 30)]
    assert list(SpecifierSet(request).filter(pythons)) == TESTED_PYTHONS
    assert f"python{request}" in conda_dependencies("envs/environment.yaml")
    assert PROJECT["requires-python"] == f">={TESTED_PYTHONS[0]}"


def test_uv_pins_snakemake_and_the_numerical_libraries_to_the_tested_versions():
    pins = UV["constraint-dependencies"]
    names = {Requirement(pin).name for pin in pins}
    assert names >= {"snakemake", "anndata", "numpy", "pandas", "scanpy", "scikit-learn", "scipy"}
    tested = [pin for pin in lines("envs/constraints.txt") if Requirement(pin).name in names]
    assert sorted(pins) == sorted(tested)


@pytest.mark.parametrize("python", TESTED_PYTHONS)
def test_each_requirement_has_one_pin_within_its_bounds(python):
    environment = {"python_version": python, "python_full_version": f"{python}.0"}
    pins = [Requirement(line) for line in lines("envs/constraints.txt")]
    pins = [pin for pin in pins if not pin.marker or pin.marker.evaluate(environment)]
    groups = [*PROJECT["optional-dependencies"].values(), PYPROJECT["dependency-groups"]["dev"]]
    for needed in DEPENDENCIES + [Requirement(line) for group in groups for line in group]:
        found = [item for pin in pins if pin.name == needed.name for item in pin.specifier]
        assert [item.operator for item in found] == ["=="], needed
        assert found[0].version in needed.specifier, needed


def test_the_conda_jobs_have_each_library_within_its_bounds():
    versions = dict(line.split("=") for line in conda_dependencies("envs/jobs.yaml"))
    versions = {name.removesuffix("-base"): version for name, version in versions.items()}
    assert versions["python"] in TESTED_PYTHONS
    for needed in DEPENDENCIES:
        if needed.name not in {"snakemake", "jsonschema"}:  # these run outside the jobs
            assert versions[needed.name] in needed.specifier, needed


def test_a_workbook_asks_for_its_reader_where_that_is_lacking(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    (panel := tmp_path / "genes.xlsx").touch()
    with pytest.raises(InputError, match="needs python-calamine"):
        read_rows(panel)


def test_only_the_test_command_installs_test_tools():
    assert UV["default-groups"] == []
    tools = {Requirement(line).name for line in PYPROJECT["dependency-groups"]["dev"]}
    assert not tools & {needed.name for needed in DEPENDENCIES}
    assert "uv run --group dev pytest" in [line.split(" | ")[0] for line in lines(".ci/run")]


def test_the_lock_file_is_not_tracked():
    assert "uv.lock" in lines(".gitignore")
    if (ROOT / ".git").exists():
        assert not subprocess.check_output(["git", "ls-files", "uv.lock"], cwd=ROOT)


def test_git_reads_the_checkout_of_another_user_after_the_steps_on_github(tmp_path):
    checkout = tmp_path / "checkout"
    subprocess.run(["git", "init", "-q", checkout], check=True)
    container = {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path),
        "GITHUB_WORKSPACE": str(checkout),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_TEST_ASSUME_DIFFERENT_OWNER": "1",
    }

    def run(command):
        options = {"cwd": checkout, "env": container, "capture_output": True, "text": True}
        return subprocess.run(["sh", "-c", command], **options)

    workflow = yaml.safe_load((ROOT / ".github/workflows/ci.yaml").read_text())
    commands = [step["run"] for step in workflow["jobs"]["checks"]["steps"] if "run" in step]
    assert "dubious ownership" in run("git ls-files").stderr
    for command in commands[: commands.index(".ci/run")]:
        run(command).check_returncode()
    run("git ls-files").check_returncode()


def test_the_version_and_the_oldest_snakemake_stand_alike_everywhere():
    [snakemake] = (needed for needed in DEPENDENCIES if needed.name == "snakemake")
    [oldest] = (bound.version for bound in snakemake.specifier if bound.operator == ">=")
    assert f'min_version("{oldest}")' in lines("workflow/Snakefile")
    assert f"snakemake=={oldest}" in (ROOT / ".ci/run").read_text()
    assert f'VERSION = "{VERSION}"' in (ROOT / "workflow/Snakefile").read_text()
    assert f"version: {VERSION}" in lines("CITATION.cff")
