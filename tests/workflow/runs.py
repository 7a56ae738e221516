"""Run Snakemake in a scratch folder, and read which jobs it ran."""

import re
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from tests.support import ROOT

QUICK = {
    "methods": ["ols", "rob_id"],
    "repeats": 2,
    "coverage": None,
    "sensitivity": None,
    "figures": {"dpi": 40, "pdf": False},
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

    def tables(self, study):
        folder = self.folder / "results" / study
        return {file.name: file.read_bytes() for file in sorted(folder.glob("*.tsv"))}


def printed(command, folder, succeeds=True, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    done = subprocess.run(command, cwd=folder, timeout=900, **pipes, **options)
    assert (done.returncode == 0) == succeeds, done.stdout[-5000:]
    assert "Traceback" not in done.stdout, done.stdout[-5000:]
    return done.stdout


def jobs(output):
    """The names of the jobs that ran or would run, with the method and shard where they vary."""
    found = []
    for rule, body in re.findall(r"^(?:local)?rule (\w+):\n((?:    .*\n)*)", output, re.MULTILINE):
        method = re.findall(r"wildcards:.*method=(\w+)", body)
        variants = ["variants"] if "shard=variants" in body else []
        found.append(" ".join([rule, *method, *variants]))
    return sorted(name for name in found if name != "default")
