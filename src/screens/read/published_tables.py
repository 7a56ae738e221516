"""Readers for single published files: the RPE1 cells, Replogle's Table S2, the light tunnel."""

import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from python_calamine import CalamineError

from ...errors import InputError
from .symbols import RPE1_SYMBOLS

GENES = ["PTMA", "ACTB", "RPL7", "RPS13", "CFL1", "TPT1", "PKM", "PFN1", "RPL23", "EIF1"]
# The first table has no labels. Its rows are these runs, which the published errors confirm.
RUNS = {
    "ACTB": 229,
    "non-targeting": 11485,
    "PTMA": 180,
    "TPT1": 552,
    "CFL1": 139,
    "PKM": 159,
    "RPS13": 121,
    "RPL23": 101,
    "RPL7": 116,
    "PFN1": 122,
}
SENSORS = ["ir_1", "vis_1", "ir_2", "vis_2", "ir_3", "vis_3"]
TUNNEL_TABLE = re.compile(r"lt_interventions_standard_v1/uniform_(\w+)\.csv")


def read_rpe1_small(training: Path, test: Path, restore_zeros: bool = True) -> pd.DataFrame:
    """One row for each cell, with ten genes and the label in `interventions`.

    In the published tables each gene's zeros appear to have been replaced by one constant.
    `restore_zeros` sets each gene's most frequent value back to 0.
    """
    first, second = (pd.read_csv(path, sep=";") for path in (training, test))
    if first.shape != (sum(RUNS.values()), len(GENES)) or list(second.columns[:-10]) != ["env"]:
        raise InputError(
            f"{training} and {test} are not cp_training_pooled.csv and cp_test.csv. "
            "`test_cells` is only for those; remove it from this dataset."
        )
    ids = {symbol: gene_id for gene_id, symbol in RPE1_SYMBOLS.items()}
    labels = np.repeat([ids.get(name, name) for name in RUNS], list(RUNS.values()))
    labels = np.r_[labels, second.pop("env").to_numpy(str)]
    cells = pd.DataFrame(np.vstack([first, second]), columns=[ids[gene] for gene in GENES])
    if restore_zeros:
        cells = cells.mask(cells == cells.mode().iloc[0], 0.0)
    return cells.assign(interventions=labels)


def strong_perturbations(path: Path, sheet: str) -> frozenset[str]:
    """Symbols with over 50 differential genes, a knock-down of 30 % or more and over 25 cells."""
    try:
        table = pd.read_excel(path, sheet_name=sheet, engine="calamine")
        strong = table[
            (table["Number of DEGs (anderson-darling)"] > 50)
            & (table["percent knockdown"] <= -0.3)
            & (table["number of cells (filtered)"] > 25)
        ]
        return frozenset(strong["genetic perturbation"].str.split("_").str[1])
    except (KeyError, ValueError, TypeError, CalamineError) as error:
        raise InputError(
            f"Cannot read the sheet {sheet!r} of {path} ({error}). `strong_perturbations` needs "
            "a workbook with the columns of Table S2 of Replogle et al. 2022."
        ) from error


def read_light_tunnel(path: Path) -> AnnData | None:
    """The six sensors, standardised by the reference, with each row's `experiment` and `target`.

    The target is the sensor whose exposure or diode was changed, or else the part of the device.
    None unless the archive is that of Gamella, Peters and Bühlmann (2025).
    """
    with zipfile.ZipFile(path) as archive:
        tables = {
            match[1]: pd.read_csv(archive.open(match[0]), usecols=SENSORS)[SENSORS]
            for match in filter(None, map(TUNNEL_TABLE.fullmatch, sorted(archive.namelist())))
        }
    if not tables:
        return None
    rows = pd.concat(tables)
    reference = tables["reference"]
    experiment = rows.index.get_level_values(0)
    target = experiment.str.replace(r"^(t|diode)_|_(weak|mid|strong)$", "", regex=True)
    obs = pd.DataFrame({"experiment": experiment, "target": target}).rename(index=str)
    values = (rows - reference.mean()) / reference.std()
    return AnnData(values.to_numpy(), obs, pd.DataFrame(index=SENSORS))
