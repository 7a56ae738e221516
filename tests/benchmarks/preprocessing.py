"""Preprocessing against one bare pass over the matrix, and against CausalBench.

python -m tests.benchmarks.preprocessing SCRATCH
"""

import sys
from importlib.util import find_spec

from tests.benchmarks.measure import arguments, measure, standin

BARE = """
import sys, h5py
x = h5py.File(sys.argv[1])["X"]
for start in range(0, len(x), 250):
    x[start : start + 250]
"""
ROBID = """
import sys, pathlib
from robid.screens.options import Filters, ReadOptions
from robid.screens.preprocess import preprocess
from robid.screens.strong import strong_perturbations
path, table, out = map(pathlib.Path, sys.argv[1:])
strong = strong_perturbations(table, "TabB_K562_day6_summary_stat")
preprocess(path, out, ReadOptions(), Filters(strong, 10, 101))
"""
CAUSALBENCH = """
import sys, numpy, pandas
from causalscbench.data_access.utils.preprocessing import preprocess_dataset
table = pandas.read_excel(sys.argv[2], sheet_name="TabB_K562_day6_summary_stat")
numpy.save(sys.argv[3], preprocess_dataset(sys.argv[1], table)[0])
"""


def main():
    scratch, table = arguments(__doc__)
    screen = scratch / "screen.h5ad"

    def run(code, path, out=screen):
        return measure(sys.executable, "-c", code, path, table, out, log=scratch / "last.log")

    full = standin(scratch, table)
    run(BARE, full)  # so that both meet the same page cache
    bare, ours = run(BARE, full), run(ROBID, full)
    print(f"Full size: bare pass {bare}; robid {ours}; allowed {3 * bare.seconds + 10:.1f} s")
    print(f"robid inspect: {measure(sys.executable, '-m', 'robid', 'inspect', full)}")

    for cells in (310_385, 3_103_850):
        narrow = standin(scratch, table, f"narrow_{cells}", "--cells", cells, "--genes", 200)
        print(f"{cells:,} cells × 200 genes: {run(ROBID, narrow)}")

    if not find_spec("causalscbench"):
        sys.exit("For the last comparison: uv pip install --no-deps causalbench==1.1.2")
    half = standin(scratch, table, "half", "--cells", 155_192)
    run(BARE, half)
    ours, theirs = run(ROBID, half), run(CAUSALBENCH, half, scratch / "causalbench.npy")
    print(
        f"Half size: robid {ours}; CausalBench {theirs}; {theirs.seconds / ours.seconds:.1f} times"
    )

    import h5py
    import numpy as np

    # The two order their cells differently, so compare each gene's sorted values.
    with h5py.File(screen) as file:
        a, b = np.sort(file["X"][:], axis=0), np.sort(np.load(scratch / "causalbench.npy"), axis=0)
    print(f"Both give {a.shape} values, which differ by at most {np.abs(a - b).max():.1e}")


if __name__ == "__main__":
    main()
