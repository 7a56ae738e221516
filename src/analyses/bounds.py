"""How large can the error under a new perturbation be?

The bounds come from conformal prediction, and docs/theory.md explains both calibrations: over a
target's own `other` shifts, and across targets for `predictor` shifts. No perturbation's errors
enter a bound that it is checked against. Under `split_by`, a perturbation gives several shifts, its
siblings. They count as one here, since they are not exchangeable with other perturbations.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import listing
from ..methods.registry import ROB_ID_METHODS
from ..shifts.linalg import Array
from ..shifts.span import Span
from ..study.draws import rng_for
from ..study.evaluated_task import EvaluatedTask
from ..study.split import KINDS
from ..study.statistics import EXACT, mean_intervals
from ..theory.calibration import (
    NO_C_KER,
    calibrate_c_ker,
    conformal_bound,
    conformal_rank,
    min_scores_for_level,
)
from .shared.charts import mark_driven_up, note_off_scale, select_on_scale
from .shared.drawing import Figure, add_legend, annotate_empty, make_figure, set_log_axis
from .shared.measurements import StudyMeasurements, Table, mark_as_fixed, rows_where
from .shared.result_tables import ResultTables
from .shared.rows import Rows, long
from .shared.section import Grid, Plot, Section
from .shared.styles import get_styles
from .shared.words import KIND_TITLES

TABLES = ("bounds.tsv",)
BOUND_COLUMNS = ["bound", "mse", "coverage", "gamma", "c_ker", "minimax_risk"]
# Coverage gets a warning if it is further below the level than this, and its interval is below too.
MAX_SHORTFALL = 0.05
NOTHING_UNTRAINED = "no shift of this kind is left untrained"


def measure(task: EvaluatedTask) -> dict[str, Rows]:
    """Return one target's bounds for `other` shifts, and the inputs of those for `predictor` ones.

    "other_bounds" has a row for each method and draw. "direct_errors" has the errors under the
    predictor shifts that a draw did not train on, which `tabulate` calibrates across targets.
    "rob_id_fits" has the flattened arrays from which a bound of Rob-ID is turned into C_ker.
    """
    experiment = task.experiment
    outcome = task.outcome("fixed")
    shifts = experiment.shifts
    draws = np.arange(len(experiment.draws))
    pooled = np.take(experiment.cells.perturbations.first_sibling, shifts.labels)
    labels, first, unit = np.unique(pooled, return_index=True, return_inverse=True)

    def by_unit(values: Array) -> Array:
        """Return the values with the siblings of each perturbation pooled into one."""
        return _pool_siblings(values, unit, shifts.cells.whole.n)

    untrained = (by_unit(task.split.tested) > 0) & (by_unit(shifts.cells.seen) == 0)
    errors = by_unit(outcome.errors)
    length = by_unit((shifts.cells.whole.mean[:, :-1] ** 2).sum(-1))
    other = np.flatnonzero(~shifts.direct[first] & untrained.all(0))
    rng = rng_for(experiment.variant.design.seed, experiment.target, "calibration")
    other = rng.permutation(other)
    calibrated = _cross_calibrate(errors[..., other], length[other], task.study.bound_level)
    on_controls = [task.fits[name].control_error(shifts) for name in outcome.names]
    axes = {"method": outcome.names, "draw": draws}
    direct = np.flatnonzero(shifts.direct[first])
    span = experiment.draws.training.span
    rob_id_names = {m.name for m in task.methods if m.method in ROB_ID_METHODS} & set(outcome.names)
    arrays = {"reference": experiment.draws.training.reference[0], "basis": span.padded_basis}
    arrays |= {"rank": span.rank, "identified": span.identified}
    arrays |= {f"coef {name}": task.fits[name].coef[0] for name in sorted(rob_id_names)}
    return {
        "other_bounds": long(axes, n=len(other), **calibrated),
        "direct_errors": long(
            axes | {"perturbation": labels[direct]},
            untrained[:, direct],
            mse=errors[..., direct],
            on_controls=np.maximum(np.reshape(on_controls, (-1, len(draws), 1)), EXACT),
            length=length[direct],
        ),
        "rob_id_fits": pa.table(
            {"name": list(arrays), "values": [a.astype(float).ravel() for a in arrays.values()]}
        ),
    }


def _pool_siblings(values: Array, unit: Array, sizes: Array) -> Array:
    """Average values over the shifts that belong to one perturbation, weighted by their cells.

    The last axis of `values` runs over the shifts. `unit` numbers each shift's perturbation, and
    `sizes` has its number of cells.
    """
    if unit.max(initial=-1) + 1 == len(unit):  # no siblings
        return values
    order = np.argsort(unit, kind="stable")
    starts = np.searchsorted(unit[order], np.arange(unit.max() + 1))
    sums = np.add.reduceat((values * sizes)[..., order], starts, axis=-1)
    return np.asarray(sums / np.maximum(np.bincount(unit, sizes), 1))


def _cross_calibrate(errors: Array, lengths: Array, level: float) -> dict[str, Array]:
    """Return a conformal bound on the errors, with its coverage of shifts that did not set it.

    `errors` is (methods, draws, shifts), and `lengths` has each shift's squared length. The shifts
    are split into as few folds as leave enough for a bound, and each fold is checked against the
    bound from the others. The results "mse", "bound", "coverage" and "gamma" (the same bound on the
    lengths) are means over the shifts. All but "mse" are NaN if there are too few shifts.
    """
    n = len(lengths)
    unknown = np.full(errors.shape[:-1], np.nan)
    observed = {"mse": errors.mean(-1) if n else unknown}
    if n <= (needed := min_scores_for_level(level)):
        return observed | dict.fromkeys(("bound", "coverage", "gamma"), unknown)
    folds = max(math.ceil(n / (n - needed)), 2)
    bound = np.zeros(errors.shape[:-1])
    covered = np.zeros(errors.shape[:-1])
    gamma = 0.0
    for fold in range(folds):
        held = errors[..., fold::folds]
        others = np.flatnonzero(np.arange(n) % folds != fold)
        limit = conformal_bound(errors.take(others, -1), level)
        share = held.shape[-1] / n
        bound += share * limit
        covered += np.count_nonzero(held <= limit[..., None], axis=-1)
        gamma += share * float(conformal_bound(lengths[others], level))
    return observed | {"bound": bound, "coverage": covered / n, "gamma": np.asarray(gamma)}


def _calibrate_across_targets(errors: pd.DataFrame, level: float) -> pd.DataFrame:
    """Return one method's bound and coverage under `predictor` shifts, for each target and draw.

    A target has too few such shifts of its own. So each pair of a target and a perturbation is
    bounded from the pairs that share neither, by their errors relative to that on the controls.
    """
    keys = ["target", "perturbation"]
    scored = errors.assign(score=errors["mse"] / errors["on_controls"])
    pairs = scored.groupby(keys)[["score", "length"]].mean()
    by_target, by_label = (pairs.groupby(level=key).indices for key in keys)
    shared = [np.union1d(by_target[target], by_label[label]) for target, label in pairs.index]
    limits = {
        "factor": _compute_bounds_without(pairs["score"].to_numpy(), shared, level),
        "gamma": _compute_bounds_without(pairs["length"].to_numpy(), shared, level),
        "n": [len(pairs) - len(left_out) for left_out in shared],
    }
    rows = errors.join(pd.DataFrame(limits, pairs.index), on=keys)
    rows["bound"] = rows["factor"] * rows["on_controls"]
    rows["coverage"] = (rows["mse"] <= rows["bound"]).astype(float).where(rows["bound"].notna())
    # Where some of a target's pairs have a bound, its error is that of those pairs.
    rows = rows[rows["bound"].notna() | (rows.groupby("target")["bound"].transform("count") == 0)]
    by_draw = rows.groupby(["target", "draw"], as_index=False)
    return by_draw[["n", "mse", "bound", "coverage", "gamma"]].mean()


def _compute_bounds_without(scores: Array, left_out: list[Array], level: float) -> Array:
    """Return one conformal bound for each array of positions in `left_out`, without those scores.

    A bound is NaN if too few scores remain. The scores are sorted only once for all bounds.
    """
    order = np.argsort(scores, kind="stable")
    places = np.argsort(order)
    bounds = np.full(len(left_out), np.nan)
    for i, omitted in enumerate(left_out):
        remaining = len(scores) - len(omitted)
        rank = conformal_rank(remaining, level)
        if rank <= remaining:
            skipped = (np.sort(places[omitted]) - np.arange(len(omitted)) < rank).sum()
            bounds[i] = scores[order[rank - 1 + skipped]]
    return bounds


def tabulate(measurements: StudyMeasurements) -> dict[str, Table]:
    """Return `bounds.tsv`, with the mean bound and coverage of each target, kind and method."""
    level = measurements.about.settings.bound_level
    targets = list(measurements.tasks.orders)
    parts = []
    fits = measurements.frame("rob_id_fits").set_index(["target", "name"])["values"].to_dict()
    for method in measurements.about.uninformed_methods:
        direct = measurements.frame("direct_errors", method=method.name)
        other = measurements.frame("other_bounds", method=method.name)
        predictor = _calibrate_across_targets(direct, level) if len(direct) else other.head(0)
        for kind, by_draw in zip(KINDS, (predictor, other), strict=True):
            if method.method in ROB_ID_METHODS and by_draw["bound"].notna().any():
                by_draw = by_draw.join(pd.concat(_compute_rob_id_terms(by_draw, method.name, fits)))
            else:
                by_draw = by_draw.assign(gamma=np.nan, c_ker=np.nan, minimax_risk=np.nan)
            means = by_draw.groupby("target")[[*BOUND_COLUMNS, "n"]].mean().reindex(targets)
            notes = [_explain_blanks(row, kind, level) for row in means.itertuples()]
            note = notes if len(other) else "unranked"
            parts.append(means.assign(kind=kind, method=method.name, level=level, note=note))
    table = pd.concat(parts).rename_axis("target").reset_index()
    table = table.sort_values(["target", "kind"], ascending=[True, False], kind="stable")
    table = table[["target", "kind", "method", "level", *BOUND_COLUMNS, "note"]]
    return {"bounds.tsv": mark_as_fixed(measurements.lead_with_symbol(table))}


def _compute_rob_id_terms(
    by_draw: pd.DataFrame, name: str, fits: dict[Any, Array]
) -> Iterator[pd.DataFrame]:
    """Yield for each target the `c_ker` and `minimax_risk` calibrated from each draw's bound.

    `by_draw` has the bounds of the method `name`, and the yielded tables share its index. `fits`
    has the flattened arrays of "rob_id_fits", by target and name.
    """
    for target, rows in by_draw.dropna(subset="bound").groupby("target"):
        draws = rows["draw"].to_numpy()
        rank = fits[target, "rank"].astype(int)
        coef = fits[target, f"coef {name}"].reshape(len(rank), -1)[draws]
        identified = fits[target, "identified"].reshape(len(rank), -1)[draws]
        d = coef.shape[-1]
        basis = fits[target, "basis"].reshape(len(rank), d, -1)[draws]
        span = Span(np.linalg.qr(basis, mode="complete").Q, rank[draws], identified)
        reference = fits[target, "reference"].reshape(d + 1, d + 1)
        bound, gamma = rows["bound"].to_numpy(), rows["gamma"].to_numpy()
        c_ker, risk = calibrate_c_ker(reference, span, coef, bound, gamma)
        yield pd.DataFrame({"c_ker": c_ker, "minimax_risk": risk}, rows.index)


def _explain_blanks(row: Any, kind: str, level: float) -> str:
    """Return why a row of `bounds.tsv` lacks its error, its bound or its `c_ker`, or else ""."""
    needed = min_scores_for_level(level)
    if np.isnan(row.mse):
        return NOTHING_UNTRAINED
    if np.isnan(row.bound):
        needs = {
            "predictor": f"{needed} pairs with another target and another perturbation",
            "other": f"{needed} perturbations and one more to check",
        }
        return f"too few for a bound: it needs {needs[kind]}, and there are {row.n:.0f}"
    return NO_C_KER if np.isnan(row.c_ker) and not np.isnan(row.gamma) else ""


def describe_undercoverage(results: ResultTables) -> list[str]:
    """Return a warning for each kind of shift under which bounds cover clearly too seldom."""
    if (table := results.table_or_empty("bounds")).empty:
        return []
    level = table["level"].iloc[0]
    sentences = []
    for kind in KINDS:
        covered = mean_intervals(rows_where(table, kind=kind), ["method"], "coverage")
        short = (covered["coverage"] < level - MAX_SHORTFALL) & (covered["coverage_high"] < level)
        shares = covered["coverage"][short].rename(results.method_labels)
        if len(shares):
            named = listing((f"{name} {share:.0%}" for name, share in shares.items()), 4)
            sentences.append(
                f"The upper bounds on the error in bounds.tsv should hold for {level:.0%} of the "
                f"{kind} shifts, but some held clearly less often: {named}. Do not rely on those "
                "bounds. The errors and the ranking are not affected."
            )
    return sentences


def draw_bounds(results: ResultTables) -> Figure:
    """Plot each target's bound against its observed mean error, in a panel for each kind."""
    table = mark_driven_up(results.table("bounds").dropna(subset="bound"), results.about.methods)
    styles = get_styles(results, results.about.uninformed_methods)
    ylabel = f"Bound at level {results.about.settings.bound_level:g}"
    figure, grid = make_figure(1, 2, 3.8, results.mark(results.about.uninformed_methods))
    for axes, (kind, title) in zip(grid[0], KIND_TITLES.items(), strict=True):
        rows = rows_where(table, kind=kind)
        axes.set(title=title, xlabel="Observed mean error", ylabel=ylabel)
        if rows.empty:
            annotate_empty(axes, "too few perturbations\nfor a bound")
            continue
        many = rows["target"].nunique() > 60
        for name, style in styles.items():
            of_method = rows_where(rows, method=name)
            dots = {"ls": "none", "markersize": 2 if many else 4, "alpha": 0.75, "rasterized": many}
            axes.plot(of_method["mse"], of_method["bound"], **style | dots)
        shown = select_on_scale(rows, "bound")
        for which in "xy":
            set_log_axis(axes, which, pd.concat([shown["mse"], shown["bound"]]))
        axes.plot(axes.get_xlim(), axes.get_xlim(), color="0.5", linewidth=0.8, zorder=0)
        axes.set_title(f"{title}: {rows['coverage'].mean():.0%} covered")
    styles = note_off_scale(styles, table, "bound")
    add_legend(figure, {name: style | {"ls": "none"} for name, style in styles.items()})
    return figure


def section(results: ResultTables) -> Section | None:
    """Return the page's section on the bounds, with each method's mean bound and coverage."""
    if (table := results.table_or_empty("bounds")).empty:
        return None
    table["width"] = table["bound"] / table["mse"].clip(lower=EXACT)
    bounded = table.dropna(subset="bound")
    columns = {}
    caveats = []
    for kind, title in KIND_TITLES.items():
        groups = rows_where(bounded, kind=kind).groupby("method", sort=False)
        columns[f"{title}: bound"] = groups["bound"].mean()
        columns[f"bound / error, {kind}"] = groups["width"].median()
        columns[f"covered, {kind}"] = groups["coverage"].mean().map("{:.0%}".format)
        if not len(groups):
            reason = rows_where(table, kind=kind)["note"].iloc[0]
            caveats.append(f"{title} have no bound ({reason}).")
    text = (
        "A new perturbation's error should stay below the bound with probability "
        f"{table['level'].iloc[0]:g}. The table has the mean bound over the genes, and its median "
        "ratio to the observed error."
    )
    grid = Grid.by_method("", pd.DataFrame(columns), results.method_labels)
    texts = [] if bounded.empty else [text]
    return Section(
        "Error bounds", texts, caveats, grids=[grid], folded=True, at_fixed_settings=True
    )


FIGURES = {
    "bounds": Plot(
        "Bounds against observed errors",
        "bounds",
        draw_bounds,
        "One point for each predicted gene and method, on perturbations that it was not trained "
        "on. On the grey line a bound equals the mean error. Coverage is measured on perturbations "
        "that did not set the bound, and under predictor shifts it is not guaranteed.",
    ),
}
