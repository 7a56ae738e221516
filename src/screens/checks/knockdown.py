"""Check that perturbations move their own gene more than they move others: a positive control."""

import numpy as np
from scipy.special import bdtrc

from .. import Check
from ..source import Source
from .sample import CheckSample

MIN_CELLS_FOR_HIT = 5
MIN_HIT_Z = 3  # standard errors
TOP_SHARE = 0.05


def check_knockdown(source: Source, sample: CheckSample) -> Check:
    """Return a check that says how many perturbations move their own gene, and in which direction.

    A perturbation hits if its own gene moves clearly, and is among the genes that move most.
    Knock-outs often leave the transcript alone, so fewer hits suffice if, beyond chance, they move
    their own gene most of all. Under wrong names, only genes downstream of the true one can hit.
    """
    codes = source.labels.codes[sample.rows]
    controls = sample.values[codes == 0]
    tested = 1 + np.flatnonzero(np.bincount(codes[codes > 0])[1:] >= MIN_CELLS_FOR_HIT)
    if not len(tested) or len(controls) < MIN_CELLS_FOR_HIT:
        return Check("knockdown", "note", "Too few perturbations aim at a measured gene to check.")
    mean, variance = controls.mean(0, dtype=float), controls.var(0, dtype=float)
    top = max(round(TOP_SHARE * len(sample.columns)), 1)
    hits = []
    top_hits = 0
    for code in tested:
        cells = sample.values[codes == code]
        n, n0 = len(cells), len(controls)
        error = np.sqrt((n0 * variance + n * cells.var(0)) / (n0 + n) * (1 / n + 1 / n0))
        z = (cells.mean(0) - mean) / np.maximum(error, 1e-12)
        target_z = z[np.searchsorted(sample.columns, source.labels.target_column[code])]
        if abs(target_z) >= MIN_HIT_Z and (np.abs(z) > abs(target_z)).sum() < top:
            hits.append(target_z)
            if abs(target_z) == np.abs(z).max():
                top_hits += 1

    summary = (
        f"{len(hits)} of {len(tested)} perturbations move their own gene more than they move most "
        "other genes"
    )
    if hits:
        raised = sum(z > 0 for z in hits)
        summary += (
            ", upwards as in an activation screen" if 2 * raised > len(hits) else ", downwards"
        )
    if 2 * len(hits) >= len(tested):
        return Check("knockdown", "ok", f"{summary}.")
    if top_hits > 1 and bdtrc(top_hits - 1, len(tested), 1 / len(sample.columns)) < 0.01:
        message = (
            f"{summary}. That is more than chance would give, so the labels seem right. The other "
            "perturbations are weak, as knock-outs often are."
        )
        return Check("knockdown", "note", message)
    return Check(
        "knockdown",
        "warning",
        f"Only {summary}, which is no better than chance. Check that the labels belong to these "
        "cells and the gene names to these columns. If they do, the perturbations are very weak.",
    )
