"""Does the ranking survive another choice of adjustment, scale, training cells or weights?"""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..methods.registry import roles, side_methods
from ..settings.study import Design
from ..study.evaluated_task import EvaluatedTask
from ..study.variants import DesignVariant, adjustment_name, side_variants
from .claims import INCONCLUSIVE, claims
from .rankings import error_rows, ranking
from .shared.drawing import Plot, rank_tables
from .shared.measurements import StudyMeasurements, Table
from .shared.result_tables import ResultTables
from .shared.rows import Rows, long
from .shared.section import Grid, Section
from .shared.words import design_in_words, joined

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TABLES = ("sensitivity.tsv", "claims_by_sensitivity.tsv")
MAIN_CLAIMS = {
    "ranking_changes": "The ranking reverses",
    "rob_id_beats_ols": "Rob-ID beats OLS",
    "rob_id_beats_anchor": "Rob-ID beats anchor",
    "rob_id_beats_mean": "Rob-ID beats the mean",
}
NO_TASK = "no task can be trained this way"
ERROR_COLUMNS = [
    *("variant", "target", "kind", "regime", "method", "n_shifts", "mse", "rank"),
    *("control_mean_mse", "definite_mse", "indefinite_share", "abstain_share"),
]


def measure_side(trial: EvaluatedTask) -> dict[str, Rows]:
    one, fits = trial.experiment, trial.fits
    ranks = one.draws.training.span.rank
    left_out = one.stored.perturbations.starts[-1] - one.cells.perturbations.starts[-1]
    found = {
        "side_fits": long(
            {"method": list(fits)},
            complete=np.array([own.complete[0] for own in fits.values()], bool),
            message=(np.arange(len(fits)), [own.message for own in fits.values()]),
        ),
        "side_draws": long({"span_rank": ranks}, cells_left_out=left_out),
    }
    if not trial.experiment.variant.perturbations:
        found["side_errors"] = error_rows(trial, "fixed")
    return found


def variants(measured: StudyMeasurements, coverage: bool) -> list[DesignVariant]:
    """Those of the coverage study, or of the sensitivity study."""
    settings = measured.about.settings
    found = side_variants(settings.part(Design), settings, measured.cells.covariates)
    found = found if side_methods(measured.about.methods) else []
    return [variant for variant in found if bool(variant.perturbations) == coverage]


def unranked_under(variant: DesignVariant, measured: StudyMeasurements) -> Mapping[str, str]:
    """The reason for each method that has no results under the variant."""
    fits = measured.frame("side_fits", ["variant"], variant=variant.name)
    if fits.empty:
        return {method.name: NO_TASK for method in side_methods(measured.about.methods)}
    lacking = fits[~fits["complete"]]
    return dict(zip(lacking["method"], "unranked: " + lacking["message"], strict=True))


def tabulate(measured: StudyMeasurements) -> dict[str, Table]:
    names, parts = [method.name for method in side_methods(measured.about.methods)], []
    speakers, verdicts = roles(measured.about.methods), []
    for variant in variants(measured, coverage=False):
        errors = measured.frame("side_errors", ERROR_COLUMNS, variant=variant.name)
        draws = measured.frame(
            "side_draws", ["variant", "span_rank", "cells_left_out"], variant=variant.name
        )
        table = ranking(errors, names, unranked_under(variant, measured))
        no_span, left_out = (draws["span_rank"] == 0).mean(), draws["cells_left_out"].max()
        parts.append(table.assign(no_span_share=no_span, cells_left_out=left_out))
        verdicts.append(claims(errors, speakers, no_span))
        for own in (parts[-1], verdicts[-1]):
            own.insert(0, "level", variant.level)
            own.insert(0, "factor", variant.factor)
    if not parts:
        parts = [
            pd.DataFrame(columns=["factor", "level", "kind", "regime", "method", "rank", "note"])
        ]
        verdicts = [pd.DataFrame(columns=["factor", "level", "claim", "verdict"])]
    return {"sensitivity.tsv": pd.concat(parts), "claims_by_sensitivity.tsv": pd.concat(verdicts)}


def _verdicts(findings: ResultTables) -> pd.DataFrame:
    """The main claims (columns) as run, and under each level that differs from that."""
    table, settings = findings.optional("claims_by_sensitivity"), findings.about.settings
    if table.empty:
        return table
    as_run = {f"{name}={value}" for name, value in settings} | {
        f"adjust={adjustment_name(settings.adjust)}"
    }
    table["Design"] = table["factor"] + "=" + table["level"].astype(str)
    main = findings.table("claims_by_selection", selection="fixed").assign(Design="as run")
    table = pd.concat([main, table[~table["Design"].isin(as_run) & (table["n_targets"] > 0)]])
    verdicts = table.pivot(index="Design", columns="claim", values="verdict")
    return verdicts.reindex(index=table["Design"].unique(), columns=list(MAIN_CLAIMS)).fillna(
        INCONCLUSIVE
    )


def overturning_levels(findings: ResultTables) -> list[str]:
    """The levels under which a firm verdict on the ranking's change is lost or reversed."""
    if (table := _verdicts(findings)).empty or findings.selection != "fixed":
        return []
    verdicts = table["ranking_changes"]
    return (
        []
        if verdicts.iloc[0] == INCONCLUSIVE
        else [design_in_words(name) for name in verdicts.index[verdicts != verdicts.iloc[0]]]
    )


def section(findings: ResultTables) -> Section | None:
    if len(table := _verdicts(findings)) < 2:
        return None
    differing = list(map(design_in_words, table.index[(table != table.iloc[0]).any(axis=1)]))
    text = f"A verdict changes {joined(differing)}." if differing else "No verdict below changes."
    how = "Each row changes one choice, for predictor shifts at the fixed settings."
    targets, most = len(findings.table("tasks")), findings.about.settings.sample_targets
    caveats = [f"The other rows rest on a sample of {most} of the {targets} targets."] * (
        targets > most
    )
    grid = Grid.of("", table.rename(columns=MAIN_CLAIMS).reset_index())
    return Section(
        "Does the conclusion survive other choices?", [f"{how} {text}"], caveats, grids=[grid]
    )


def draw_sensitivity(findings: ResultTables) -> "Figure":
    heading = findings.mark()
    table = findings.table("sensitivity")
    names = [
        f"{f.removeprefix('training_')}: {level}"
        for f, level in zip(table["factor"], table["level"], strict=True)
    ]
    return rank_tables(table.assign(row=names), side_methods(findings.about.methods), heading)


FIGURES = {
    "sensitivity": Plot(
        "Sensitivity of the ranking",
        "sensitivity",
        draw_sensitivity,
        "Mean rank at the fixed settings when one choice of the protocol changes. The other "
        "scales keep each gene's spread in the controls, and the predictors stay the same. "
        "DRIG's ranks include its indefinite fits, whose share is in sensitivity.tsv.",
    ),
}
