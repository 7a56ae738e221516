"""Could sequencing depth pass for a shift?"""

import numpy as np

from ...files.text import listing
from ..check import Check
from ..read.covariates import recorded_depth
from ..read.matrix import Array
from ..source import Source
from .sample import Glimpse

MUCH = 1.75  # times the controls' depth or its reciprocal, so that twofold shows despite noise
CLEAR = 5  # standard errors


def check_depth(source: Source, glimpse: Glimpse) -> list[Check]:
    found = []
    if glimpse.totals is None and _are_logs_of_counts(glimpse.values):
        message = (
            "The values are logs of whole counts, so they were never scaled for depth, and depth "
            "moves all genes together. Give the raw counts instead, which are then scaled."
        )
        found.append(Check("depth", "warning", message))
    totals = recorded_depth(source.obs) if glimpse.totals is None else glimpse.totals
    if totals is None:
        message = "The file has no total counts, so the perturbations' depth is not checked."
        return found or [Check("depth", "note", message)]
    if odd := _odd_depths(source, totals):
        message = (
            f"The depth of {len(odd):,} of {len(source.labels.names) - 1:,} perturbations differs "
            f"much from the controls': {listing(odd, 6)}. Try `adjust: [depth]`."
        )
        found.append(Check("depth", "warning", message))
    return found or [Check("depth", "ok", "All perturbations have about the controls' depth.")]


def _are_logs_of_counts(values: Array) -> bool:
    """Whether undoing log1p in a usual base gives whole numbers, up to a table's rounding."""
    small = np.unique(values[(values > 0) & (values < 7)]).astype(float)
    for base in (np.e, 2, 10):
        counts = base ** small[small < np.log(1000) / np.log(base)]
        tolerance = np.minimum(1e-3 * counts, 0.2)
        if len(counts) >= 3 and (np.abs(counts - np.rint(counts)) < tolerance).all():
            return not (small == np.rint(small)).all()
    return False


def _odd_depths(source: Source, totals: Array) -> list[str]:
    """The perturbations whose geometric mean depth is far from the controls', farthest first."""
    codes = source.labels.codes[: len(totals)]
    usable = (codes >= 0) & (totals > 0)
    codes, depth = codes[usable], np.log(totals[usable])
    sizes = np.bincount(codes, minlength=len(source.labels.names))
    if sizes[0] < 2:
        return []
    gap = np.bincount(codes, depth, len(sizes)) / np.maximum(sizes, 1) - depth[codes == 0].mean()
    error = depth[codes == 0].std() * np.sqrt(1 / np.maximum(sizes, 1) + 1 / sizes[0])
    odd = np.flatnonzero((sizes >= 10) & (np.abs(gap) > np.maximum(np.log(MUCH), CLEAR * error)))
    odd = odd[np.argsort(-np.abs(gap[odd]))]
    return [f"{source.labels.names[code]} ({np.exp(gap[code]):.2g} times)" for code in odd]
