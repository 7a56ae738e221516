"""Check a screen for faults that would make a study mislead, such as mixed cell lines.

Start at `check_screen` below, which runs one file's check after another. They judge a small sample
of the values, which `sample.py` collects, and `kept.py` decides between a warning and a note. The
checks of the labels, and some of the matrix, are made earlier, while the source is read.
"""

import numpy as np
import pandas as pd

from .. import CHECKS
from ..labels.columns import Column
from ..read.matrix import Array
from ..read.symbols import add_perturbation_symbols
from ..source import Source
from .confounding import check_batch, check_depth
from .kept import KeptCells
from .knockdown import check_knockdown
from .pooling import check_pooling
from .populations import check_populations
from .sample import CheckSample
from .values import check_values

COLUMNS = ["label", "role", "perturbation", "genes", "n_cells", "own_shift_sd"]


def check_screen(
    source: Source, sample: CheckSample, keep: Array, perturbed: Array
) -> pd.DataFrame:
    """Run all checks and return the table `checks.tsv`, with at least one row for each.

    The filters rely on the matrix and the knock-downs, so these are judged before them. All else is
    judged on the cells in the mask `keep`. `perturbed` marks the genes that have `min_cells` left.
    """
    kept = KeptCells.of(source, sample, keep, perturbed)
    checks = [
        *source.checks,
        *check_values(source, sample),
        check_knockdown(source, sample),
        *check_populations(kept),
        *check_pooling(kept),
        *check_depth(kept),
        *check_batch(kept),
    ]
    warned = {check.check for check in checks if check.level == "warning"}
    checks = [check for check in checks if check.level != "ok" or check.check not in warned]
    return pd.DataFrame(sorted(checks, key=lambda check: CHECKS.index(check.check)))


def tabulate_labels(source: Source, sample: CheckSample) -> pd.DataFrame:
    """Return the table `labels.tsv`, with a row for each environment and label of the source.

    `genes` has the symbols of the measured genes that a label perturbs.
    """
    labels = source.labels
    environments = source.environments
    rows = []
    column = Column.read(source.obs, labels.column, source.within)
    cells = pd.DataFrame({"code": environments.codes, "text": column.codes})[column.codes >= 0]
    written = [(code, column.texts[text], n) for (code, text), n in cells.value_counts().items()]
    for code, text, n in sorted(written, key=lambda row: (row[0] < 0, *row)):
        if code < 0:
            rows.append((text, "dropped", "", "", n, np.nan))
            continue
        targets = labels.targets[environments.pooled[code]]
        genes = ",".join(source.genes.symbols[c] for c in targets if c >= 0)
        role = "perturbation" if code else "control"
        rows.append((text, role, environments.names[code], genes, n, sample.target_shift[code]))
    return add_perturbation_symbols(pd.DataFrame(rows, columns=COLUMNS))
