"""Convert the catalogue's special files, which are in no general format.

They are the two tables of `rpe1_small`, the archive of `light_tunnel`, and Table S2 of Replogle et
al. No other code knows their layouts.
"""

import re
import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from python_calamine import CalamineError

from ..errors import InputError
from ..settings.dataset import DatasetSettings
from .read.formats import Data
from .read.symbols import read_known_symbols

RPE1_GENES = ["PTMA", "ACTB", "RPL7", "RPS13", "CFL1", "TPT1", "PKM", "PFN1", "RPL23", "EIF1"]
# The first table has no labels. Its rows are sorted by perturbation, in this order and with these
# numbers of cells. The errors that its authors published confirm that.
RPE1_LABEL_RUNS = {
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
TUNNEL_SHA256 = "8781960b5fff5d752f57566393d4b0f8706cac9b2cd2a3d3226442f17c7bab60"


def needs_converting(dataset: DatasetSettings) -> bool:
    """Return whether the settings name one of the datasets that `convert_source` converts."""
    return dataset.test_cells is not None or dataset.sha256 == TUNNEL_SHA256


def convert_source(sources: Mapping[str, Data], sha256: str | None, restore_zeros: bool) -> Data:
    """Return the cells of a special dataset in memory, and any other dataset's source as it is.

    `sources` has the dataset's files by their role, and `sha256` is the hash of its "source".
    """
    if "test_cells" in sources:
        return read_rpe1_small(sources["source"], sources["test_cells"], restore_zeros)
    return read_light_tunnel(sources["source"]) if sha256 == TUNNEL_SHA256 else sources["source"]


def read_rpe1_small(training: Path, test: Path, restore_zeros: bool = True) -> pd.DataFrame:
    """Return one row for each cell, with ten genes and the label in `interventions`.

    In the published tables each gene's zeros appear to have been replaced by one constant.
    `restore_zeros` sets each gene's most frequent value back to 0.
    """
    try:
        first, second = (pd.read_csv(path, sep=";") for path in (training, test))
        shape = sum(RPE1_LABEL_RUNS.values()), len(RPE1_GENES)
        are_published = first.shape == shape and list(second.columns[:-10]) == ["env"]
    except (ValueError, TypeError):  # no text, or data in memory
        are_published = False
    if not are_published:
        raise InputError(
            "The dataset's files are not cp_training_pooled.csv and cp_test.csv. `test_cells` and "
            "`restore_zeros` are only for those, so set both to null for this dataset."
        )
    ids = {symbol: gene_id for gene_id, symbol in read_known_symbols().items()}
    labels = np.repeat(
        [ids.get(name, name) for name in RPE1_LABEL_RUNS], list(RPE1_LABEL_RUNS.values())
    )
    labels = np.r_[labels, second.pop("env").to_numpy(str)]
    cells = pd.DataFrame(np.vstack([first, second]), columns=[ids[gene] for gene in RPE1_GENES])
    if restore_zeros:
        cells = cells.mask(cells == cells.mode().iloc[0], 0.0)
    return cells.assign(interventions=labels)


def read_strong_perturbations(path: Path, sheet: str) -> frozenset[str]:
    """Return the symbols of the perturbations that Table S2 shows to be strong.

    Those have over 50 differential genes, a knock-down of 30 % or more, and over 25 cells.
    """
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
            "a workbook with the columns of Table S2 of Replogle et al. 2022. Correct its `path` "
            "or its `sheet`, or set `strong_perturbations: null` to keep all perturbations."
        ) from error


def read_light_tunnel(path: Path) -> AnnData:
    """Return the six sensors of Gamella et al. (2025), standardised by the reference readings.

    `obs` has each reading's `experiment`, and its `target`: the sensor whose exposure or diode was
    changed, or else the part of the device.
    """
    with zipfile.ZipFile(path) as archive:
        tables = {
            match[1]: pd.read_csv(archive.open(match[0]), usecols=SENSORS)[SENSORS]
            for match in filter(None, map(TUNNEL_TABLE.fullmatch, sorted(archive.namelist())))
        }
    rows = pd.concat(tables)
    reference = tables["reference"]
    experiment = rows.index.get_level_values(0)
    target = experiment.str.replace(r"^(t|diode)_|_(weak|mid|strong)$", "", regex=True)
    obs = pd.DataFrame({"experiment": experiment, "target": target}).rename(index=str)
    values = (rows - reference.mean()) / reference.std()
    return AnnData(values.to_numpy(), obs, pd.DataFrame(index=SENSORS))
