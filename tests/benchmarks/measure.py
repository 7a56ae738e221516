"""Time and peak memory of a command, and the stand-in files that the benchmarks share."""

import argparse
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.support import DATA, ROOT


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_gb: float  # of the largest process, or of the largest job with its workers

    def __str__(self):
        return f"{self.seconds:.1f} s, {self.peak_gb:.2f} GB"


# As for users, Python keeps the compiled code of both versions.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def measure(*command, log=os.devnull):
    """A child inherits its parent's peak, so call this before the parent has grown."""
    with Path(log).open("w") as output:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), cwd=ROOT, stdout=output, stderr=output)
        with ThreadPoolExecutor() as watcher:
            job_bytes = watcher.submit(largest_job, psutil.Process(process.pid))
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
    if status:
        raise RuntimeError(f"{command} failed; see {log}")
    return Cost(seconds, max(usage.ru_maxrss * 1024, job_bytes.result()) / 1e9)


def largest_job(process):
    """The most that any child held with its own children. A shared page counts once."""
    peak = 0
    while process.is_running():
        with suppress(psutil.Error):
            for job in process.children():
                workers = job.children(recursive=True)
                peak = max(peak, sum(p.memory_full_info().pss for p in (job, *workers)))
        time.sleep(1)
    return peak


def arguments(description, steps, parser=None):
    """The options that the benchmarks share. Without a step's name, all steps run."""
    parser = parser or argparse.ArgumentParser()
    parser.description = description
    parser.add_argument("scratch", type=absolute, help="a folder with 35 GB free")
    parser.add_argument("steps", nargs="*", metavar="step", help=f"any of {', '.join(steps)}")
    parser.add_argument("--table-s2", type=absolute, default=DATA / "replogle_table_s2.xlsx")
    found = parser.parse_intermixed_args()
    if unknown := set(found.steps) - set(steps):
        parser.error(f"no such step: {', '.join(sorted(unknown))}; choose from {', '.join(steps)}")
    found.steps = found.steps or list(steps)
    found.scratch.mkdir(parents=True, exist_ok=True)
    sys.stdout.reconfigure(line_buffering=True)
    return found


def absolute(path):
    return Path(path).resolve()


def standin(scratch, table_s2, name="standin", *options):
    path = scratch / f"{name}.h5ad"
    if not path.exists():
        partial = path.with_suffix(".partial")
        measure(sys.executable, "-m", "tests.benchmarks.standin", partial, table_s2, *options)
        partial.rename(path)
    return path
