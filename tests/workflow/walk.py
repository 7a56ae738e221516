"""A random walk through what users and machines do to a run folder.

    python -m tests.workflow.walk SCRATCH [--steps N] [--seed N]

After every run that exits 0, the tables must equal those of a clean run.
"""

import argparse
import random
import shutil
from pathlib import Path

from tests.screens.files import GENES, small_table
from tests.workflow.runs import QUICK, Run

CONFIG = QUICK | {"dataset": "cells.csv", "panel": "genes.txt"}
STUDY = "cells/genes"
EDITS = {
    "data": [0, 1],
    "genes": [5, 6],
    "seed": [0, 5],
    "overlap_threshold": [0.9, 0.5],
    "gamma": [50, 0.01],
}
START = {key: values[0] for key, values in EDITS.items()}
STAGES = ["preprocess", "predictors", "fit", "score", "rank", "summarise", "report"]
ACTIONS = ["edit", "go back", "break", "kill", "interrupt", "delete", "forget", "mtime only"]


def lay_out(folder, state):
    """Write the inputs for a state, touching only those that differ."""
    table = small_table(state["data"] or 0).to_csv(index=False)
    files = {
        "cells.csv": table[:-30] if state["data"] is None else table,
        "genes.txt": "\n".join(GENES[: state["genes"]]),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        if not (folder / name).exists() or (folder / name).read_text() != text:
            (folder / name).write_text(text)
    settings = {key: state[key] for key in ("seed", "overlap_threshold")}
    settings["method_settings"] = {"rob_id": {"gamma": state["gamma"]}}
    return Run(folder, CONFIG | settings)


class CleanRuns:
    def __init__(self, folder):
        self.folder, self.runs = folder, {}

    def __getitem__(self, state):
        if (key := repr(state)) not in self.runs:
            self.runs[key] = lay_out(self.folder / f"clean{len(self.runs)}", state)
            self.runs[key]()
        return self.runs[key]

    def check(self, run, state):
        clean = self[state]
        assert run.tables("cells") == clean.tables("cells")
        assert run.tables(STUDY) == clean.tables(STUDY)
        mine, theirs = (r.folder / "results" / STUDY for r in (run, clean))
        assert (mine / "report.html").read_text() == (theirs / "report.html").read_text()
        assert {p.relative_to(mine) for p in mine.rglob("[!.]*")} == {
            p.relative_to(theirs) for p in theirs.rglob("*")
        }


def walk(folder, clean, steps, seed, keys=tuple(EDITS)):
    """Yield what each step did. It starts from a finished run, and edits only `keys`."""
    rng, states = random.Random(seed), [START]
    clean[START].copy(folder)
    for _ in range(steps):
        done, flags = rng.sample(ACTIONS, 3), []
        for action in done:
            key = rng.choice(keys)
            edit = states[-1] | {key: next(v for v in EDITS[key] if v != states[-1][key])}
            if action == "go back":
                states.append(rng.choice(states))
            elif action == "break":
                lay_out(folder, states[-1] | {"data": None})(succeeds=False)
            elif action in ("kill", "interrupt"):
                states.append(edit)
                lay_out(folder, edit).harmed(rng.choice(STAGES), action)
            elif action == "delete":
                rng.choice(sorted(f for f in folder.glob("results/*/**/*") if f.is_file())).unlink()
            elif action == "forget":
                shutil.rmtree(folder / ".snakemake", ignore_errors=True)
            else:
                states.append(edit)
                flags = ["--rerun-triggers", "mtime"] if action == "mtime only" else flags
        run = lay_out(folder, states[-1])
        run(*flags)
        clean.check(run, states[-1])
        yield done


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--steps", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    asked = parser.parse_args()
    found = walk(asked.scratch / "walk", CleanRuns(asked.scratch), asked.steps, asked.seed)
    for number, actions in enumerate(found, 1):
        print(f"Step {number} held after: {', '.join(actions)}", flush=True)
