"""The wheel, run in an empty folder outside the checkout."""

import os
import shutil
import sys
import zipfile

import pandas as pd
import pytest
import yaml
from setuptools import build_meta

from robid import Results
from robid.report.answers import write_answers
from robid.tables import read_tsv
from tests.support import ROOT
from tests.workflow.runs import QUICK, printed

TINY_THEORY = {"training_cells": 200, "test_cells": 100, "sample_sizes": [50, 200], "repeats": 2}
# The default's jobs and methods, and so its lines, with fewer draws.
CONFIG = {
    "repeats": 2,
    "sample_targets": 2,
    "coverage": {"repeats": 2},
    "sensitivity": {"adjust": None, "training_cells": None},
    "figures": QUICK["figures"],
    "theory": TINY_THEORY,
}


@pytest.mark.slow
def test_the_wheel_runs_the_demo_and_the_theory(tmp_path, monkeypatch):
    project, site, folder = tmp_path / "project", tmp_path / "site", tmp_path / "empty"
    ignored = shutil.ignore_patterns(
        ".*", "results", "logs", "build", "*.egg-info", "*.h5ad", "*.part"
    )
    shutil.copytree(ROOT, project, ignore=ignored)
    (project / "resources/downloaded.h5ad").touch()
    monkeypatch.chdir(project)
    with zipfile.ZipFile(tmp_path / build_meta.build_wheel(str(tmp_path))) as wheel:
        assert not [name for name in wheel.namelist() if name.endswith(".h5ad")]
        wheel.extractall(site)

    def robid(*arguments):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return printed([sys.executable, "-m", "robid", *arguments], folder, env=environment)

    folder.mkdir()
    robid("init")
    (folder / "config/config.yaml").write_text(yaml.safe_dump(CONFIG))
    assert str(site) in robid("run", "--dry-run", "--verbose", "download")
    output = robid("run", "all", "theory", "--cores", "2", "--config", "dataset=demo")
    assert "demo (simulated data), panel always_active" in output

    results = folder / "results"
    assert len(output.splitlines()) <= 120  # the answers, and a line for each job
    assert output.endswith("Report: results/demo/always_active/report.html\n")
    answers = write_answers(Results.read(results / "demo/always_active")).values()
    settings = ["repeats=2", "sample_targets=2", "coverage.repeats=2", "sensitivity.adjust=null"]
    for text in (
        *answers,
        "A predictor is perturbed",
        *settings,
        "figures.dpi=40",
        "theory.repeats=2",
    ):
        assert " ".join(text.split()) in " ".join(output.split())
    assert "    output: " not in output
    assert any("    output: " in log.read_text() for log in folder.glob(".snakemake/log/*"))

    for table in results.rglob("*.tsv"):
        assert set(read_tsv(table)["data"]) <= {"simulated"}, table
    assert set(pd.read_parquet(results / "demo/always_active/shifts.parquet")["data"]) == {
        "simulated"
    }
    assert "simulated" in (results / "demo/always_active/report.html").read_text()
    assert len(list(results.glob("theory/figures/*.png"))) == 4

    robid("run", "--report", "snakemake.html", "--config", "dataset=demo")
    assert "ranks.png" in (folder / "snakemake.html").read_text()
