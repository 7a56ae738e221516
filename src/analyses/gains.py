"""Does anything predict at all? Each method's error over the control mean's, gene by gene."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ..study.evaluated_task import EvaluatedTask
from ..study.statistics import EXACT, Estimate, standard_error
from .shared.measurements import StudyMeasurements, Table
from .shared.result_tables import ResultTables
from .shared.rows import Rows, long

TABLES = ("gains.tsv",)
# A gain on the control mean counts only if it is larger than this share of its error. Among many
# genes and methods, chance alone gives some intervals that just exclude a gain of 0.
MIN_GAIN = 0.02


def measure(task: EvaluatedTask) -> dict[str, Rows]:
    """Return each method's error over the control mean's for one target, with its interval.

    Both errors are means over all test perturbations, of either kind and in any regime. The 95 %
    interval takes the perturbations as its sample, and siblings count as one. Settings that the
    oracle chose would always show a gain, so the fixed ones take their place.
    """
    rule = "fixed" if task.study.selection == "oracle" else task.study.selection
    outcome = task.outcome(rule)
    tested = task.split.tested
    draws = tested.sum(0)
    share = tested / np.maximum(draws, 1)
    first_sibling = np.take(
        task.experiment.cells.perturbations.first_sibling, task.experiment.shifts.labels
    )
    _, unit = np.unique(first_sibling[draws > 0], return_inverse=True)

    def by_unit(errors: np.ndarray) -> np.ndarray:
        """Average errors (D, E) over the draws that test a shift, and then over siblings."""
        by_shift = np.einsum("de,de->e", errors, share)[draws > 0]
        return np.asarray(np.bincount(unit, by_shift) / np.bincount(unit))

    if not len(unit) or not outcome.names:
        return {}
    baseline = by_unit(task.control_mean_errors).clip(EXACT)
    errors = np.array([by_unit(of_method) for of_method in outcome.errors])
    ratio = errors.mean(1) / baseline.mean()
    n = len(baseline)
    spread = np.sqrt(np.square(errors - np.outer(ratio, baseline)).sum(1) / max(n - 1, 1))
    half = stdtrit(n - 1, 0.975) * standard_error(spread, n, 0) / baseline.mean()
    rows = long(
        {"selection": [rule], "method": outcome.names},
        ratio=ratio,
        ratio_low=(ratio - half).clip(0),
        ratio_high=ratio + half,
        n_perturbations=n,
    )
    return {"gains": rows}


def tabulate(measurements: StudyMeasurements) -> dict[str, Table]:
    """Return `gains.tsv`, in which `clear` marks the gains that exceed `MIN_GAIN` beyond doubt."""
    columns = ["target", "selection", "method", "ratio", "ratio_low", "ratio_high"]
    table = measurements.frame("gains", [*columns, "n_perturbations"])
    table = table.assign(clear=table["ratio_high"] < 1 - MIN_GAIN)
    return {"gains.tsv": measurements.lead_with_symbol(table)}


def summarise_gains(results: ResultTables) -> pd.DataFrame:
    """Return a row for each method but the control mean, with the lowest error first.

    `ratio` is its geometric mean over targets, with the interval. `n_clear` counts the targets with
    a clear gain. A method `wins` if it gains more than `MIN_GAIN` on average, and either that
    average or the gain on at least one target is clear.
    """
    rows = []
    for name, gains in results.table("gains").groupby("method", sort=False):
        if results.method(name).method != "mean":
            ratio = Estimate.paired(gains["ratio"], np.ones(len(gains))).as_ratio()
            rows.append((name, *ratio.values(), gains["clear"].sum(), len(gains)))
    columns = ["method", "ratio", "ratio_low", "ratio_high", "n_clear", "n_targets"]
    table = pd.DataFrame(rows, columns=columns).sort_values("ratio", kind="stable")
    is_clear = (table["ratio_high"] < 1) | (table["n_clear"] > 0)
    return table.assign(wins=is_clear & (table["ratio"] < 1 - MIN_GAIN))
