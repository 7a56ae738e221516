"""The positive control: does a perturbation move its own gene more than it moves others?"""

import numpy as np
from scipy.special import bdtrc

from .. import Check
from ..source import Source
from .sample import CheckSample

FEWEST_CELLS = 5
CLEAR = 3  # standard errors
TOP_SHARE = 0.05


def check_knockdown(source: Source, glimpse: CheckSample) -> Check:
    """A perturbation hits if its own gene moves clearly, and is among the genes that move most.

    Knock-outs often leave the transcript alone, so fewer hits suffice if, beyond chance, they move
    their own gene most of all. Under wrong names, only genes downstream of the true one can hit.
    """
    codes = source.labels.codes[glimpse.rows]
    controls = glimpse.values[codes == 0]
    tested = [code for code in np.unique(codes[codes > 0]) if (codes == code).sum() >= FEWEST_CELLS]
    if not tested or len(controls) < FEWEST_CELLS:
        return Check("knockdown", "note", "Too few perturbations aim at a measured gene to check.")
    mean, variance = controls.mean(0, dtype=float), controls.var(0, dtype=float)
    top = max(round(TOP_SHARE * len(glimpse.columns)), 1)
    hits, firsts = [], 0
    for code in tested:
        cells = glimpse.values[codes == code]
        pooled = (len(controls) * variance + len(cells) * cells.var(0)) / (
            len(controls) + len(cells)
        )
        error = np.sqrt(pooled * (1 / len(cells) + 1 / len(controls)))
        z = (cells.mean(0) - mean) / np.maximum(error, 1e-12)
        own = z[np.searchsorted(glimpse.columns, glimpse.own_column[code])]
        if abs(own) >= CLEAR and (np.abs(z) > abs(own)).sum() < top:
            hits.append(own)
            firsts += abs(own) == np.abs(z).max()

    found = f"{len(hits)} of {len(tested)} perturbations move their own gene more than most others"
    if hits:
        raised = sum(z > 0 for z in hits)
        found += ", upwards as in an activation screen" if 2 * raised > len(hits) else ", downwards"
    if 2 * len(hits) >= len(tested):
        return Check("knockdown", "ok", f"{found}.")
    if firsts > 1 and bdtrc(firsts - 1, len(tested), 1 / len(glimpse.columns)) < 0.01:
        message = f"{found}. That is beyond chance; the rest are weak, as knock-outs often are."
        return Check("knockdown", "note", message)
    return Check(
        "knockdown",
        "warning",
        f"Only {found}, which is no better than chance. Check that the labels belong to these "
        "cells and the gene names to these columns. If they do, the perturbations are very weak.",
    )
