"""Time and peak memory of the estimator classes on large training sets.

    python -m tests.benchmarks.estimators [--second-moment | --peers]

Each fit runs in a process of its own, and its cost includes the imports and making the data.
`--peers` instead compares the processor time of a fit with that of other libraries.
"""

import argparse
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

from tests.benchmarks.measure import measure

REFERENCE_ROWS, RANK = 5000, 3
MOST_SECONDS, MOST_GB = 60, 2
ESTIMATORS = ["ControlMean", "OLS", "Ridge", "AnchorRegression", "DRIG", "RobID", "GatedRobID"]
# Predictors, environments, and rows in each environment.
SIZES = [(100, 100, 10), (200, 1000, 10), (3, 20_000, 1), (600, 1000, 10)]
CASES = [(name, *size) for size in SIZES for name in ESTIMATORS] + [("ICP", 3, 20_000, 5)]
PEER_SIZES = [(1000, 3, 4), (50_000, 5, 10), (20_000, 200, 100)]  # rows, predictors, environments
MOST_CAUSALICP_PREDICTORS = 5


def fit(name, d, environments, rows):
    """Fit on mean shifts within a planted span, and fail if Rob-ID does not recover it."""
    import numpy as np

    from robid import methods

    rng = np.random.default_rng(0)
    rank = min(RANK, d - 1)
    planted = np.linalg.qr(rng.standard_normal((d, rank))).Q
    shifts = np.vstack([np.zeros(d), 5 * rng.standard_normal((environments, rank)) @ planted.T])
    labels = rng.permutation(
        np.repeat(np.arange(environments + 1), [REFERENCE_ROWS] + [rows] * environments)
    )
    hidden = rng.standard_normal(len(labels))
    x = rng.standard_normal((len(labels), d)) + shifts[labels] + hidden[:, None] / np.sqrt(d)
    y = x @ rng.standard_normal(d) / np.sqrt(d) + hidden + rng.standard_normal(len(labels))
    name, _, span = name.partition(":")
    model = getattr(methods, name)(**({"span": span} if span else {})).fit(x, y, labels, 0)
    assert np.isfinite(model.predict(x[:100])).all()
    if name.endswith("RobID"):
        found = model.span_.shape[1]
        cosine = np.linalg.svd(planted.T @ model.span_, compute_uv=False).min(initial=1)
        print(f"rank {found} of {rank}, least cosine {cosine:.3f}")
        assert found == rank
        assert cosine > 0.9


def compare_with_peers():
    """Print each fit's least processor time of three, with one BLAS thread, beside its peer's."""
    import numpy as np
    from sklearn import linear_model
    from threadpoolctl import threadpool_limits

    from robid import methods
    from tests import peers

    rng = np.random.default_rng(0)
    for rows, d, environments in PEER_SIZES:
        labels = rng.integers(environments, size=rows)
        x = rng.standard_normal((rows, d)) + rng.standard_normal((environments, d))[labels]
        y = x @ rng.standard_normal(d) + rng.standard_normal(rows)
        others = {
            "OLS": partial(linear_model.LinearRegression().fit, x, y),
            "Ridge": partial(linear_model.Ridge().fit, x, y),
            "AnchorRegression": partial(peers.ivmodels_anchor, x, y, labels, 50),
        }
        if d <= MOST_CAUSALICP_PREDICTORS:
            others["ICP"] = partial(peers.causalicp_fit, x, y, labels)
        for name, other in others.items():
            with threadpool_limits(1):
                ours, theirs = (
                    1000 * min(timeit.repeat(call, timer=time.process_time, repeat=3, number=1))
                    for call in (partial(getattr(methods, name)().fit, x, y, labels, 0), other)
                )
            print(
                f"{name:16} {rows:7,} rows, d = {d:3}, {environments:3} environments: {ours:.1f} "
                f"ms, the peer {theirs:.1f} ms, {theirs / ours:.2f} times as fast"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--second-moment", action="store_true", help="time that span instead")
    parser.add_argument("--one", nargs=4, metavar=("ESTIMATOR", "D", "ENVIRONMENTS", "ROWS"))
    parser.add_argument("--peers", action="store_true", help="compare with other libraries")
    options = parser.parse_args()
    if options.peers:
        return compare_with_peers()
    if options.one:
        return fit(options.one[0], *map(int, options.one[1:]))
    # Resampling repeats the work 499 times, so only its memory has a limit.
    cases = [("RobID:second_moment", *size) for size in SIZES] if options.second_moment else CASES
    log, missed = Path(tempfile.mkdtemp()) / "fit.log", False
    for case in cases:
        cost = measure(sys.executable, "-m", __spec__.name, "--one", *case, log=log)
        over = cost.peak_gb > MOST_GB or (cost.seconds > MOST_SECONDS and case in CASES)
        missed |= over
        label = "{:20} d = {:3}, {:6,} environments of {:2}:".format(*case)
        print(label, cost, log.read_text().strip(), "OVER THE LIMIT" * over, flush=True)
    log.unlink()
    log.parent.rmdir()
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
