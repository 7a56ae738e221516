"""Does the ranking survive another choice of adjustment, predictors, scale, cells or weights?"""

import numpy as np
import pandas as pd

from ..methods.registry import names_by_built_in, select_side_methods
from ..settings.study import Design
from ..study.draws import wanted_labels
from ..study.evaluated_task import EvaluatedTask
from ..study.variants import DesignVariant, adjustment_name, side_variants
from .claims import INCONCLUSIVE, judge_claims
from .rankings import average_errors, tabulate_ranking
from .shared.charts import draw_rank_heat_maps
from .shared.drawing import Figure
from .shared.measurements import StudyMeasurements, Table, mark_as_fixed, no_span_share
from .shared.result_tables import ResultTables
from .shared.rows import Rows, long
from .shared.section import Grid, Plot, Section
from .shared.words import describe_design, join_names

SIDE_TABLES = ("sensitivity.tsv", "claims_by_sensitivity.tsv")
MAIN_CLAIMS = {
    "ranking_changes": "The ranking reverses",
    "rob_id_beats_ols": "Rob-ID beats OLS",
    "rob_id_beats_anchor": "Rob-ID beats anchor",
    "rob_id_beats_mean": "Rob-ID beats the mean",
}
NO_TASK = "no task can be trained this way"
DRAW_COLUMNS = ["variant", "span_rank", "cells_left_out"]
ERROR_COLUMNS = [
    *("variant", "target", "kind", "regime", "method", "n_shifts", "mse", "rank"),
    *("control_mean_mse", "definite_mse", "indefinite_share", "abstain_share", "worst_mse"),
]


def measure_side(task: EvaluatedTask) -> dict[str, Rows]:
    """Return one target's draws, the state of its fits and its errors, under one variant.

    The other side studies use these rows too, but the coverage study measures its own errors.
    """
    experiment = task.experiment
    fits = task.fits
    ranks = experiment.draws.training.span.rank
    n_cells = experiment.cells.perturbations.starts[-1]
    left_out = experiment.stored.perturbations.starts[-1] - n_cells
    rows = {
        "side_fits": long(
            {"method": list(fits)},
            complete=np.array([method_fits.complete[0] for method_fits in fits.values()], bool),
            message=(np.arange(len(fits)), [method_fits.message for method_fits in fits.values()]),
        ),
        "side_draws": long({"span_rank": ranks}, cells_left_out=left_out),
        "side_trained_on": long({"label": np.unique(experiment.draws.trained_on)}),
    }
    if experiment.variant.study != "coverage":
        rows["side_errors"] = average_errors(task, "fixed")
    return rows


def list_variants(measurements: StudyMeasurements, study: str) -> list[DesignVariant]:
    """Return the variants of one side study, such as "coverage", or none if it has no method."""
    settings = measurements.about.settings
    if study != "planted" and not select_side_methods(measurements.about.methods):
        return []
    all_variants = side_variants(settings.part(Design), settings, measurements.cells.covariates)
    return [variant for variant in all_variants if variant.study == study]


def explain_unranked_in(variant: DesignVariant, measurements: StudyMeasurements) -> dict[str, str]:
    """Return, by method, why a method has no results under this variant of the design."""
    fits = measurements.frame("side_fits", ["variant"], variant=variant.name)
    if fits.empty:
        return {method.name: NO_TASK for method in measurements.about.methods}
    lacking = fits[~fits["complete"]]
    return dict(zip(lacking["method"], "unranked: " + lacking["message"], strict=True))


def _compute_dropped_share(variant: DesignVariant, measurements: StudyMeasurements) -> float:
    """Return the share of the targets' training perturbations that the variant cannot train on."""
    design = variant.design
    planned = 0
    for target, order in measurements.tasks.sampled.items():
        if len(order) >= design.predictors:
            genes = [*order[: design.predictors], target]
            planned += len(wanted_labels(measurements.cells, genes, design.train_on))
    trained_on = measurements.frame("side_trained_on", ["variant"], variant=variant.name)
    return 1 - len(trained_on) / planned if planned else np.nan


def tabulate_side(measurements: StudyMeasurements) -> dict[str, Table]:
    """Return the ranking and the claims' verdicts under each variant of the sensitivity study."""
    names = [method.name for method in select_side_methods(measurements.about.methods)]
    parts = []
    names_by_role = names_by_built_in(measurements.about.methods)
    verdicts = []
    for variant in list_variants(measurements, "sensitivity"):
        errors = measurements.frame("side_errors", ERROR_COLUMNS, variant=variant.name)
        draws = measurements.frame("side_draws", DRAW_COLUMNS, variant=variant.name)
        table = tabulate_ranking(errors, names, explain_unranked_in(variant, measurements))
        table["no_span_share"] = no_span = no_span_share(draws)
        table["cells_left_out"] = draws["cells_left_out"].max()
        table["dropped_share"] = _compute_dropped_share(variant, measurements)
        parts.append(table)
        verdicts.append(judge_claims(errors, names_by_role, no_span))
        for part in (parts[-1], verdicts[-1]):
            part.insert(0, "level", variant.level)
            part.insert(0, "factor", variant.factor)
    if not parts:
        columns = ["factor", "level", "kind", "regime", "method", "rank", "note", "dropped_share"]
        parts = [pd.DataFrame(columns=columns)]
        verdicts = [pd.DataFrame(columns=["factor", "level", "claim", "verdict"])]
    return {
        "sensitivity.tsv": mark_as_fixed(pd.concat(parts)),
        "claims_by_sensitivity.tsv": mark_as_fixed(pd.concat(verdicts)),
    }


def _tabulate_verdicts(results: ResultTables) -> pd.DataFrame:
    """Return the verdicts on the main claims (columns) under each design (rows).

    The first row is the study as it was run, and each other row changes one factor. The table is
    empty if the sensitivity study has not run.
    """
    table = results.table_or_empty("claims_by_sensitivity")
    settings = results.about.settings
    if table.empty:
        return table
    as_run = {f"{name}={value}" for name, value in settings}
    as_run.add(f"adjust={adjustment_name(settings.adjust)}")
    table["Design"] = table["factor"] + "=" + table["level"].astype(str)
    main = results.table("claims_by_selection", selection="fixed").assign(Design="as run")
    table = pd.concat([main, table[~table["Design"].isin(as_run) & (table["n_targets"] > 0)]])
    verdicts = table.pivot(index="Design", columns="claim", values="verdict")
    in_order = verdicts.reindex(index=table["Design"].unique(), columns=list(MAIN_CLAIMS))
    return in_order.astype(object).fillna(INCONCLUSIVE)


def find_reversal_verdicts(results: ResultTables) -> dict[str, str]:
    """Return the verdict on the claim that the ranking reverses, under each other design.

    The keys are phrases such as "on the linear scale". The result is empty for a study that tunes
    its methods, because these verdicts are at the fixed settings.
    """
    if (table := _tabulate_verdicts(results)).empty or results.selection != "fixed":
        return {}
    return dict(table["ranking_changes"].iloc[1:].rename(describe_design))


def _describe_dropped_draws(results: ResultTables) -> list[str]:
    """Return a caveat on the levels that cannot train on every perturbation, if there are any."""
    if (table := results.table_or_empty("sensitivity")).empty:
        return []
    levels = table[table["dropped_share"] > 0].drop_duplicates(["factor", "level"])
    shares = [
        f"{row.dropped_share:.0%} {describe_design(f'{row.factor}={row.level}')}"
        for row in levels.itertuples()
    ]
    if not shares:
        return []
    return [
        "Under some choices, perturbations cannot be trained on and their draws are dropped, "
        f"which can change a verdict too. The share that is dropped is {join_names(shares)}."
    ]


def section(results: ResultTables) -> Section | None:
    """Return the page's section on whether the main verdicts change under other designs."""
    if len(table := _tabulate_verdicts(results)) < 2:
        return None
    changing = list(map(describe_design, table.index[(table != table.iloc[0]).any(axis=1)]))
    text = f"A verdict changes {join_names(changing)}." if changing else "No verdict changes."
    how = (
        "The study was repeated with one choice changed at a time, at the fixed settings. Four of "
        "the poster's claims were judged again each time: that anchor regression and Rob-ID change "
        "places, and that Rob-ID beats OLS, anchor regression and the control mean when a "
        "predictor is perturbed in a new direction."
    )
    targets = len(results.table("tasks"))
    most = results.about.settings.sample_targets
    caveats = _describe_dropped_draws(results)
    if targets > most:
        caveats.append(f"The other rows rest on a sample of {most} of the {targets} genes.")
    grid = Grid.of("", table.rename(columns=MAIN_CLAIMS).reset_index())
    title = "Does the conclusion survive other choices?"
    return Section(title, [f"{how} {text}"], caveats, ["sensitivity"], [grid])


def draw_sensitivity(results: ResultTables) -> Figure:
    """Draw heat maps of the methods' mean ranks, with a row for each level of each factor."""
    table = results.table("sensitivity")
    levels = table[["factor", "level"]].to_numpy()
    table["row"] = [f"{factor.removeprefix('training_')}: {level}" for factor, level in levels]
    methods = select_side_methods(results.about.methods)
    return draw_rank_heat_maps(table, methods, results.mark(methods))


FIGURES = {
    "sensitivity": Plot(
        "Sensitivity of the ranking",
        "sensitivity",
        draw_sensitivity,
        "Mean rank at the fixed settings when one choice of the protocol changes. The other "
        "scales keep each gene's spread in the controls. Predictors come from the same ranking. "
        "DRIG's ranks include its indefinite fits, whose share is in sensitivity.tsv.",
    ),
}
