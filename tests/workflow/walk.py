"""A random walk through what users and machines do to a run folder.

    python -m tests.workflow.walk SCRATCH [--real] [--steps N] [--seed N]

After every run that exits 0, the results must be those of a clean run. Each edit of a result must
have been moved aside, and nothing else.
"""

import argparse
import os
import random
import shutil
import subprocess
from pathlib import Path

from robid.wiring.records import read_records
from tests.screens.files import GENES, small_table
from tests.workflow.runs import APART, QUICK, Run, copy_project

CONFIG = QUICK | {
    "dataset": "cells.csv",
    "panel": "genes.txt",
    "methods": ["mine.py", "ols", "rob_id"],
}
STUDY = "cells/genes"
EDITS = {
    "data": [0, 1],
    "genes": [5, 6],
    "seed": [0, 5],
    "overlap_threshold": [0.9, 0.5],
    "gamma": [50.0, 0.01],
    "helper": [0.1, 0.2],
}
START = {key: values[0] for key, values in EDITS.items()}
STAGES = [
    "preprocess_screen",
    "tabulate_screen",
    "gather_panel",
    "choose_predictors",
    "list_tasks",
    "split_shifts",
    "fit_methods",
    "summarise",
    "write_report",
]
HARMS = ["kill", "interrupt", "cut"]
ACTIONS = [
    *HARMS,
    "edit",
    "edit the helper",
    "go back",
    "break",
    "delete a result",
    "edit a result",
    "new times",
    "delete the source",
    "forget",
    "mtime only",
    "force",
    "touch",
]
METHOD = """\
import os, sys
sys.path.insert(0, os.path.join(os.path.dirname(__file__), "lib"))
sys.dont_write_bytecode = True
import helper
def fit(training):
    return [helper.COEF] * 3
"""


def lay_out(run, state, data):
    """Write the inputs for a state, touching only those that differ. Returns the run for it."""
    files = {
        "cells.csv": data,
        "genes.txt": "\n".join(GENES[: state["genes"]]),
        "mine.py": METHOD,
        "lib/helper.py": f"COEF = {state['helper']}",
    }
    for name, text in files.items():
        (file := run.folder / name).parent.mkdir(parents=True, exist_ok=True)
        if not file.exists() or file.read_text() != text:
            file.write_text(text)
    run.config = CONFIG | {key: state[key] for key in ("seed", "overlap_threshold")}
    run.config["method_settings"] = {"rob_id": {"gamma": state["gamma"]}}
    return run


class RealStages:
    """The results are compared with those of a clean run for each state."""

    def __init__(self, scratch):
        self.scratch, self.clean_runs = scratch, {}

    def at(self, folder, state):
        table = small_table(state["data"] or 0).to_csv(index=False)
        return lay_out(Run(folder), state, table[:-30] if state["data"] is None else table)

    def clean(self, state):
        if (key := repr(state)) not in self.clean_runs:
            self.clean_runs[key] = self.at(self.scratch / f"clean{len(self.clean_runs)}", state)
            self.clean_runs[key]()
        return self.clean_runs[key]

    def harm(self, run, stage, how):
        return run.harmed(stage, how)

    def check(self, run, state):
        clean = self.clean(state)
        assert run.tables("cells") == clean.tables("cells")
        assert run.tables(STUDY) == clean.tables(STUDY)
        mine, theirs = (r.folder / "results" / STUDY for r in (run, clean))
        if (run.folder / "cells.csv").exists():  # else the page says that it is gone
            assert (mine / "report.html").read_text() == (theirs / "report.html").read_text()
        assert visible(mine) == visible(theirs)


class StubStages:
    """The real rules and records, around scripts that only pass on facts. See stub.py."""

    def __init__(self, scratch):
        self.scratch, self.home = scratch, copy_project(scratch / "stub project")
        for name in (*STAGES, "rank_side_studies", "copy_side_tables", "compare_studies"):
            shutil.copy(
                Path(__file__).with_name("stub.py"), self.home / f"workflow/scripts/{name}.py"
            )

    def at(self, folder, state):
        return lay_out(Run(folder, home=self.home), state, str(state["data"]))

    def harm(self, run, stage, how):
        environment = os.environ | {f"HARM_{stage}": how}
        return subprocess.run(run.command(), cwd=run.home, env=environment, **APART).returncode

    def check(self, run, state, study=STUDY):
        folder = run.folder / "results" / study
        facts = "\n".join(sorted(f"fact {name}={value}" for name, value in state.items()))
        results = [*folder.glob("[!.]*.*"), *folder.glob("figures/[!.]*")]
        results = [file for file in results if not is_kept_edit(file)]
        assert {"rankings.tsv", "report.html", "ranks.png"} <= {file.name for file in results}
        assert {file.read_text() for file in results} == {facts}


def is_kept_edit(file):
    return ".edited" in file.name


def visible(folder):
    """The files that robid wrote, without the hidden ones."""
    files = (path for path in folder.rglob("*") if path.is_file() and not is_kept_edit(path))
    paths = (path.relative_to(folder) for path in files)
    return {path for path in paths if not any(part.startswith(".") for part in path.parts)}


def unedited(results):
    files = (results / path for path in sorted(visible(results)))
    return [file for file in files if not file.read_bytes().startswith(b"edit ")]


def editable(results):
    """The unedited outputs of the jobs that finished."""
    records = read_records(*(folder.parent for folder in results.rglob("made_from")))
    return [
        file
        for file in unedited(results)
        if any(record.has_intact_output(file) for record in records)
    ]


def walk(stages, folder, steps, seed):
    """Yield what each step did."""
    rng, states, edits = random.Random(seed), [START], []

    def edited(*keys):
        key = rng.choice(keys or list(EDITS))
        return states[-1] | {key: next(v for v in EDITS[key] if v != states[-1][key])}

    stages.at(folder, START)()
    for _ in range(steps):
        actions, flags = rng.sample(ACTIONS, 3), []
        for action in actions:
            if action == "go back":
                states.append(rng.choice(states))
            elif action == "break":
                stages.at(folder, states[-1] | {"data": None})(succeeds=False)
            elif action in HARMS:
                states.append(edited())
                stages.harm(stages.at(folder, states[-1]), rng.choice(STAGES), action)
                shutil.rmtree(folder / ".snakemake/locks", ignore_errors=True)  # as --unlock does
            elif action == "delete a result":
                if files := unedited(folder / "results"):
                    rng.choice(files).unlink()
            elif action == "edit a result":
                if files := editable(folder / "results"):
                    edits.append(f"edit {len(edits)}")
                    rng.choice(files).write_text(edits[-1])
            elif action == "new times":  # as in a copy
                for file in sorted(folder.glob("results/**/*")):
                    file.touch()
            elif action == "delete the source":
                stages.at(folder, states[-1])("results/cells/screen.h5ad")
                states.append(edited(*sorted(EDITS.keys() - {"data"})))
                run = stages.at(folder, states[-1])
                (folder / "cells.csv").unlink()
                run(*flags)
                stages.check(run, states[-1])
            elif action == "forget":
                shutil.rmtree(folder / ".snakemake", ignore_errors=True)
            elif action == "force":
                flags += ["--forceall"]
            elif action == "touch":
                states.append(edited())
                run = stages.at(folder, states[-1])
                subprocess.run(run.command("--touch"), cwd=run.home, **APART)
            else:
                states.append(edited("helper") if action == "edit the helper" else edited())
                flags += ["--rerun-triggers", "mtime"] if action == "mtime only" else []
        run = stages.at(folder, states[-1])
        run(*flags)
        stages.check(run, states[-1])
        kept = filter(is_kept_edit, folder.glob("results/**/*"))
        assert sorted(file.read_text() for file in kept) == sorted(edits)
        yield actions


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--real", action="store_true", help="run the real stages, and not stubs")
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    asked = parser.parse_args()
    stages = (RealStages if asked.real else StubStages)(asked.scratch.resolve())
    for number, done in enumerate(
        walk(stages, stages.scratch / "walk", asked.steps, asked.seed), 1
    ):
        print(f"Step {number} held after: {', '.join(done)}", flush=True)
