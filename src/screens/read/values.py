"""Tell what kind of values a matrix holds: raw counts, their normalised logs, or something else."""

import numpy as np

from .. import LARGEST_LOG
from .matrix import Array, Matrix

COUNTS, NORMALISED = "counts", "normalised"
SIGNED, SCALED, UNCLEAR = "signed", "scaled", "unclear"
VALUE_KINDS = {
    COUNTS: "counts",
    NORMALISED: "log-normalised",
    SIGNED: "centred or z-scored",
    SCALED: "scaled gene by gene",
    UNCLEAR: "neither counts nor logs",
}
MAX_SAMPLED_GENES = 200
LOG_BASES = (np.e, 2, 10)
# Up to this multiple of a cell's smallest value, scaled counts stay whole multiples of it even if
# they were rounded.
MAX_EXACT_MULTIPLE = 10


def detect_kind(matrix: Matrix, sample: Array) -> str:
    """Return the kind of values that a matrix seems to hold, as a key of `VALUE_KINDS`.

    That is COUNTS, NORMALISED, SIGNED, SCALED or UNCLEAR. It is judged from `sample`, which
    `matrix.sample()` returned, and from whether the matrix has unit variance.
    """
    finite = sample[np.isfinite(sample)]  # the pass over all cells reports the others
    whole = finite == np.rint(finite)
    if whole.all():
        return COUNTS
    if finite.min() < 0:
        return SIGNED
    logged = finite.max() <= LARGEST_LOG and whole[finite != 0].mean() < 0.9
    if (logged and _is_clipped(finite)) or _has_unit_variance(matrix):
        return SCALED
    return NORMALISED if logged else UNCLEAR


def pick_columns(width: int) -> Array:
    """Return up to `MAX_SAMPLED_GENES` evenly spaced column numbers below `width`."""
    return np.unique(np.linspace(0, width - 1, min(width, MAX_SAMPLED_GENES)).astype(int))


def _is_clipped(values: Array) -> bool:
    """Return whether values pile up at a whole maximum, as after scaling with a `max_value`."""
    top = values.max()
    below = ((values > 0.9 * top) & (values < top)).sum()
    return bool(top == round(top) and (values == top).sum() > max(below, 10))


def _has_unit_variance(matrix: Matrix) -> bool:
    """Return whether most genes have variance 1, within the error of a sample of cells.

    A mean square of 1 counts too, since that is how R scales without centring.
    """
    values = matrix.sample_cells(pick_columns(matrix.shape[1]))
    values = values[:, np.isfinite(values).all(axis=0) & ((values != 0).mean(axis=0) > 0.05)]
    if values.shape[1] < 3 or len(values) < 30:
        return False
    for squares in ((values - values.mean(axis=0)) ** 2, values**2):
        error = squares.std(axis=0) / np.sqrt(len(squares))
        if (abs(squares.mean(axis=0) - 1) < np.minimum(3 * error + 0.02, 0.3)).mean() >= 0.8:
            return True
    return False


def are_scaled_counts(values: Array) -> bool:
    """Return whether these cells × genes look like counts that were scaled cell by cell.

    They do if all cells have the same total, or if a cell's values tend to be whole multiples of
    its smallest.
    """
    values = values[values.any(axis=1)]
    if len(values) < 2:
        return False
    totals = values.sum(axis=1)
    if totals.std() < 0.002 * totals.mean():
        return True
    multiples = values / np.where(values > 0, values, np.inf).min(axis=1, keepdims=True)
    small = multiples[(multiples > 1.1) & (multiples < MAX_EXACT_MULTIPLE)]
    return len(small) >= len(values) and bool(np.mean(abs(small - np.rint(small)) < 0.02) > 0.6)


def are_logs_of_scaled_counts(matrix: Matrix) -> bool:
    """Return whether undoing log1p, to one of the usual bases, gives counts scaled cell by cell."""
    logs = np.nan_to_num(matrix.sample_cells(pick_columns(matrix.shape[1])))
    return any(are_scaled_counts(base**logs - 1) for base in LOG_BASES)
