"""A panel whose source is gone, or whose file has changed, is gathered after the remedy."""

import re
import runpy
import shlex
import sys

import numpy as np
import pytest

from robid.errors import InputError
from robid.files.writing import hash_file, write_text
from robid.wiring.job import Job
from tests.screens.files import GENES, IDS, processed, save, small_screen
from tests.server import serve
from tests.support import ROOT
from tests.wiring.plans import plan
from tests.workflow.runs import Run, printed

CELLS = "results/mine/all/work/cells.npz"
# The last of the genes is not perturbed, so that only the source has it.
CONFIG = {"dataset": "mine", "panel": "all", "panels": {"all": {"genes": GENES}}}


def lose_source(run, source):
    """Make the screen, move its source away, and return the refusal of the panel."""
    run("results/mine/screen.h5ad")
    source.rename(run.folder / "away")
    refusal = run(CELLS, succeeds=False).splitlines()[-1]
    assert re.match("Error: The panel needs MALAT1 from .*, which is gone. Put it back", refusal)
    return refusal


def assert_gathers(run):
    run(CELLS)
    with np.load(run.folder / CELLS) as arrays:
        assert arrays[f"values%20of%20{IDS[-1]}"].min() > 0


@pytest.mark.slow
def test_a_users_source_is_put_back(tmp_path):
    source = save(small_screen(), tmp_path / "cells.h5ad")
    run = Run(tmp_path, CONFIG | {"datasets": {"mine": {"path": "cells.h5ad"}}})
    assert "download" not in lose_source(run, source)
    assert "cannot download it. Put it back." in run("download", succeeds=False)
    (tmp_path / "away").rename(source)
    run("download")
    assert_gathers(run)


@pytest.mark.slow
def test_a_download_is_fetched_by_the_command_that_is_spelt_out(tmp_path):
    served = save(small_screen(), tmp_path / "served.h5ad")
    with serve({"mine.h5ad": served}) as server:
        entry = {"urls": [f"{server.url}/mine.h5ad"], "sha256": hash_file(served)}
        run = Run(tmp_path, CONFIG | {"datasets": {"mine": entry}})
        refusal = lose_source(run, source := tmp_path / "resources/mine.h5ad")
        spelt, other = re.search("with `(snakemake .*?)` .* `(.*?)` in place", refusal).groups()
        same_config = ["--directory", tmp_path, "--configfile", tmp_path / "test.yaml"]
        for command in (spelt, spelt.replace("snakemake", other)):
            source.unlink(missing_ok=True)
            printed([sys.executable, "-m", *shlex.split(command), *same_config], ROOT)
            assert hash_file(source) == entry["sha256"]
    assert_gathers(run)


def test_a_gene_file_that_changes_during_a_run_is_taken_by_the_next(tmp_path, monkeypatch):
    def plan_job():
        panel = plan({"panel": "genes.txt"}).panels["k562"]["genes"]
        return Job(
            {"screen": "screen.h5ad"},
            {"cells": "cells.npz"},
            settings={"name": panel.name, "definition": panel.deciding_keys},
            context={"gene_file": panel.path},
        )

    monkeypatch.chdir(tmp_path)
    processed(save(small_screen(), tmp_path / "cells.h5ad"), tmp_path)
    gather = runpy.run_path(str(ROOT / "workflow/scripts/gather_panel.py"))["main"]
    write_text("genes.txt", "\n".join(GENES[:4]))
    job = plan_job()
    write_text("genes.txt", "\n".join(GENES[:5]))
    with pytest.raises(InputError, match=r"after the run began\. Run the same command again"):
        gather(job)
    gather(plan_job())
    with np.load("cells.npz") as arrays:
        assert GENES[4] in arrays["panel"].item()
