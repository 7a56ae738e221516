"""Check the chosen matrix for faults that only its values show: empty cells, and double logs."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from ...errors import dataset_key
from .. import LARGEST_LOG, Check
from ..read.matrix import Array, Matrix
from ..read.values import COUNTS, are_scaled_counts
from ..source import Source
from .sample import CheckSample, read_first_blocks


def check_values(source: Source, sample: CheckSample) -> Iterator[Check]:
    """Yield warnings if empty cells have values in another matrix, or log1p was applied twice."""
    for name, matrix in source.alternatives.items():
        if filled := _count_filled_cells(matrix, sample.empty):
            fate = "are lost" if source.values == COUNTS else "count as all zeros"
            message = (
                f"{filled:,} cells {fate}: they are empty in {source.matrix_name}, but have values "
                f"in {name}. That can happen when files are concatenated with an outer join. Set "
                f"{dataset_key('matrix', name)}."
            )
            yield Check("matrix", "warning", message)
            break
    if source.values != COUNTS and _is_logged_twice(sample.values.astype(float)):
        message = (
            f"{source.matrix_name} seems to have had log1p applied twice, because undoing it twice "
            "gives normalised counts, and undoing it once does not. Give the raw counts, or undo "
            "one log with `numpy.expm1`."
        )
        yield Check("matrix", "warning", message)


def _count_filled_cells(matrix: Matrix, cells: Array) -> int:
    """Return how many of these cells have a positive value in the matrix."""
    filled = 0
    for rows, block in read_first_blocks(matrix, cells.max(initial=-1) + 1):
        inside = cells[(cells >= rows.start) & (cells < rows.stop)] - rows.start
        filled += int(np.count_nonzero((block[inside] > 0).sum(axis=1)))
    return filled


def _is_logged_twice(values: Array) -> bool:
    """Return whether undoing log1p twice, but not once, gives counts that were scaled for depth."""
    if not values.size or values.min() < 0 or values.max() > np.log2(1 + LARGEST_LOG):
        return False
    bases = (np.e, 2)
    if any(are_scaled_counts(base**values - 1) for base in bases):
        return False
    return any(are_scaled_counts(a ** (b**values - 1) - 1) for a, b in product(bases, repeat=2))
