"""Run Snakemake in a scratch folder, and read which jobs it ran."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd
import psutil
import yaml

from tests.support import ROOT

QUICK = {
    "methods": ["ols", "rob_id"],
    "repeats": 2,
    "coverage": None,
    "sensitivity": None,
    "planted": None,
    "figures": {"dpi": 40, "pdf": False},
}
CLUSTER = ["--executor", "cluster-generic", "--jobs", "4", "--seconds-between-status-checks", "1"]


def heed_ctrl_c():
    """A suite that a script starts with `&` ignores it, and so would its children."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


# For a run that is to be harmed, without harming the tests.
APART = {
    "start_new_session": True,
    "preexec_fn": heed_ctrl_c,
    "stdout": subprocess.DEVNULL,
    "stderr": subprocess.DEVNULL,
}


@dataclass
class Run:
    folder: Path
    config: dict = field(default_factory=dict)
    home: Path = ROOT

    def command(self, *arguments, cores=2, **changes):
        self.folder.mkdir(parents=True, exist_ok=True)
        file = self.folder / "test.yaml"
        file.write_text(yaml.safe_dump(self.config | changes))
        options = ["--directory", self.folder, "--configfile", file, "--cores", cores]
        return [sys.executable, "-m", "snakemake", *map(str, (*arguments, *options))]

    def __call__(self, *arguments, succeeds=True, **options):
        """Everything that the run printed."""
        return printed(self.command(*arguments, **options), self.home, succeeds)

    def harmed(self, stage, how, *arguments, **options):
        """Run until a job whose script has `stage` in its name starts, then "kill" that job,
        "interrupt" the run as Ctrl-C does, or "cut" the power. Returns the exit code."""
        with subprocess.Popen(
            self.command(*arguments, **options), cwd=self.home, **APART
        ) as process:
            while process.poll() is None and not (job := running_job(process.pid, stage)):
                time.sleep(0.05)
            with suppress(ProcessLookupError, psutil.Error):
                if process.returncode is None and how == "kill":
                    job.kill()
                elif process.returncode is None:
                    os.killpg(process.pid, signal.SIGINT if how == "interrupt" else signal.SIGKILL)
        return process.returncode

    def tables(self, study):
        folder = self.folder / "results" / study
        found = {file.name: file.read_bytes() for file in sorted(folder.glob("*.tsv"))}
        return found | {f.name: pd.read_parquet(f).to_csv() for f in folder.glob("*.parquet")}

    def snapshot(self):
        """The time of every file that a run may write."""
        files = (f for top in ("results", "resources") for f in (self.folder / top).rglob("*"))
        return {file: file.stat().st_mtime_ns for file in files if file.is_file()}

    def remade(self, *arguments, **options):
        """Run, and return the names of the records that were written anew."""
        before = self.snapshot()
        self(*arguments, **options)
        new = (file for file, time in self.snapshot().items() if before.get(file) != time)
        return sorted(file.stem for file in new if file.parent.name == "made_from")

    def copy(self, folder):
        """As `cp -a run/*` makes it: without `.snakemake`."""
        shutil.copytree(self.folder, folder, ignore=shutil.ignore_patterns(".snakemake"))
        return replace(self, folder=folder)


def running_job(pid, stage):
    with suppress(psutil.Error):
        for child in psutil.Process(pid).children(recursive=True):
            words = child.cmdline()
            if len(words) == 4 and words[1].endswith("run_job.py") and stage in words[2]:
                return child
    return None


def copy_project(home):
    for name in (
        "src",
        "workflow",
        "config",
        "envs",
        "profiles",
        "resources/panels",
        "resources/symbols",
    ):
        shutil.copytree(ROOT / name, home / name)
    shutil.copy(ROOT / "Snakefile", home)
    return home


def printed(command, folder, succeeds=True, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    done = subprocess.run(command, cwd=folder, timeout=900, **pipes, **options)
    assert (done.returncode == 0) == succeeds, done.stdout[-5000:]
    assert "Traceback" not in done.stdout, done.stdout[-5000:]
    return done.stdout


def jobs(output):
    """The rules whose jobs would run, by a dry run's output. The side studies' are marked."""
    found = re.findall(r"^(?:local)?rule (\w+):\n((?:    .*\n)*)", output, re.MULTILINE)
    names = (
        f"{rule} side" if "shard=side" in body and "side" not in rule else rule
        for rule, body in found
    )
    return sorted(name for name in names if name != "default")
