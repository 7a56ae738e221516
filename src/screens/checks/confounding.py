"""Check whether the batch or the sequencing depth could be mistaken for a perturbation's effect."""

import numpy as np
from scipy.special import chdtrc

from ...errors import dataset_key
from .. import Check, advise_adjust
from ..read.covariates import find_depth
from ..read.matrix import Array
from ..read.obs import encode_labels
from ..read.values import LOG_BASES
from ..source import Source
from .kept import KeptCells

# The share of a perturbation's cells that would have to change batch to match the controls.
BATCH_EXCESS = 0.3
BATCH_ALPHA = 0.001  # for all perturbations together
# Times the controls' depth or its reciprocal, so that twofold shows despite noise.
DEPTH_RATIO = 1.75
MIN_DEPTH_Z = 5  # standard errors
# The standard deviation of log depth, from which counts cannot have been corrected for it.
DEPTH_SPREAD = 0.15


def check_batch(kept: KeptCells) -> list[Check]:
    """Return one check, which names any perturbations that lie in other batches than the controls.

    A perturbation is named if a chi-squared test rejects, and the total variation distance between
    its batches and the controls' exceeds that of chance by `BATCH_EXCESS`.
    """
    source = kept.source
    if source.batch is None:
        message = (
            "No batch column was found, so batches are not checked. If the cells have one, name "
            f"it as {dataset_key('batch')}."
        )
        return [Check("batch", "note", message)]
    labels = source.labels
    batch, texts = encode_labels(source.obs[source.batch])
    usable = (labels.codes >= 0) & (batch >= 0)
    table = np.zeros((len(labels.names), len(texts)))
    np.add.at(table, (labels.codes[usable], batch[usable]), 1)
    table = table[:, table.any(0)]
    tested = 1 + np.flatnonzero(table[1:].sum(1) >= 10)
    if not (len(tested) and table[0].any()):
        return [Check("batch", "note", f"Too few cells have a value in {source.batch!r} to check.")]

    cells = table[tested]
    controls = table[0]
    n = cells.sum(1, keepdims=True)
    n0 = controls.sum()
    gap = cells / n - controls / n0
    pooled = (cells + controls) / (n + n0)
    variance = pooled * (1 / n + 1 / n0)
    statistic = (gap**2 / np.where(pooled > 0, variance, np.inf)).sum(1)
    p_values = chdtrc(np.maximum((pooled > 0).sum(1) - 1, 1), statistic)
    by_chance = np.sqrt(2 / np.pi * variance * (1 - pooled)).sum(1) / 2
    excess = np.abs(gap).sum(1) / 2 - by_chance
    confounded = np.flatnonzero((excess > BATCH_EXCESS) & (p_values < BATCH_ALPHA / len(tested)))
    if not len(confounded):
        return [Check("batch", "ok", f"No perturbation is confounded with {source.batch!r}.")]
    touched = kept.get_names(tested[confounded[np.argsort(-excess[confounded])]])
    fault = (
        f"Perturbed cells lie in other batches ({source.batch!r}) than the controls do, so a "
        "difference between batches could be mistaken for the effect of a perturbation."
    )
    return [kept.report("batch", fault, touched, advise_adjust("batch"))]


def check_depth(kept: KeptCells) -> list[Check]:
    """Return findings if values were not scaled for depth, or perturbations differ much in depth.

    Without a finding, the one check says that all is well, or that the depth is unknown.
    """
    source = kept.source
    sample = kept.sample
    checks = []
    if sample.totals is None and _are_logs_of_unscaled_counts(sample.values):
        message = (
            "The values are logs of whole counts that were never scaled for depth, which is a "
            "cell's total count. That total differs between cells, and moves all genes together. "
            "Give the raw counts instead, and robid will scale them."
        )
        checks.append(Check("depth", "warning", message))
    totals = find_depth(source.obs) if sample.totals is None else sample.totals
    if totals is None:
        message = "The file has no total counts, so the perturbations' depth is not checked."
        return checks or [Check("depth", "note", message)]
    if odd := _find_odd_depths(source, totals):
        fault = (
            "The depth of perturbed cells, which is their total count, differs much from the "
            "controls'."
        )
        checks.append(kept.report("depth", fault, odd, advise_adjust("depth")))
    return checks or [Check("depth", "ok", "All perturbations have about the controls' depth.")]


def _are_logs_of_unscaled_counts(values: Array) -> bool:
    """Return whether the values are logs of whole counts whose depth differs between cells.

    Whole counts alone prove nothing: SCTransform and downsampling correct them for depth. Depth is
    what the totals of two halves of the genes have in common, since their noise is independent.
    """
    base = _find_base_of_whole_counts(values)
    if base is None or min(values.shape) < 2:
        return False
    counts = base ** values.astype(float) - 1
    halves = [np.log1p(counts[:, start::2].sum(axis=1)) for start in (0, 1)]
    return bool(np.cov(halves)[0, 1] > DEPTH_SPREAD**2)


def _find_base_of_whole_counts(values: Array) -> float | None:
    """Return the base in which undoing log1p gives whole numbers, up to a table's rounding."""
    small = np.unique(values[(values > 0) & (values < 7)]).astype(float)
    for base in LOG_BASES:
        counts = base ** small[small < np.log(1000) / np.log(base)]
        tolerance = np.minimum(1e-3 * counts, 0.2)
        if len(counts) >= 3 and (np.abs(counts - np.rint(counts)) < tolerance).all():
            return None if (small == np.rint(small)).all() else base
    return None


def _find_odd_depths(source: Source, totals: Array) -> dict[int, str]:
    """Return, by code, a text for each perturbation whose depth is far from the controls'.

    Depths are compared by their geometric means, and the farthest comes first.
    """
    codes = source.labels.codes[: len(totals)]
    usable = (codes >= 0) & (totals > 0)
    codes = codes[usable]
    depth = np.log(totals[usable])
    sizes = np.bincount(codes, minlength=len(source.labels.names))
    if sizes[0] < 2:
        return {}
    gap = np.bincount(codes, depth, len(sizes)) / np.maximum(sizes, 1) - depth[codes == 0].mean()
    error = depth[codes == 0].std() * np.sqrt(1 / np.maximum(sizes, 1) + 1 / sizes[0])
    odd = np.flatnonzero(
        (sizes >= 10) & (np.abs(gap) > np.maximum(np.log(DEPTH_RATIO), MIN_DEPTH_Z * error))
    )
    worst_first = odd[np.argsort(-np.abs(gap[odd]))].tolist()
    return {
        code: f"{source.labels.names[code]} ({np.exp(gap[code]):.2g} times)" for code in worst_first
    }
