"""Store a matrix in HDF5 gene by gene, so that a panel's genes can be read without all the rest."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import h5py
import numpy as np

from .read.matrix import BAND_VALUES, Array

MIN_ROWS_PER_CHUNK = 2048  # a matrix too wide for that is stored cell by cell


def choose_chunk_shape(cells: int, genes: int) -> tuple[int, int] | None:
    """Return the HDF5 chunk shape that stores a matrix gene by gene, or None to store it by cell.

    Each chunk holds one gene, and so many cells that a band of chunks across all genes fits in
    memory. None is for a matrix that is empty, or so wide that the chunks would be too short.
    """
    if cells == 0 or genes == 0:
        return None
    rows = BAND_VALUES // genes
    if rows < min(MIN_ROWS_PER_CHUNK, cells):
        return None
    bands = math.ceil(cells / rows)
    return math.ceil(cells / bands), 1


def is_by_gene(matrix: Any) -> bool:
    """Return whether a matrix is an HDF5 dataset with one gene in each chunk."""
    return isinstance(matrix, h5py.Dataset) and (matrix.chunks or ())[1:] == (1,)


def write_rows(matrix: Any, blocks: Iterable[Array]) -> None:
    """Write blocks of rows into an array or an HDF5 dataset, one below the other from the top."""
    done = 0
    for band in _regroup_rows(blocks, matrix.chunks[0]) if is_by_gene(matrix) else blocks:
        if is_by_gene(matrix):  # given the whole band, HDF5 would transpose it value by value
            for gene, values in enumerate(band.T):
                matrix[done : done + len(band), gene] = values
        else:
            matrix[done : done + len(band)] = band
        done += len(band)


def _regroup_rows(blocks: Iterable[Array], rows: int) -> Iterator[Array]:
    """Yield the rows of the blocks again, `rows` at a time and the rest at the end.

    They are in column-major order, so that each gene's values are contiguous.
    """
    pending: list[Array] = []
    for block in blocks:
        pending.append(np.asfortranarray(block))
        while sum(map(len, pending)) >= rows:
            joined = np.concatenate(pending)
            yield joined[:rows]
            pending = [joined[rows:]]
    if sum(map(len, pending)):
        yield np.concatenate(pending)
