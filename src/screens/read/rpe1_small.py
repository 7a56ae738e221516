"""Join the two public tables of RPE1 cells that Shen, Bühlmann and Taeb prepared."""

from pathlib import Path

import numpy as np
import pandas as pd

from ...errors import InputError

GENES = {
    "PTMA": "ENSG00000187514",
    "ACTB": "ENSG00000075624",
    "RPL7": "ENSG00000147604",
    "RPS13": "ENSG00000110700",
    "CFL1": "ENSG00000172757",
    "TPT1": "ENSG00000133112",
    "PKM": "ENSG00000067225",
    "PFN1": "ENSG00000108518",
    "RPL23": "ENSG00000125691",
    "EIF1": "ENSG00000173812",
}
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
    labels = np.repeat([GENES.get(name, name) for name in RUNS], list(RUNS.values()))
    labels = np.r_[labels, second.pop("env").to_numpy(str)]
    cells = pd.DataFrame(np.vstack([first, second]), columns=list(GENES.values()))
    if restore_zeros:
        cells = cells.mask(cells == cells.mode().iloc[0], 0.0)
    return cells.assign(interventions=labels)
