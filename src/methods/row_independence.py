"""Check that a regressor predicts each cell from that cell's own row.

A study passes the cells of all environments to `predict` in one call. A regressor that looks at the
other rows, for example to centre them, would be scored on a mixture that no user ever has.
"""

from collections.abc import Callable

import numpy as np

from ..shifts.linalg import Array

BATCH_ROWS = 512
WATCHED = slice(None, None, 4)  # the rows of a batch that stay, while those between them change
SAME_WITHIN = 1e-4  # the relative difference up to which two predictions are the same
# How often both batches are predicted again after a difference. A regressor that is merely random
# then fails the check with a chance of 1 in C(32, 16).
REPEATS = 16
REASON = (
    "its prediction for a cell depends on the other rows that `predict` is given. Those are the "
    "cells of all environments at once, so its errors would be wrong. Make `predict` treat each "
    "row on its own, and learn any centring or scaling in `fit`"
)


def require_independent_rows(
    predict: Callable[[Array], Array], x: Array, column: int, spread: float
) -> None:
    """Raise a `ValueError` if the predictions for some rows change when only the others do.

    One batch is a sample of the cells `x`. In a second, most rows are replaced by cells that are
    low in one `column`, as under a knock-down. The watched rows keep their places and the batch its
    size, so neither rounding nor seeded noise changes them. `spread` is the response's standard
    deviation, against which a difference is judged.
    """
    sample = x[np.linspace(0, len(x) - 1, BATCH_ROWS).astype(int)]
    lowest = np.flatnonzero(x[:, column] <= np.quantile(x[:, column], 0.1))
    shifted = x[np.resize(lowest, BATCH_ROWS)]
    shifted[WATCHED] = sample[WATCHED]

    def predict_both() -> Array:
        return np.array([predict(batch)[WATCHED] for batch in (sample, shifted)])

    before, after = predict_both()
    if np.allclose(before, after, rtol=SAME_WITHIN, atol=SAME_WITHIN * spread):
        return
    # A random regressor differs from call to call, but not again and again in the same direction.
    direction = after - before
    highest_before, lowest_after = -np.inf, np.inf
    for _ in range(REPEATS):
        before, after = predict_both() @ direction
        highest_before, lowest_after = max(highest_before, before), min(lowest_after, after)
        if lowest_after <= highest_before:
            return
    raise ValueError(REASON)
