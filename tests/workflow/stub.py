"""Stands in for every script of a study, under the real rules.

A stub computes nothing. It copies the facts in its inputs to its outputs, and adds what it was told
itself. So a stale file shows as a fact that is no longer true.
"""

import os
import runpy
import signal
import time
from pathlib import Path

from robid.errors import InputError
from robid.files.writing import read_json, write_text
from robid.wiring.job import Job

STAGE = Path(__file__).stem


def main(job: Job) -> None:
    lines = (line for file in job.input_files for line in file.read_text().splitlines())
    facts = {line for line in lines if line.startswith("fact ")}
    facts |= {f"fact {name}={value}" for name, value in told(job).items()}
    for file in job.output_files:
        write_text(file, "\n".join(sorted(facts)))
        harm(os.getenv(f"HARM_{STAGE}"))


def told(job):
    settings = job.settings
    facts = {key: settings[key] for key in ("seed", "overlap_threshold") if key in settings}
    if STAGE == "preprocess_screen":
        source = read_json(job.context["input_records"]["source"])
        facts["data"] = Path(source["file"]).read_text().strip()
        if facts["data"] == "None":
            raise InputError("Cannot use cells.csv")
    if STAGE == "gather_panel":
        path = job.context["gene_file"]
        facts["genes"] = len(Path(path).read_text().split()) if path else 0
    if STAGE == "fit_methods" and settings["files"]:
        facts["helper"] = runpy.run_path(settings["files"]["mine"][0])["fit"](None)[0]
    elif STAGE == "fit_methods":
        facts["gamma"] = float(settings["methods"][-1]["fixed"]["gamma"])
    return facts


def harm(how):
    if how == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    elif how:
        os.killpg(0, signal.SIGINT if how == "interrupt" else signal.SIGKILL)
        time.sleep(60)
