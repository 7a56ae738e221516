"""Advice on a screen that only a run of the workflow can follow."""

import hashlib
import re
import shlex
from dataclasses import replace

import anndata as ad
import pytest

from tests.screens.files import save, small_screen
from tests.server import serve
from tests.workflow.runs import Run, copy_project, printed

pytestmark = pytest.mark.slow
CLEAN = small_screen()


def download_from(url, path):
    return {"urls": [url], "sha256": hashlib.sha256(path.read_bytes()).hexdigest()}


def test_the_datasets_that_a_refused_download_offers(tmp_path):
    path = save(CLEAN, tmp_path / "cells.h5ad")
    with serve({"cells": path}) as server:
        datasets = {
            "first": download_from(f"{server.url}/gone", path) | {"alternative": "copy"},
            "copy": download_from(f"{server.url}/cells", path),
        }
        run = Run(tmp_path / "run", {"datasets": datasets})
        command = [*run.command("--until", "preprocess_screen"), "--config", "dataset=first"]
        offers = re.findall(r"add `(.*?)`", printed(command, run.home, succeeds=False))
        for flags in set(offers):
            printed([*command, *shlex.split(flags)], run.home)
    assert ad.read_h5ad(run.folder / "results/copy/screen.h5ad").n_obs == CLEAN.n_obs
    assert ad.read_h5ad(run.folder / "results/demo/screen.h5ad").uns["simulated"]


def test_a_stored_screen_of_a_later_release(tmp_path):
    path = save(CLEAN, tmp_path / "cells.h5ad")
    run = Run(tmp_path / "run", {"dataset": str(path)})
    later = replace(run, home=copy_project(tmp_path / "later"))
    code = later.home / "src/screens/screen.py"
    code.write_text(re.sub(r"FORMAT_VERSION = \d+", "FORMAT_VERSION = 99", code.read_text()))
    screen, table = run.folder / "results/cells/screen.h5ad", "results/cells/labels.tsv"
    later("--until", "preprocess_screen")
    source = path.rename(tmp_path / "elsewhere.h5ad")  # or else the screen is made again unasked
    message = " ".join(run(table, succeeds=False).split())
    assert re.search("Upgrade robid.* move screen.h5ad away, put the source back", message)
    upgraded = later.copy(tmp_path / "upgraded")
    upgraded(table)
    screen.rename(tmp_path / "moved.h5ad")
    source.rename(path)
    run(table)
    assert (run.folder / table).read_text() == (upgraded.folder / table).read_text()
