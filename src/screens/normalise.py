"""Normalise counts in robid's one way: scale each cell to a common total, and take log1p."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..files.paths import ensure_a_cache
from ..shifts.linalg import Array
from . import LARGEST_LOG
from .read.matrix import Block

SAME_TOTAL = 0.01  # the relative spread up to which cells were scaled to one total
LARGE_SHARE = 0.02  # of the controls' counts, above which a gene shows in the cells' totals
LEAKING_CORRELATION = -0.2
BEYOND_CHANCE = 3  # standard errors of the correlation of two independent genes


def log_normalise(counts: Array, totals: Array, target_sum: float) -> Array:
    """Return log(1 + counts · target_sum / total), for some genes of cells with these `totals`.

    Floats keep their precision. A cell whose total is not positive gets NaN.
    """
    ensure_a_cache()
    import scanpy  # two seconds, which values that are already normalised need not pay

    is_empty = ~(totals > 0)
    # One more column stands for all other genes, so that scanpy sees each cell's true total.
    others = np.where(is_empty, 1, totals) - counts.sum(axis=1, dtype=totals.dtype)
    cells = scanpy.AnnData(np.column_stack([counts, others]))
    scanpy.pp.normalize_total(cells, target_sum=target_sum)
    logs = np.log(cells.X[:, :-1] + 1)  # within rounding of log1p, which NumPy computes more slowly
    logs[is_empty] = np.nan
    return np.asarray(logs)


def common_total(logs: Array) -> float | None:
    """Return the total to which all these cells were scaled before log1p, or None if
    they differ.
    """
    if logs.min() < 0 or logs.max() > LARGEST_LOG:
        return None
    totals = np.expm1(logs).sum(axis=1)[logs.any(axis=1)]
    is_common = len(totals) and totals.std() <= SAME_TOTAL * totals.mean()
    return float(np.median(totals)) if is_common else None


def get_recorded_total(about: Mapping[str, Any]) -> float | None:
    """Return the total that a screen's `uns["robid"]` says its cells were scaled to, or None."""
    total = about.get("target_sum", about.get("common_total"))
    return None if total is None else float(total)


def sum_without_logs(block: Block) -> Array:
    """Return each cell's sum of expm1 over all genes of a dense or sparse block of cells.

    The sums are NaN if any value is negative or too large to be log1p of a count.
    """
    if not (block.min() >= 0 and block.max() <= LARGEST_LOG):
        return np.full(block.shape[0], np.nan)
    return np.asarray(np.expm1(block.astype(float)).sum(axis=1))


def leaks_through_total(counts: Array, rest: Array) -> bool:
    """Return whether a gene shows in the other genes through the total that cells were scaled to.

    Both arguments are for the control cells, with their logs undone: the gene's values, and the
    sum over all other genes of the file. Scaling to a common total makes one fall where the other
    rises, and that stays visible when the total is unknown because some genes were removed.

    Two things look like that, and are ruled out. Small genes all fall where a large one rises,
    though they hardly move the total themselves. And among few controls, independent genes reach
    `LEAKING_CORRELATION` by chance.
    """
    if np.ptp(counts) == 0 or np.ptp(rest) == 0:
        return False
    if counts.sum() <= LARGE_SHARE * (counts + rest).sum():
        return False
    limit = min(LEAKING_CORRELATION, -BEYOND_CHANCE / np.sqrt(len(counts)))
    return bool(np.corrcoef(counts, rest)[0, 1] < limit)
