"""Checks of a screen that need its values. Those of labels and matrix arise while it is read."""

import numpy as np
import pandas as pd

from .. import CHECKS
from ..source import Source
from .confounding import check_batch, check_depth
from .knockdown import check_knockdown
from .populations import check_populations
from .sample import CheckSample

COLUMNS = ["label", "role", "perturbation", "genes", "n_cells", "own_shift_sd"]


def check_screen(source: Source, sample: CheckSample) -> pd.DataFrame:
    """The table `checks.tsv`, with at least one row for each check."""
    checks = [
        *source.checks,
        check_knockdown(source, sample),
        *check_populations(source, sample),
        *check_depth(source, sample),
        *check_batch(source),
    ]
    return pd.DataFrame(sorted(checks, key=lambda check: CHECKS.index(check.check)))


def label_table(source: Source, sample: CheckSample) -> pd.DataFrame:
    """The table `labels.tsv`, with a row for each label as the source writes it.

    `genes` has the symbols of the measured genes that a label aims at.
    """
    labels, rows = source.labels, []
    for text, code, cells in sorted(labels.written, key=lambda row: (row[1] < 0, row[1], row[0])):
        if code < 0:
            rows.append((text, "dropped", "", "", cells, np.nan))
            continue
        genes = ",".join(source.genes.symbols[c] for c in labels.targets[code] if c >= 0)
        role = "perturbation" if code else "control"
        rows.append((text, role, labels.names[code], genes, cells, sample.target_shift[code]))
    return pd.DataFrame(rows, columns=COLUMNS)
