"""Tell raw counts from log-normalised values, and both from scaled ones."""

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
    """One of the `VALUE_KINDS`, from the matrix and its `sample()`."""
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
    return np.unique(np.linspace(0, width - 1, min(width, MAX_SAMPLED_GENES)).astype(int))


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
    small = multiples[(multiples > 1.1) & (multiples < MAX_EXACT_MULTIPLE)]
    return len(small) >= len(values) and bool(np.mean(abs(small - np.rint(small)) < 0.02) > 0.6)


def are_logs_of_scaled_counts(matrix: Matrix) -> bool:
    logs = np.nan_to_num(matrix.patch(spread(matrix.shape[1])))
    return any(are_scaled_counts(base**logs - 1) for base in LOG_BASES)
