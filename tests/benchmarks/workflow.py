"""The workflow on the stand-in, beside commit 257fcd5. The screens are kept for the next call.

python -m tests.benchmarks.workflow SCRATCH [STEP ...] [--old CHECKOUT] [--cores N] [--rounds N]
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import h5py
import yaml
from anndata.io import read_elem

from tests.benchmarks.measure import Cost, absolute, arguments, measure, standin
from tests.benchmarks.standin import SETTINGS, SHEET
from tests.support import ROOT

COMMIT = "257fcd5"
STEPS = ("preprocess", "swap", "demo", "nothing", "perturbed", "wide", "gate")
SCREEN = "results/standin/screen.h5ad"
SWAP_GENES, WIDE_GENES = 28, 32
LIBRARY = """
import sys, time, anndata
from robid import run_study
screen, genes = anndata.read_h5ad(sys.argv[1]), open(sys.argv[2]).read().split()
start = time.perf_counter()
run_study(screen, panel=genes, cores=int(sys.argv[3]))
print(time.perf_counter() - start)
"""
GATE = """
import sys, pathlib, threadpoolctl
from tests.benchmarks.study import gate
with threadpoolctl.threadpool_limits(1):
    gate(pathlib.Path(sys.argv[1]))
"""


@dataclass(frozen=True)
class Version:
    """A checkout, its interpreter, and the folder that it works in."""

    checkout: Path
    python: Path
    folder: Path
    cores: int

    def snakemake(self, *options, snakefile=None, folder=None):
        command = [self.python, "-m", "snakemake", "--cores", self.cores]
        command += ["--snakefile", snakefile or self.checkout / "Snakefile"]
        command += ["--directory", folder or self.folder]
        return measure(*command, *options, log=self.folder / "last.log")

    def run(self, *options):
        return self.snakemake(*options, "--configfile", self.folder / "standin.yaml")

    def results(self, panel):
        return self.folder / "results/standin" / Path(panel).stem

    def study(self, panel, *options):
        """From the screen to the report."""
        self.run(SCREEN)
        shutil.rmtree(self.results(panel), ignore_errors=True)
        return self.run("--config", f"panel={panel}", *options)


def old_checkout(scratch):
    """The commit from this repository, with an environment of its own."""
    checkout = scratch / COMMIT
    if not (checkout / ".venv/bin/snakemake").exists():
        checkout.mkdir(exist_ok=True)
        archive = subprocess.check_output(["git", "archive", COMMIT], cwd=ROOT)
        subprocess.run(["tar", "x"], input=archive, cwd=checkout, check=True)
        install = ["uv", "sync", "--quiet", "--no-dev", "--python", sys.executable]
        subprocess.run(install, cwd=checkout, check=True)
    return checkout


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
        self.rounds, self.wide_targets = options.rounds, options.wide_targets
        old = options.old or old_checkout(scratch)
        self.old = Version(old, old / ".venv/bin/python", scratch / "old", options.cores)
        self.new = Version(ROOT, Path(sys.executable), scratch / "new", options.cores)
        self.both = (self.old, self.new)
        source = standin(scratch, options.table_s2)
        strong = {"path": str(options.table_s2), "sheet": SHEET}
        dataset = SETTINGS | {"path": str(source), "strong_perturbations": strong}
        for version, more in ((self.old, {}), (self.new, {"batch": "gem_group"})):
            version.folder.mkdir(exist_ok=True)
            config = {"dataset": "standin", "datasets": {"standin": dataset | more}}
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

        compare("Preprocessing", [cost(self.old)], [cost(self.new)])

    def swap(self):
        swaps = (partial(version.study, self.another) for version in self.both)
        old, new, library = self.in_turns(*swaps, self.library)
        compare(f"Another {SWAP_GENES} genes", old, new)
        self.compare_disk(self.another)
        compare("run_study on them, against the old swap", old, library)

    def library(self):
        """The time of the call alone, and the memory with the screen that it is given."""
        log, screen = self.new.folder / "last.log", self.new.folder / SCREEN
        whole = measure(
            sys.executable, "-c", LIBRARY, screen, self.another, self.new.cores, log=log
        )
        return Cost(float(log.read_text().split()[-1]), whole.peak_gb)

    def demo(self):
        def cost(version):
            shutil.rmtree(folder := version.folder / "demo", ignore_errors=True)
            return version.snakemake("--config", "dataset=demo", folder=folder)

        compare("The demo", *self.in_turns(*(partial(cost, version) for version in self.both)))

    def nothing(self, repeats=5):
        empty = self.scratch / "empty/Snakefile"
        empty.parent.mkdir(exist_ok=True)
        empty.write_text("rule all:\n    input: 'Snakefile',\n")  # it exists, so no job runs
        config = ("--config", f"panel={self.another}")
        for name, version in (("old", self.old), ("new", self.new)):
            version.run(*config)
            greedy = ("--scheduler", "greedy")  # as ours, since the default looks for a solver
            pairs = [
                (
                    version.run(*config),
                    version.snakemake(*greedy, snakefile=empty, folder=empty.parent),
                )
                for _ in range(repeats)
            ]
            ours, bare = (
                statistics.median(c.seconds for c in side) for side in zip(*pairs, strict=True)
            )
            print(
                f"Nothing to do, {name}: {ours:.2f} s; empty {bare:.2f} s; {ours / bare:.2f} times"
            )

    def perturbed(self):
        new = self.new.study("perturbed")
        print(f"panel=perturbed, new: {new}, {megabytes(self.new.results('perturbed')):.0f} MB")
        compare("panel=perturbed", [self.old.study("perturbed")], [new])
        self.compare_disk("perturbed")

    def compare_disk(self, panel):
        old, new = (megabytes(version.results(panel)) for version in self.both)
        print(f"Left on disk: old {old:.0f} MB; new {new:.0f} MB; {new / old:.2f} as much")

    def wide(self):
        genes, targets = self.panel(WIDE_GENES).read_text().split(), self.wide_targets
        panels = json.dumps({"wide": {"genes": genes, "targets": genes[:targets]}})
        cost = self.new.study("wide", f"panels={panels}", "predictors=30")
        each = megabytes(self.new.results("wide") / "work") / targets
        print(f"predictors=30, {targets} targets: {cost}; working files {each:.1f} MB for each")

    def gate(self):
        self.new.run(SCREEN)
        subprocess.run([sys.executable, "-c", GATE, self.new.folder / SCREEN], cwd=ROOT, check=True)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--old", type=absolute, help=f"a checkout of {COMMIT} that has a .venv")
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3, help="of the swap and the demo")
    parser.add_argument("--wide-targets", type=int, default=WIDE_GENES)
    options = arguments(__doc__, STEPS, parser)
    benchmark = Benchmark(options)
    for step in options.steps:
        getattr(benchmark, step)()


if __name__ == "__main__":
    main()
