"""Bring the results of an earlier release into today's form, so that no analysis has to care.

When an analysis starts to read a column that a release lacked, add the column to `ADDED_COLUMNS`.
A table that a release lacked stays absent, as it is when a study was run without that part.
"""

import io
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ...methods.registry import DEFAULT_METHODS, ConfiguredMethod
from ...settings.methods import get_default_method
from ...tables import encode_table, read_tsv
from .metadata import StudyMetadata, read_settings

# The columns that analyses read and some release lacked, each with its value in such a release.
# The value is blank unless it is known exactly.
ADDED_COLUMNS: dict[str, dict[str, float]] = {
    "comparisons.tsv": {f"worst_ratio{end}": np.nan for end in ("", "_low", "_high")},
    "curves.tsv": {"band_low": np.nan, "band_high": np.nan},
    "draws.tsv": {"training_cells": np.nan, "available_cells": np.nan},
    "labels.tsv": {"note": np.nan},
    "rankings_by_selection.tsv": {"worst_mse": np.nan},
    "selected.tsv": {"share": 1},  # every rule then chose one setting for all of a target's draws
    "sensitivity.tsv": {"dropped_share": np.nan},
    "targets.tsv": {"worst_mse": np.nan},
    "tasks.tsv": {"count_share": np.nan, "leak_corrected": np.nan},
}


def upgrade_tables(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Return the tables' files, with those `ADDED_COLUMNS` appended that they lack.

    The stored columns keep their values, and a file that lacks nothing keeps its bytes.
    """
    upgraded = dict(files)
    for name in ADDED_COLUMNS.keys() & files.keys():
        header = io.BytesIO(files[name]).readline().decode().split()
        if lacking := {c: value for c, value in ADDED_COLUMNS[name].items() if c not in header}:
            upgraded[name] = encode_table(name, read_tsv(io.BytesIO(files[name])).assign(**lacking))
    return upgraded


def infer_metadata(folder: Path, files: Mapping[str, bytes]) -> StudyMetadata:
    """Return the metadata of a study of the first release, which wrote no `study.yaml`.

    The tables give the methods, the selection rule and the number of predictors, and the folder's
    path gives the names. Other settings are taken to have been at their defaults.
    """
    names = ("rankings_informed.tsv", "tasks.tsv", "claims.tsv")
    rows, tasks, claims = (read_tsv(io.BytesIO(files[name])) for name in names)
    informed = {"gene": "rob_id_gene", "test_x": "rob_id_adapt"}
    methods = [
        get_default_method(ConfiguredMethod(name, name))
        if name in DEFAULT_METHODS
        else ConfiguredMethod(name, informed.get(knows))
        for name, knows in dict(zip(rows["method"], rows["extra_knowledge"], strict=True)).items()
    ]
    rule, predictors = claims["selection"][0], len(tasks["predictors"][0].split(","))
    settings = read_settings({"selection": rule, "predictors": predictors, "training_cells": 20})
    note = "These results record no settings. Where one is named, it was the default."
    return StudyMetadata(folder.parent.name, folder.name, settings, methods, "data" in rows, [note])
