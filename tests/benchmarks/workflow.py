"""The workflow on the stand-in, beside an earlier commit. The screens are kept for the next call.

python -m tests.benchmarks.workflow SCRATCH [STEP ...] [--old CHECKOUT] [--cores N] [--rounds N]
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import h5py
import yaml
from anndata.io import read_elem

from tests.benchmarks.measure import Cost, absolute, arguments, measure, standin
from tests.benchmarks.standin import SETTINGS, SHEET
from tests.support import ROOT

COMMIT = "9a61ee9"
STEPS = ("preprocess", "swap", "figures", "cores", "perturbed", "wide")
SCREEN = "results/standin/screen.h5ad"
SWAP_GENES, WIDE_GENES = 28, 32
WIDE_TARGETS = (4, 12)
WRITE_FIGURES = """
import sys, tempfile, time, robid
results = robid.Results.read(sys.argv[1])
with tempfile.TemporaryDirectory() as folder:
    start = time.process_time()
    results.write(folder)
    print(time.process_time() - start)
"""


@dataclass(frozen=True)
class Version:
    """A checkout, its interpreter, and the folder that it works in."""

    checkout: Path
    python: Path
    folder: Path
    cores: int

    def snakemake(self, *options):
        command = [self.python, "-m", "snakemake", "--cores", self.cores]
        command += ["--snakefile", self.checkout / "Snakefile"]
        command += ["--directory", self.folder]
        return measure(*command, *options, log=self.folder / "last.log")

    def run(self, *options):
        return self.snakemake(*options, "--configfile", self.folder / "standin.yaml")

    def results(self, panel):
        return self.folder / "results/standin" / Path(panel).stem

    def study(self, panel, *options, target="all"):
        """From the screen to the target."""
        self.run(SCREEN)
        shutil.rmtree(self.results(panel), ignore_errors=True)
        return self.run(target, "--config", f"panel={panel}", *options)


def old_checkout(scratch):
    """The commit from this repository, with an environment of its own."""
    checkout = scratch / COMMIT
    if not (checkout / ".venv/bin/snakemake").exists():
        checkout.mkdir(exist_ok=True)
        archive = subprocess.check_output(["git", "archive", COMMIT], cwd=ROOT)
        subprocess.run(["tar", "x"], input=archive, cwd=checkout, check=True)
        install = ["uv", "sync", "--quiet", "--python", sys.executable]
        subprocess.run(install, cwd=checkout, check=True)
    return checkout


def plain_python(scratch):
    """This code without the test tools, some of which anndata would import."""
    environment = os.environ | {"UV_PROJECT_ENVIRONMENT": str(scratch / "venv")}
    install = ["uv", "sync", "--quiet", "--python", sys.executable]
    subprocess.run(install, cwd=ROOT, env=environment, check=True)
    return scratch / "venv/bin/python"


def megabytes(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6


def median(costs):
    seconds = statistics.median(cost.seconds for cost in costs)
    return Cost(seconds, max(cost.peak_gb for cost in costs))


def compare(name, old, new):
    """Of lists of costs, which were measured in turns."""
    rounds = ", ".join(f"{b.seconds / a.seconds:.2f}" for a, b in zip(old, new, strict=True))
    old, new = median(old), median(new)
    print(f"{name}: old {old}; new {new}; {new.seconds / old.seconds:.2f} of the time ({rounds})")


class Benchmark:
    """Each of `STEPS` is a method."""

    def __init__(self, options):
        self.scratch = scratch = options.scratch
        self.rounds = options.rounds
        old = options.old or old_checkout(scratch)
        self.old = Version(old, old / ".venv/bin/python", scratch / "old", options.cores)
        self.new = Version(ROOT, plain_python(scratch), scratch / "new", options.cores)
        self.both = (self.old, self.new)
        source = standin(scratch, options.table_s2)
        strong = {"path": str(options.table_s2), "sheet": SHEET}
        dataset = SETTINGS | {"path": str(source), "strong_perturbations": strong}
        for version in self.both:
            version.folder.mkdir(exist_ok=True)
            config = {
                "dataset": "standin",
                "datasets": {"standin": dataset | {"batch": "gem_group"}},
            }
            (version.folder / "standin.yaml").write_text(yaml.safe_dump(config))

    def panel(self, size):
        """A file of genes, taken at even steps from the screen's."""
        self.new.run(SCREEN)
        with h5py.File(self.new.folder / SCREEN) as file:
            genes = read_elem(file["var"]).index
        path = self.scratch / f"genes_{size}.txt"
        path.write_text("\n".join(genes[:: max(len(genes) // size, 1)][:size]))
        return path

    @cached_property
    def another(self):
        return self.panel(SWAP_GENES)

    def in_turns(self, *costs):
        """A list of costs for each function. Taking turns evens out the machine's moods."""
        return zip(*([cost() for cost in costs] for _ in range(self.rounds)), strict=True)

    def preprocess(self):
        def cost(version):
            version.run("download")  # hashing is not counted, and fills the page cache
            shutil.rmtree(version.folder / "results/standin", ignore_errors=True)
            return version.run(SCREEN)

        compare("Preprocessing", *self.in_turns(*(partial(cost, version) for version in self.both)))

    def swap(self):
        for target in ("answer", "all"):
            runs = (partial(version.study, self.another, target=target) for version in self.both)
            compare(f"`{target}` for another {SWAP_GENES} genes", *self.in_turns(*runs))

    def figures(self):
        """Processor time, with the plotting libraries' imports and the page."""

        def cost(version):
            log = version.folder / "last.log"
            command = [version.python, "-c", WRITE_FIGURES, version.results(self.another)]
            return replace(measure(*command, log=log), seconds=float(log.read_text().split()[-1]))

        for version in self.both:
            version.study(self.another)
        compare("Figures", *self.in_turns(*(partial(cost, version) for version in self.both)))

    def cores(self):
        for target in ("answer", "all"):
            versions = (replace(self.new, cores=1), self.new)
            runs = (partial(version.study, self.another, target=target) for version in versions)
            compare(
                f"`{target}` on 1 core (old) and on {self.new.cores} (new)", *self.in_turns(*runs)
            )

    def perturbed(self):
        runs = (partial(version.study, "perturbed") for version in self.both)
        compare("panel=perturbed", *self.in_turns(*runs))
        print(f"It leaves {megabytes(self.new.results('perturbed')):.0f} MB on disk")

    def wide(self):
        genes = self.panel(WIDE_GENES).read_text().split()

        def cost(version, targets):
            panels = json.dumps({"wide": {"genes": genes, "targets": genes[:targets]}})
            return version.study("wide", f"panels={panels}", "predictors=30")

        def per_target(few, many):
            """The difference leaves out what every run costs, such as imports and figures."""
            added = WIDE_TARGETS[1] - WIDE_TARGETS[0]
            pairs = zip(few, many, strict=True)
            return [replace(b, seconds=(b.seconds - a.seconds) / added) for a, b in pairs]

        runs = (partial(cost, version, n) for n in WIDE_TARGETS for version in self.both)
        old_few, new_few, old, new = self.in_turns(*runs)
        compare(f"predictors=30, {WIDE_TARGETS[0]} targets", old_few, new_few)
        compare(f"predictors=30, {WIDE_TARGETS[1]} targets", old, new)
        compare("Each further target", per_target(old_few, old), per_target(new_few, new))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--old", type=absolute, help=f"a checkout of {COMMIT} that has a .venv")
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    options = arguments(__doc__, STEPS, parser)
    benchmark = Benchmark(options)
    for step in options.steps:
        getattr(benchmark, step)()


if __name__ == "__main__":
    main()
