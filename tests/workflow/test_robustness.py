"""Cores, shards and bad input change no result."""

import re

import pandas as pd
import pytest

import robid
from tests.screens.files import small_table
from tests.server import serve
from tests.support import assert_same_table
from tests.workflow.runs import QUICK, Run, jobs

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("robustness")]

STUDY = "cells/perturbed"


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    small_table().to_csv(folder / "cells.csv", index=False)
    config = QUICK | {"dataset": str(folder / "cells.csv"), "panel": "perturbed"}
    run = Run(
        folder,
        config | {"sensitivity": {"scale": ["sqrt"], "training_cells": None, "weights": None}},
    )
    run(f"results/{STUDY}/rankings.tsv", f"results/{STUDY}/sensitivity.tsv", cores=1)
    return run


def test_cores_and_shards_change_nothing(reference, tmp_path):
    other = Run(tmp_path, reference.config | {"shards": 2})
    assert f"Report: results/{STUDY}/report.html" in other(cores=8)
    assert len(other.tables(STUDY)) > 15
    assert other.tables(STUDY) == reference.tables(STUDY)
    for name in ("shifts", "coefficients"):
        first, second = (
            pd.read_parquet(r.folder / f"results/{STUDY}/{name}.parquet")
            for r in (reference, other)
        )
        pd.testing.assert_frame_equal(first, second, check_exact=True)


def test_run_study_gives_the_same_tables(reference):
    config = dict(reference.config)
    found = robid.run_study(config.pop("dataset"), **config)
    expected = robid.Results.read(reference.folder / "results" / STUDY)
    assert found.tables == expected.tables
    for name in found.tables:
        assert_same_table(found.table(name), expected.table(name))


def test_bad_input_gives_one_message_and_harms_no_other_result(reference):
    before = reference.tables(STUDY)
    (reference.folder / "broken.h5ad").write_text("<html>")
    for change, message in [
        ({"dataset": "broken.h5ad"}, "Error: Cannot use broken.h5ad. It is not an HDF5 file"),
        ({"panel": "typo", "panels": {"typo": {"genes": ["RPL55"]}}}, "close matches: RPL5"),
        ({"repeat": 3}, "Error: Unknown config key `repeat`"),
    ]:
        output = reference(succeeds=False, **change)
        assert output.count("Error") == 1
        assert message in output[output.index("Error") :]
        assert not re.search("Exiting|Complete log|Report:", output)
    assert reference.tables(STUDY) == before


def test_without_a_network_the_run_says_what_to_do(tmp_path):
    with serve({}) as server:
        gone = {"urls": [f"{server.url}/file"]}
    output = Run(tmp_path)(succeeds=False, datasets={"k562": gone | {"strong_perturbations": gone}})
    assert "no connection" in output
    assert f"put it at {tmp_path}/resources/" in output
    assert "--config dataset=demo" in output
    assert not list(tmp_path.glob("results/*/*"))


def test_the_bare_command_plans_the_k562_study(tmp_path):
    output = Run(tmp_path)("--dry-run", seed=0)
    assert jobs(output).count("download_file") == 2
    assert "rank_side_studies" in jobs(output)
    assert "results/k562/always_active/report.html" in output


@pytest.mark.parametrize(
    ("config", "threads"),
    [
        ({}, {"fit_methods": 4, "summarise": 5, "rank_side_studies": 3}),
        ({"shards": 2}, {"fit_methods": 1, "summarise": 8, "rank_side_studies": 3}),
        ({"predictors": 30}, {"fit_methods": 2, "summarise": 1, "rank_side_studies": 1}),
    ],
)
def test_threads_follow_the_shards_and_the_predictors(config, threads, tmp_path):
    planned = Run(tmp_path, {"dataset": "demo"} | config)("--dry-run", cores=8)
    rules = re.findall(r"rule (fit_methods|summarise|rank_side_studies):\n((?:    .*\n)*)", planned)
    shown = {rule: re.search(r"^    threads: (\d+)", lines, re.MULTILINE) for rule, lines in rules}
    assert {rule: int(match[1]) if match else 1 for rule, match in shown.items()} == threads
