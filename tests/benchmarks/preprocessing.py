"""Preprocessing against one bare pass over the matrix, and against CausalBench.

python -m tests.benchmarks.preprocessing SCRATCH [full] [narrow] [causalbench]
"""

import sys
from importlib.util import find_spec

import h5py
import numpy as np

from tests.benchmarks.measure import arguments, measure, standin
from tests.benchmarks.standin import SETTINGS, SHEET

BARE = """
import sys, h5py
x = h5py.File(sys.argv[1])["X"]
for start in range(0, len(x), 250):
    x[start : start + 250]
"""
ROBID = f"""
import sys, pathlib
from robid.screens.preprocess import build_request, write_screen
from robid.settings.dataset import Preprocessing
path, table, out = map(pathlib.Path, sys.argv[1:])
files = dict(source=path, strong=table)
write_screen(*build_request(files, dict(), Preprocessing(**{SETTINGS}), {SHEET!r}), out)
"""
CAUSALBENCH = f"""
import sys, numpy, pandas
from causalscbench.data_access.utils.preprocessing import preprocess_dataset
table = pandas.read_excel(sys.argv[2], sheet_name={SHEET!r})
numpy.save(sys.argv[3], preprocess_dataset(sys.argv[1], table)[0])
"""


def run(code, path, table, out="screen.h5ad"):
    command = [sys.executable, "-c", code, path, table, path.with_name(out)]
    return measure(*command, log=path.with_name("last.log"))


def full(scratch, table):
    path = standin(scratch, table)
    run(BARE, path, table)  # so that both meet the same page cache
    print(f"Full size: bare pass {run(BARE, path, table)}; robid {run(ROBID, path, table)}")
    print(f"robid inspect: {measure(sys.executable, '-m', 'robid', 'inspect', path)}")


def narrow(scratch, table):
    for cells in (310_385, 3_103_850):
        path = standin(scratch, table, f"narrow_{cells}", "--cells", cells, "--genes", 200)
        print(f"{cells:,} cells × 200 genes: {run(ROBID, path, table, 'narrow_screen.h5ad')}")


def causalbench(scratch, table):
    if not find_spec("causalscbench"):
        sys.exit("This comparison needs: uv pip install --no-deps causalbench==1.1.2")
    half = standin(scratch, table, "half", "--cells", 155_192)
    run(BARE, half, table)
    ours = run(ROBID, half, table, "half_screen.h5ad")
    theirs = run(CAUSALBENCH, half, table, "causalbench.npy")
    print(
        f"Half size: robid {ours}; CausalBench {theirs}; {theirs.seconds / ours.seconds:.1f} times"
    )

    # The two order their cells differently, so compare each gene's sorted values.
    with h5py.File(scratch / "half_screen.h5ad") as file:
        a, b = np.sort(file["X"][:], axis=0), np.sort(np.load(scratch / "causalbench.npy"), axis=0)
    print(f"Both give {a.shape} values, which differ by at most {np.abs(a - b).max():.1e}")


if __name__ == "__main__":
    steps = {step.__name__: step for step in (full, narrow, causalbench)}
    options = arguments(__doc__, steps)
    for name in options.steps:
        steps[name](options.scratch, options.table_s2)
