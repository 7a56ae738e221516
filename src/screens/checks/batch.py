"""Are perturbations confounded with batch?"""

import numpy as np
from scipy.special import chdtrc

from ...files.text import listing
from ..check import Check
from ..read.obs import read_labels
from ..source import Source

# The share of a perturbation's cells that would have to change batch to match the controls.
MUCH = 0.3
LEVEL = 0.001  # for all perturbations together


def check_batch(source: Source) -> list[Check]:
    if source.batch is None:
        message = "No batch column was found, so nothing is checked. Set the dataset's `batch`."
        return [Check("batch", "note", message)]
    labels, (batch, texts) = source.labels, read_labels(source.obs, source.batch)
    usable = (labels.codes >= 0) & (batch >= 0)
    table = np.zeros((len(labels.names), len(texts)))
    np.add.at(table, (labels.codes[usable], batch[usable]), 1)
    table = table[:, table.any(0)]
    tested = 1 + np.flatnonzero(table[1:].sum(1) >= 10)
    if not (len(tested) and table[0].any()):
        return [Check("batch", "note", f"Too few cells have a value in {source.batch!r} to check.")]

    cells, controls = table[tested], table[0]
    n, n0 = cells.sum(1, keepdims=True), controls.sum()
    gap, pooled = cells / n - controls / n0, (cells + controls) / (n + n0)
    variance = pooled * (1 / n + 1 / n0)
    statistic = (gap**2 / np.where(pooled > 0, variance, np.inf)).sum(1)
    p_values = chdtrc(np.maximum((pooled > 0).sum(1) - 1, 1), statistic)
    by_chance = np.sqrt(2 / np.pi * variance * (1 - pooled)).sum(1) / 2
    excess = np.abs(gap).sum(1) / 2 - by_chance
    confounded = np.flatnonzero((excess > MUCH) & (p_values < LEVEL / len(tested)))
    if not len(confounded):
        return [Check("batch", "ok", f"No perturbation is confounded with {source.batch!r}.")]
    names = (labels.names[tested[i]] for i in confounded[np.argsort(-excess[confounded])])
    message = (
        f"{len(confounded):,} of {len(tested):,} perturbations lie in other batches "
        f"({source.batch!r}) than the controls do: {listing(names, 6)}. A batch effect would pass "
        "for their shift. Set `adjust: [batch]`."
    )
    return [Check("batch", "warning", message)]
