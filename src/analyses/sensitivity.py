"""Does the ranking survive another choice of adjustment, scale, training cells or weights?"""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..methods.instance import side_methods
from ..settings.study import Design
from ..study.trial import Trial
from ..study.variant import Variant, side_variants
from .drawing import (
    Plot,
    rank_tables,
)
from .findings import Findings
from .measured import Measured, Table
from .rankings import error_rows, ranking
from .rows import Rows, long

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TABLES = ("sensitivity.tsv",)
NO_TASK = "no task can be trained this way"
ERROR_COLUMNS = [
    *("variant", "target", "kind", "regime", "method", "n_shifts", "mse", "rank"),
    *("control_mean_mse", "definite_mse", "indefinite_share", "abstain_share"),
]


def measure_side(trial: Trial) -> dict[str, Rows]:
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


def variants(measured: Measured, coverage: bool) -> list[Variant]:
    """Those of the coverage study, or of the sensitivity study."""
    settings = measured.about.settings
    found = side_variants(settings.part(Design), settings, measured.cells.covariates)
    found = found if side_methods(measured.about.methods) else []
    return [variant for variant in found if bool(variant.perturbations) == coverage]


def unranked_under(variant: Variant, measured: Measured) -> Mapping[str, str]:
    """The reason for each method that has no results under the variant."""
    fits = measured.frame("side_fits", ["variant"], variant=variant.name)
    if fits.empty:
        return {method.name: NO_TASK for method in side_methods(measured.about.methods)}
    lacking = fits[~fits["complete"]]
    return dict(zip(lacking["method"], "unranked: " + lacking["message"], strict=True))


def tabulate(measured: Measured) -> dict[str, Table]:
    names, parts = [method.name for method in side_methods(measured.about.methods)], []
    for variant in variants(measured, coverage=False):
        errors = measured.frame("side_errors", ERROR_COLUMNS, variant=variant.name)
        draws = measured.frame(
            "side_draws", ["variant", "span_rank", "cells_left_out"], variant=variant.name
        )
        table = ranking(errors, names, unranked_under(variant, measured))
        table.insert(0, "level", variant.level)
        table.insert(0, "factor", variant.factor)
        parts.append(
            table.assign(
                no_span_share=(draws["span_rank"] == 0).mean(),
                cells_left_out=draws["cells_left_out"].max(),
            )
        )
    nothing = pd.DataFrame(columns=["factor", "level", "kind", "regime", "method", "rank", "note"])
    return {"sensitivity.tsv": pd.concat(parts) if parts else nothing}


def draw_sensitivity(findings: Findings) -> "Figure":
    heading = findings.heading("fixed")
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
