"""Do control guides and batches, which should shift nothing, come out as no shift?"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import bdtrc

from ..shifts.linalg import Array
from ..shifts.moments import Moments
from ..shifts.overlap import hotelling_p_value
from ..study.cells import Cells, NotAdjustableError
from ..study.evaluated_task import EvaluatedTask
from ..study.variants import adjustment_name
from .shared.measurements import StudyMeasurements, Table
from .shared.result_tables import ResultTables
from .shared.rows import Rows, long
from .shared.section import Grid, Section

TABLES = ("placebo.tsv",)
GROUPINGS = {"guide": "control guides", "batch": "batches"}
ADJUSTMENTS = ((), ("batch",), ("depth",), ("batch", "depth"))
MIN_PLACEBO_CELLS = 20
MIN_EXCESS_TO_WARN = 3  # a warning needs this many times the false shifts that chance gives
WARNING_ALPHA = 0.001  # so that one rejection among a few tests raises no warning


def measure(task: EvaluatedTask) -> dict[str, Rows]:
    """Return how many groups of control cells were tested, and how many passed for a shift.

    There is a row for each adjustment and each grouping of the controls, by guide or by batch.
    """
    experiment = task.experiment
    parts = []
    for controls in _adjust_controls(experiment.stored, experiment.variant.design.scale):
        x = controls.of(experiment.predictors)
        p_values = [_test_each_group(x, getattr(controls.covariates, g)) for g in GROUPINGS]
        n_rejected = [(of_grouping < task.study.shift_alpha).sum() for of_grouping in p_values]
        axes = {"adjustment": [adjustment_name(controls.adjust)], "grouping": list(GROUPINGS)}
        parts.append(long(axes, n_tests=list(map(len, p_values)), n_rejected=n_rejected))
    return {"placebo": pa.concat_tables(parts)}


def _adjust_controls(cells: Cells, scale: str) -> Iterator[Cells]:
    """Yield the control cells under each of the `ADJUSTMENTS` that the covariates allow."""
    for adjust in ADJUSTMENTS:
        try:
            yield cells.only_controls().view(scale, adjust)
        except NotAdjustableError:
            continue


def _test_each_group(x: Array, codes: Array | None) -> Array:
    """Return the p-value of Hotelling's test of each group of cells against all other cells.

    `codes` has each cell's group, or is None if the screen has no such grouping. A group is only
    tested if it and the rest have `MIN_PLACEBO_CELLS` each. The same test decides whether a
    perturbation counts as a shift.
    """
    if codes is None:
        return np.zeros(0)
    n = np.bincount(codes).astype(float)
    tested = np.flatnonzero((n >= MIN_PLACEBO_CELLS) & (len(x) - n >= MIN_PLACEBO_CELLS))
    if not len(tested):
        return np.zeros(0)
    in_order = x[np.argsort(codes.astype(np.min_scalar_type(len(n))), kind="stable")]
    sizes, ends = n[tested], n.cumsum().astype(int)[tested]
    groups = [in_order[end - int(size) : end] for end, size in zip(ends, sizes, strict=True)]
    sums = np.array([np.bincount(codes, gene)[tested] for gene in x.T]).T
    squares = np.array([group.T @ group for group in groups])
    group_moments = Moments(sizes, sums / sizes[:, None], squares / sizes[:, None, None])
    rest = len(x) - sizes
    mean, second = (x.sum(0) - sums) / rest[:, None], (x.T @ x - squares) / rest[:, None, None]
    return hotelling_p_value(Moments(rest, mean, second), group_moments)


def tabulate(measurements: StudyMeasurements) -> dict[str, Table]:
    """Return `placebo.tsv`: the share of false shifts for each grouping and adjustment."""
    settings = measurements.about.settings
    groups = measurements.frame("placebo").groupby(["grouping", "adjustment"], sort=False)
    table = groups[["n_tests", "n_rejected"]].sum().reset_index()
    table = table.sort_values("grouping", ascending=False, kind="stable")
    share = table.pop("n_rejected") / table["n_tests"].where(table["n_tests"] > 0)
    table.insert(2, "false_shift_share", share)
    table["nominal_share"] = settings.shift_alpha
    table["in_use"] = table["adjustment"] == adjustment_name(settings.adjust)
    possible = set(table["adjustment"])
    unused = [name for name in ("batch", "depth") if name in possible - set(settings.adjust)]
    if unused:
        remedy = f"Set `adjust: [{', '.join([*settings.adjust, unused[0]])}]`."
    else:
        remedy = "No adjustment is left, but with a lower `shift_alpha` this happens less often."
    table[["level", "message"]] = [_judge_share(row, remedy) for _, row in table.iterrows()]
    return {"placebo.tsv": table}


def _judge_share(row: pd.Series, remedy: str) -> tuple[str, str]:
    """Return the level ("ok", "note" or "warning") and the message for a row of `placebo.tsv`.

    Too many false shifts give a warning with the `remedy` only under the adjustment in use.
    """
    groups = GROUPINGS[row["grouping"]]
    share, nominal = row["false_shift_share"], row["nominal_share"]
    if not row["n_tests"]:
        return "note", f"The screen has no two {groups} with {MIN_PLACEBO_CELLS} controls each."
    if row["grouping"] == "batch" and "batch" in row["adjustment"]:
        return "note", "This is zero by construction, and no evidence."
    rejected = round(share * row["n_tests"])
    by_chance = bdtrc(rejected - 1, row["n_tests"], nominal)  # P(at least so many rejections)
    if share < MIN_EXCESS_TO_WARN * nominal or by_chance > WARNING_ALPHA:
        return "ok", ""
    message = (
        f"The control cells differ between {groups} (in {share:.0%} of the tests, where chance "
        f"gives {100 * nominal:g}%), so a {row['grouping']} can look like a perturbation."
    )
    return ("warning", f"{message} {remedy}") if row["in_use"] else ("note", message)


def section(results: ResultTables) -> Section | None:
    """Return the page's section on the placebo tests, or None if none could be made."""
    table = results.table_or_empty("placebo")
    if table.empty or not table["n_tests"].any():
        return None
    is_adjusted_away = (table["grouping"] == "batch") & table["adjustment"].str.contains("batch")
    table = table[(table["n_tests"] > 0) & ~is_adjusted_away]
    text = (
        "Each control guide and each batch is tested against the other controls, as a perturbation "
        f"would be. About {100 * results.about.settings.shift_alpha:g}% should pass for a shift."
    )
    table["passed for a shift"] = table["false_shift_share"].map("{:.1%}".format)
    grid = Grid.of("", table[["grouping", "adjustment", "passed for a shift", "n_tests"]])
    return Section("Placebos", [text], grids=[grid], folded=True)
