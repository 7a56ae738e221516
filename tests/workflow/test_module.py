"""The workflow as a module of another one, and on a cluster."""

import os
import shutil
import subprocess
import sys

import pytest

from robid.files.paths import VERSION
from robid.files.writing import write_text
from robid.tables import read_tsv
from tests.screens.files import small_table
from tests.support import ROOT
from tests.workflow.runs import CLUSTER, QUICK, copy_project, jobs, printed

PARENT = """
configfile: "config/config.yaml"

module robid:
    snakefile: {snakefile}
    config: {config!r}
    prefix: "study"

use rule * from robid as robid_*

rule make_cells:
    output: "made/cells.csv"
    params: source=config["samples"]
    shell: "cp {{params.source}} {{output}}"
"""
SNAKEMAKE = [sys.executable, "-m", "snakemake", "--cores", "2", "--scheduler", "greedy"]
RESULTS = "study/results/cells"


def parent(folder, snakefile):
    write_text(folder / "config/config.yaml", "samples: 0.csv")
    config = QUICK | {"dataset": "made/cells.csv", "panel": "perturbed"}
    (folder / "Snakefile").write_text(PARENT.format(snakefile=snakefile, config=config))
    return folder


@pytest.mark.slow
def test_the_dataset_may_be_an_output_of_the_parent(stubs, tmp_path):
    parent(tmp_path, repr(str(stubs.home / "workflow/Snakefile")))
    write_text(log := tmp_path / "logs/errors/slurm-1.txt", "mine")

    def run(data, *targets):
        (tmp_path / f"{data}.csv").write_text(str(data))
        return printed([*SNAKEMAKE, *targets, "--config", f"samples={data}.csv"], tmp_path)

    assert "fact data=0" in run(0, "robid_all")
    assert "Nothing to be done" in run(0, "robid_all")
    run(1, f"{RESULTS}/screen.h5ad")
    assert (tmp_path / RESULTS / "screen.h5ad").read_text() == "fact data=1"
    assert (tmp_path / RESULTS / "perturbed/OUTDATED.txt").exists()
    assert log.read_text() == "mine"


@pytest.mark.slow
def test_a_modules_jobs_run_on_a_cluster(stubs, tmp_path):
    """Each job reads the Snakefile again, when the parent has long made the dataset."""
    parent(tmp_path, repr(str(stubs.home / "workflow/Snakefile")))
    (tmp_path / "0.csv").write_text("0")
    command = [*SNAKEMAKE, "robid_all", *CLUSTER, "--cluster-generic-submit-cmd", "bash"]
    assert "fact data=0" in printed(command, tmp_path)
    assert "Nothing to be done" in printed(command, tmp_path)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """It has a tag for this version of the rules, and one for another."""
    folder = copy_project(tmp_path_factory.mktemp("repository"))
    shutil.rmtree(folder / "src")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", "-C", folder]
    subprocess.run([*git, "init", "-q"], check=True)
    for tag, version in (("same", VERSION), ("other", "0.0.1")):
        text = (ROOT / "workflow/Snakefile").read_text()
        (folder / "workflow/Snakefile").write_text(text.replace(f'"{VERSION}"', f'"{version}"'))
        for command in (["add", "."], ["commit", "-qm", tag], ["tag", tag]):
            subprocess.run([*git, *command], check=True)
    return folder


def remote(repository, tag):
    return f"gitfile({str(repository)!r}, path='workflow/Snakefile', tag={tag!r})"


@pytest.mark.slow
def test_a_remote_module_runs_the_installed_library(repository, tmp_path):
    small_table().to_csv(parent(tmp_path, remote(repository, "same")) / "0.csv", index=False)
    output = printed([*SNAKEMAKE, "robid_all"], tmp_path)
    assert output.endswith(f"Report: {RESULTS}/perturbed/report.html\n")
    assert read_tsv(tmp_path / RESULTS / "perturbed/rankings.tsv").mse.sum() > 0


@pytest.mark.slow
def test_a_remote_module_refuses_another_version_until_its_own_is_installed(repository, tmp_path):
    (parent(tmp_path, remote(repository, "other")) / "0.csv").touch()
    command = [*SNAKEMAKE, "robid_all", "--dry-run"]
    assert "needs version 0.0.1 of its library" in printed(command, tmp_path, succeeds=False)
    installed = copy_project(tmp_path / "site/robid")  # as pip lays the wheel out
    shutil.copytree(installed / "src", installed, dirs_exist_ok=True)
    paths = installed / "files/paths.py"
    paths.write_text(paths.read_text().replace(f'"{VERSION}"', '"0.0.1"'))
    search_path = os.pathsep.join([str(installed.parent), *sys.path])
    planned = printed(command, tmp_path, env=os.environ | {"PYTHONPATH": search_path})
    assert "robid_summarise" in jobs(planned)
