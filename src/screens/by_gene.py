"""A matrix that is stored gene by gene, so that a panel can be read from it without a copy."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import h5py
import numpy as np

from .read.matrix import BAND_VALUES, Array

MIN_ROWS_PER_CHUNK = 2048  # in a chunk. A matrix too wide for that is stored cell by cell.


def chunks_by_gene(cells: int, genes: int) -> tuple[int, int] | None:
    """The shape of a chunk, or None if the matrix is to be stored cell by cell.

    Each chunk holds one gene, and a band of chunks across all genes fits in memory.
    """
    if cells == 0 or genes == 0:
        return None
    rows = BAND_VALUES // genes
    if rows < min(MIN_ROWS_PER_CHUNK, cells):
        return None
    bands = math.ceil(cells / rows)
    return math.ceil(cells / bands), 1


def is_by_gene(matrix: Any) -> bool:
    """Whether it is an HDF5 dataset with one gene in each chunk."""
    return isinstance(matrix, h5py.Dataset) and (matrix.chunks or ())[1:] == (1,)


def write_rows(matrix: Any, blocks: Iterable[Array]) -> None:
    """Fill an array, or an HDF5 dataset of either layout, from the top."""
    done = 0
    for band in _regroup_rows(blocks, matrix.chunks[0]) if is_by_gene(matrix) else blocks:
        if is_by_gene(matrix):  # HDF5 would transpose it value by value
            for gene, values in enumerate(band.T):
                matrix[done : done + len(band), gene] = values
        else:
            matrix[done : done + len(band)] = band
        done += len(band)


def _regroup_rows(blocks: Iterable[Array], rows: int) -> Iterator[Array]:
    """The same rows, so many at a time, and in memory gene by gene."""
    pending: list[Array] = []
    for block in blocks:
        pending.append(np.asfortranarray(block))
        while sum(map(len, pending)) >= rows:
            joined = np.concatenate(pending)
            yield joined[:rows]
            pending = [joined[rows:]]
    if sum(map(len, pending)):
        yield np.concatenate(pending)
