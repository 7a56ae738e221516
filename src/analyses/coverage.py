"""How many training perturbations are enough?"""

import numpy as np
import pandas as pd
import pyarrow as pa

from ..methods.registry import select_side_methods
from ..study.evaluated_task import EvaluatedTask
from ..study.split import IDENTIFIABLE, KINDS, NO_SHIFT, Grouping
from ..study.statistics import log_ratio, mean_intervals
from .rankings import with_notes, with_relative_mse
from .sensitivity import explain_unranked_in, list_variants
from .shared.charts import (
    RELATIVE_LABEL,
    draw_band,
    draw_relative_errors,
    mark_driven_up,
    note_off_scale,
)
from .shared.drawing import Figure, add_legend, make_figure
from .shared.measurements import StudyMeasurements, Table, mark_as_fixed, rows_where
from .shared.result_tables import ResultTables
from .shared.rows import Rows, long
from .shared.section import Plot, Section
from .shared.styles import get_styles
from .shared.words import format_interval

SIDE_TABLES = ("coverage.tsv",)
COVERAGE_TITLE = "Training on more perturbations"
SHIFT_SUBSETS = ("all", "trained", "never_trained")
COVERAGE_KEYS = ["k", "kind", "shifts", "method"]


def measure_side(task: EvaluatedTask) -> dict[str, Rows]:
    """Return one target's mean errors when training on k perturbations, for the coverage study.

    Errors are averaged over all regimes, because a larger k is meant to move shifts from one regime
    to the other. A variant of another side study gives no rows.
    """
    k = task.experiment.variant.perturbations
    if not k:
        return {}
    split = task.split
    seen = task.experiment.shifts.cells.seen
    parts = []
    outcome = task.outcome("fixed")
    for subset, member in zip(SHIFT_SUBSETS, (True, seen, ~seen), strict=True):
        kind = np.where(split.tested & member, split.kind, len(KINDS))
        shifted = np.where(split.regime == NO_SHIFT, len(KINDS), kind)
        kinds = Grouping.of(kind, len(KINDS))
        share = Grouping.of(shifted, len(KINDS)).means(split.regime == IDENTIFIABLE)[:, None]
        baseline = kinds.means(task.control_mean_errors)[:, None]
        rows = long(
            {"shifts": [subset], "kind": KINDS, "method": outcome.names},
            ~np.isnan(baseline),
            k=k,
            mse=kinds.means(outcome.errors).T,
            control_mean_mse=baseline,
            identifiable_share=share,
        )
        parts.append(rows)
    return {"coverage": pa.concat_tables(parts)}


def tabulate_side(measurements: StudyMeasurements) -> dict[str, Table]:
    """Return `coverage.tsv`: the mean errors for each number k of training perturbations.

    `log_change` compares each target's error with its own error at the smallest k.
    """
    columns = ["target", *COVERAGE_KEYS, "mse", "control_mean_mse", "identifiable_share"]
    errors = with_relative_mse(measurements.frame("coverage", columns)).astype({"mse": float})
    first = errors.groupby(["target", *COVERAGE_KEYS[1:]])["mse"].transform("first")
    errors["log_change"] = log_ratio(errors["mse"].to_numpy(), first.to_numpy())
    parts = [
        mean_intervals(errors, COVERAGE_KEYS, "mse"),
        mean_intervals(errors, COVERAGE_KEYS, "relative_mse"),
        mean_intervals(errors, COVERAGE_KEYS, "log_change", low=-np.inf),
        mean_intervals(errors, COVERAGE_KEYS, "identifiable_share", high=1),
        errors.groupby(COVERAGE_KEYS).size().rename("n_targets"),
    ]
    reasons = {
        variant.level: explain_unranked_in(variant, measurements)
        for variant in list_variants(measurements, "coverage")
    }
    names = [method.name for method in select_side_methods(measurements.about.methods)]
    levels = [list(reasons), KINDS, SHIFT_SUBSETS, names]
    all_rows = pd.MultiIndex.from_product(levels, names=COVERAGE_KEYS)
    table = pd.concat([part.reindex(all_rows) for part in parts], axis=1).reset_index()
    table["n_targets"] = table["n_targets"].fillna(0).astype(int)
    noted = [with_notes(rows_where(table, k=k), unranked) for k, unranked in reasons.items()]
    return {"coverage.tsv": mark_as_fixed(pd.concat(noted) if noted else table.assign(note=""))}


def draw_coverage(results: ResultTables) -> Figure:
    """Plot the errors and the share of identifiable shifts against the training perturbations."""
    table = mark_driven_up(results.table("coverage"), results.about.methods)
    methods = select_side_methods(results.about.methods)
    styles = get_styles(results, methods)
    ks = sorted(set(table["k"]))
    table = table.assign(place=table["k"].map(ks.index))
    figure, grid = make_figure(2, 2, 5.2, results.mark(methods), sharex=True)
    panels = {
        "All predictor shifts": ("predictor", "all", "-"),
        "Predictor shifts never trained on": ("predictor", "never_trained", "--"),
        "Other shifts": ("other", "all", ":"),
    }
    share_axes = grid[1, 1]
    for axes, (title, (kind, shifts, dash)) in zip(grid.flat, panels.items(), strict=False):
        rows = rows_where(table, kind=kind, shifts=shifts)
        draw_relative_errors(axes, rows, "place", 1, styles)
        axes.set(title=title, ylabel=RELATIVE_LABEL)
        shares = rows.dropna(subset="identifiable_share").drop_duplicates("k")
        style = {"color": "0.25", "ls": dash, "marker": ".", "label": title}
        draw_band(share_axes, shares, "place", "identifiable_share", style)
    share_axes.set(title="Share of identifiable shifts", ylim=(-0.03, 1.03))
    share_axes.legend(fontsize="x-small", loc="upper left")
    for axes in grid[1]:
        axes.set_xticks(range(len(ks)), [str(k) for k in ks])
        axes.set_xlabel("Perturbations in training, k")
    add_legend(figure, note_off_scale(styles, table, "relative_mse"))
    return figure


def section(results: ResultTables) -> Section | None:
    """Return the page's section on whether more training perturbations help the focus method.

    It adds a caveat if the gain is only on the perturbations that were trained on.
    """
    if results.table_or_empty("coverage").empty:
        return None
    focus = results.about.focus
    rows = results.table("coverage", kind="predictor", method=focus.name)
    rows = rows[(rows["k"] > rows["k"].min()) & rows["log_change_high"].notna()]
    over_all_shifts = rows_where(rows, shifts="all")
    text = []
    caveats = []
    if not over_all_shifts.empty:
        row = over_all_shifts.iloc[-1]  # that of the largest k
        first = results.table("coverage")["k"].min()
        log_change = [row["log_change"], row["log_change_low"], row["log_change_high"]]
        factor = format_interval(*np.exp(log_change))
        text.append(
            f"With {row['k']} training perturbations, {focus.prose} has {factor} times its error "
            f"with {first}."
        )
        never = rows_where(rows, shifts="never_trained")
        if row["log_change_high"] < 0 and len(never) and not (never["log_change_high"] < 0).any():
            caveats.append(
                "That gain is only on the perturbations trained on; the others show none."
            )
    return Section(COVERAGE_TITLE, text, caveats, folded=True, at_fixed_settings=True)


FIGURES = {
    "coverage": Plot(
        COVERAGE_TITLE,
        "coverage",
        draw_coverage,
        "Each draw trains on k of the predictors' perturbations, at the fixed settings. Errors are "
        "over all regimes, relative to the control mean, with 95% intervals over the predicted "
        "genes, cut at the frame. The share of identifiable shifts is among those that shifted at "
        "all.",
    ),
}
