"""A user's method that adapts to the test shift, in the workflow."""

import subprocess
import sys

import pytest

from robid import Results
from tests.screens.files import small_table
from tests.support import ROOT
from tests.workflow.runs import QUICK, Run

PLAIN = "def fit(training):\n    return [0.1] * 3\n"
ADAPTED = (ROOT / "config" / "examples" / "adapted.py").read_text()


def test_the_plan_knows_it_without_numpy_and_without_running_the_file(tmp_path):
    (tmp_path / "mine.py").write_text(f"{ADAPTED}\nraise SystemExit(1)")
    code = """
import pathlib, sys
from robid.wiring.plan import Invocation, Plan
plan = Plan.from_config({"methods": ["ols", "mine.py"]}, Invocation(pathlib.Path.cwd()))
assert [method.informed for method in plan.methods] == [False, True]
assert list(plan.group_methods("side")) == []
assert "numpy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


@pytest.mark.slow
def test_turning_fit_into_fit_adapted_and_back_leaves_nothing_stale(tmp_path):
    small_table().to_csv(tmp_path / "cells.csv", index=False)
    config = QUICK | {
        "dataset": str(tmp_path / "cells.csv"),
        "panel": "perturbed",
        "methods": ["ols", "rob_id", "rob_id_adapt", str(tmp_path / "mine.py")],
        "sensitivity": {"weights": ["uniform"]},
    }
    edited, clean = Run(tmp_path / "edited", config), Run(tmp_path / "clean", config)

    def run_with(code, run):
        """Return the names of all results outside the working folders, and the texts among them."""
        (tmp_path / "mine.py").write_text(code)
        run()
        folder = run.folder / "results" / "cells" / "perturbed"
        names = sorted(f.name for f in (*folder.iterdir(), *folder.glob("figures/*")))
        texts = [(folder / name).read_text() for name in ("study.yaml", "answer.txt")]
        return names, texts, run.tables("cells/perturbed")

    first = run_with(PLAIN, edited)
    assert b"mine" in first[2]["sensitivity.tsv"]
    assert run_with(ADAPTED, edited) == run_with(ADAPTED, clean)
    results = Results.read(edited.folder / "results" / "cells" / "perturbed")
    assert results.method("mine").label == "mine †"
    assert "mine" not in {*results.rankings.method, *results.sensitivity.method}
    errors = results.targets.groupby("method").mse.mean()
    assert errors["mine"] == pytest.approx(errors["rob_id_adapt"])
    assert run_with(PLAIN, edited) == first
