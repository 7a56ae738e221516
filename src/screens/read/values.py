"""Tell raw counts from log-normalised values, and both from scaled ones."""

import numpy as np
import pandas as pd

from ...errors import InputError, dataset_key, setting
from .. import LARGEST_LOG, SettingError
from .matrix import Array, Matrix

COUNTS, NORMALISED = "counts", "normalised"
SIGNED, SCALED, UNCLEAR = "signed", "scaled", "unclear"
DESCRIPTIONS = {
    COUNTS: "counts",
    NORMALISED: "log-normalised",
    SIGNED: "centred or z-scored",
    SCALED: "scaled gene by gene",
    UNCLEAR: "neither counts nor logs",
}
PATCH_GENES = 200
LOG_BASES = (np.e, 2, 10)
FEW_COUNTS = 10  # times a cell's smallest value, up to which rounding leaves whole multiples


def look_of(matrix: Matrix, sample: Array) -> str:
    """One of the `DESCRIPTIONS`, from the matrix and its `sample()`."""
    finite = sample[np.isfinite(sample)]  # the full pass reports what is not
    whole = finite == np.rint(finite)
    if whole.all():
        return COUNTS
    if finite.min() < 0:
        return SIGNED
    logged = finite.max() <= LARGEST_LOG and whole[finite != 0].mean() < 0.9
    if (logged and _is_clipped(finite)) or _has_unit_variance(matrix):
        return SCALED
    return NORMALISED if logged else UNCLEAR


def spread(width: int) -> Array:
    """Evenly spaced positions, few enough for a patch."""
    return np.unique(np.linspace(0, width - 1, min(width, PATCH_GENES)).astype(int))


def _is_clipped(values: Array) -> bool:
    """Whether values pile up at a round maximum, as scaling with a `max_value` leaves them."""
    top = values.max()
    below = ((values > 0.9 * top) & (values < top)).sum()
    return bool(top == round(top) and (values == top).sum() > max(below, 10))


def _has_unit_variance(matrix: Matrix) -> bool:
    """Whether nearly every gene has variance 1, or as R scales without centring, mean square 1."""
    values = matrix.patch(spread(matrix.shape[1]))
    values = values[:, np.isfinite(values).all(axis=0) & ((values != 0).mean(axis=0) > 0.05)]
    if values.shape[1] < 3 or len(values) < 30:
        return False
    for squares in ((values - values.mean(axis=0)) ** 2, values**2):
        error = squares.std(axis=0) / np.sqrt(len(squares))
        if (abs(squares.mean(axis=0) - 1) < np.minimum(3 * error + 0.02, 0.3)).mean() >= 0.8:
            return True
    return False


def are_scaled_counts(values: Array) -> bool:
    """Return whether all cells have one total, or values that are multiples of their smallest."""
    values = values[values.any(axis=1)]
    if len(values) < 2:
        return False
    totals = values.sum(axis=1)
    if totals.std() < 0.002 * totals.mean():
        return True
    multiples = values / np.where(values > 0, values, np.inf).min(axis=1, keepdims=True)
    small = multiples[(multiples > 1.1) & (multiples < FEW_COUNTS)]
    return len(small) >= len(values) and bool(np.mean(abs(small - np.rint(small)) < 0.02) > 0.6)


def measure_log_error(counts: Array, logs: Array) -> float:
    """Return the mean distance of `logs` from log1p of the counts, in the base that fits best.

    Each cell's counts may have been scaled by any factor. Zeros in both do not count.
    """
    filled = (counts != 0) | (logs != 0)
    if not filled.any() or counts.min() < 0 or logs.min() < 0:
        return np.inf
    totals = counts.sum(axis=1, keepdims=True)
    shares = counts / np.where(totals > 0, totals, 1)
    errors = []
    for base in LOG_BASES:
        scaled = shares * (base**logs - 1).sum(axis=1, keepdims=True)
        errors.append(abs(np.log1p(scaled) / np.log(base) - logs)[filled].mean())
    return float(min(errors))


def measure_disorder(first: Array, second: Array) -> float:
    """Return 0 if each gene orders the cells alike in both patches, and about 1 if at random.

    This is one less the mean rank correlation, so scaling and centring the genes do not change it.
    """
    a, b = (_standardised(pd.DataFrame(patch).rank().to_numpy()) for patch in (first, second))
    varies = b.any(axis=0)
    return float(1 - abs((a * b)[:, varies].mean())) if varies.any() else 1.0


def agreement(first: Array, second: Array, shared: int) -> float:
    """The median correlation, over cells, of the first `shared` genes of two patches.

    Both are on a log scale. Either may have been scaled for depth, so each cell's mean is also
    taken out, and the better result counts. It is NaN if there is too little to compare. Its sign
    is dropped, since Mixscape's signature is the controls less the cell.
    """
    medians = []
    for without_depth in (False, True):
        a, b = (_standardised(patch, without_depth)[:, :shared] for patch in (first, second))
        correlations = (a * b).mean(axis=0)[a.any(axis=0) & b.any(axis=0)]
        if len(correlations) < 3 or len(a) < 30:
            return float("nan")
        medians.append(abs(float(np.median(correlations))))
    return max(medians)


def _standardised(patch: Array, without_depth: bool = False) -> Array:
    """Unit columns, after regressing out the cells' means if `without_depth`."""
    values = patch - patch.mean(axis=0)
    depth = values.mean(axis=1)
    if without_depth and depth.any():
        values = values - np.outer(depth, depth @ values / (depth @ depth))
    deviation = values.std(axis=0)
    return np.asarray(values / np.where(deviation > 1e-9, deviation, np.inf))


def refuse_unless_declared(
    look: str, declared: str | None, logged: bool, inventory: str, unlogged: list[str]
) -> None:
    """Raise unless the config may overrule the values' look. `inventory` lists the matrices.

    `unlogged` names those that are neither counts nor logs, and may be counts scaled for depth.
    """
    if (look == SIGNED and declared != NORMALISED) or (look == SCALED and declared is None):
        problem = (
            f"Its values are {DESCRIPTIONS[look]}, and so neither counts nor logs. {inventory}"
        )
        remedy = "Save the screen with its raw counts, or with their logs before scaling."
        if unlogged:
            raise SettingError(
                f"{problem} If {unlogged[0]} holds counts that were scaled for depth, set "
                f"{dataset_key('matrix', unlogged[0])} and {setting('values', COUNTS)}. "
                f"Or else: {remedy}"
            )
        raise InputError(f"{problem} {remedy}")
    if declared is None:
        raise SettingError(
            "Its values are neither whole counts nor on a log scale: some are fractions, yet "
            f"nearly all are whole or some exceed {LARGEST_LOG}. {inventory} "
            f"Remove any row of totals or means. Otherwise, set {dataset_key('values', COUNTS)} "
            f"to scale and log them, or {setting('values', NORMALISED)} to take them as they are."
        )
    if declared == COUNTS and logged and look != UNCLEAR:  # else the record is out of date
        raise InputError(
            f"The file records that X is already log-normalised, and {setting('values', COUNTS)} "
            f"would normalise it twice. {inventory} "
            "Remove that setting."
        )
