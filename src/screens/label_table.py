"""The table `labels.tsv`: what became of every label of the source."""

import numpy as np
import pandas as pd

from .checks.sample import Glimpse
from .source import Source

COLUMNS = ["label", "role", "perturbation", "genes", "n_cells", "own_shift_sd"]


def label_table(source: Source, glimpse: Glimpse) -> pd.DataFrame:
    """`genes` has the symbols of the measured genes that a label aims at."""
    labels, rows = source.labels, []
    for text, code, cells in sorted(labels.written, key=lambda row: (row[1] < 0, row[1], row[0])):
        if code < 0:
            rows.append((text, "dropped", "", "", cells, np.nan))
            continue
        genes = ",".join(source.genes.symbols[c] for c in labels.targets[code] if c >= 0)
        role = "perturbation" if code else "control"
        rows.append((text, role, labels.names[code], genes, cells, glimpse.own_shift[code]))
    return pd.DataFrame(rows, columns=COLUMNS)
