"""Hand-made result tables, small enough that each sentence can be worked out by eye."""

import numpy as np
import pandas as pd

from robid import Results
from robid.analyses.shared.metadata import StudyMetadata
from robid.analyses.shared.upgrade import upgrade_tables
from robid.methods.registry import ConfiguredMethod
from robid.settings.study import StudySettings
from robid.study.split import MAIN_ROWS
from robid.tables import encode_table

NAN = np.nan
# Predictor shifts, identifiable and not; then other shifts, non-identifiable and identifiable.
ERRORS = {"ols": (3.0, 4.0, 2.0), "anchor": (1.0, 5.0, 2.2), "rob_id": (1.1, 2.0, 2.6)}


def encoded(tables):
    return {
        f"{name}.tsv": encode_table(".tsv", pd.DataFrame(rows)) for name, rows in tables.items()
    }


def claims(verdict="supported", identifiable=-0.1, reason="", targets=6):
    shared = {"verdict": verdict, "identifiable": identifiable, "reason": reason}
    shared |= {
        "n_targets": targets,
        "statement": "Places change",
        "estimate": 0.5,
        "non_identifiable": 0.4,
        "identifiable_low": identifiable - 0.05,
        "identifiable_high": identifiable + 0.05,
        "non_identifiable_low": 0.3,
        "non_identifiable_high": 0.5,
        "low": 0.2,
        "high": 0.8,
    }
    return [
        shared | {"claim": "ranking_changes", "kind": "predictor"},
        shared | {"claim": "ranking_changes_under_other", "kind": "other"},
    ]


def made(errors=ERRORS, settings=None, source=None, targets=6, claim=(), **tables):
    """Results without any reason for doubt, unless the arguments give one."""
    settings = StudySettings.checked({"training_cells": 20} | (settings or {}))
    methods = [ConfiguredMethod(name, name) for name in errors]
    rows = [*MAIN_ROWS[:2], MAIN_ROWS[3], MAIN_ROWS[2]]
    ranking = pd.DataFrame(
        [
            (*row, name, mse, targets * (not np.isnan(mse)))
            for name, by_row in errors.items()
            for row, mse in zip(rows, (*by_row, NAN)[:4], strict=True)
        ],
        columns=["kind", "regime", "method", "mse", "n_targets"],
    )
    # The control mean has an error of 10 throughout.
    by_target = [
        ranking.assign(
            target=f"g{i}", mse=ranking.mse * share, indefinite_share=0, definite_mse=NAN
        )
        for i, share in enumerate((0.9, 1.1) * 3)
    ]
    by_target = pd.concat(by_target).assign(control_mean_mse=10, selection=settings.selection)
    usual = {
        "targets": by_target,
        "rankings_informed": ranking.assign(extra_knowledge="none"),
        "rankings_by_selection": ranking.assign(selection=settings.selection, note=""),
        "claims": claims(*claim),
        "claims_by_selection": pd.DataFrame(claims(*claim)).assign(selection="fixed"),
        "tasks": [{"target": f"g{i}", "symbol": f"g{i}"} for i in range(targets)],
        "failures": {"method": [], "status": []},
        "draws": {"span_rank": [1] * 10},
    }
    metadata = StudyMetadata("screen", "panel", settings, methods, source=source or {})
    return Results(metadata, upgrade_tables(encoded(usual | tables)))
