"""Training moments that are computed from the cells when they are asked for."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from .linalg import Array, slices
from .moments import Moments

# How many numbers a temporary copy of some rows may hold.
BLOCK = 2**22


class GroupedCells(Moments):
    """The `Moments` of one training set, stored as its cells to save memory.

    `cells` (rows, d + 1) are centred on the reference mean and sorted by environment, the
    reference first. `n` (environments) counts the rows of each, and none is empty.

    A second moment for each environment takes environments × (d + 1)² numbers. Only `second`,
    `covariance`, `error` and indexing form them.
    """

    def __init__(self, cells: Array, n: Array) -> None:
        self.cells = cells
        self.sizes = n.astype(np.intp)
        self.starts = np.cumsum(self.sizes) - self.sizes
        object.__setattr__(self, "n", n.astype(float))
        object.__setattr__(self, "mean", np.add.reduceat(cells, self.starts) / n[:, None])

    def __repr__(self) -> str:
        return f"GroupedCells({len(self.cells)} cells in {len(self.n)} environments)"

    @cached_property
    def second(self) -> Array:
        """Each environment's second moment (environments, d + 1, d + 1), formed on first use."""
        groups = np.split(self.cells, self.starts[1:])
        return np.stack([group.T @ group / len(group) for group in groups])

    @property
    def reference_cells(self) -> Array:
        """The rows of the reference environment."""
        return self.cells[: self.sizes[0]]

    @cached_property
    def reference(self) -> Moments:
        cells = self.reference_cells
        return Moments(self.n[0], self.mean[0].copy(), cells.T @ cells / len(cells))

    @property
    def finite(self) -> bool:
        return bool(np.isfinite(np.einsum("ij,ij->j", self.cells, self.cells)).all())

    def pooled(self, weights: Array) -> Array:
        """Return Σ w_e G_e, the weighted sum of the environments' second moments."""
        return np.asarray(weights[0] * self.reference.second + self._shifted_sum(weights))

    def excess(self, weights: Array) -> Array:
        """Return Σ w_e (G_e − G_0), which is what the shifts add to the second moment."""
        return np.asarray(self._shifted_sum(weights) - weights[1:].sum() * self.reference.second)

    def iterate_shifted_seconds(self) -> Iterator[Array]:
        """Yield G_e for each environment but the reference, without holding them all at once."""
        for group in np.split(self.cells, self.starts[1:])[1:]:
            yield group.T @ group / len(group)

    def shifted_variances(self, probes: Array) -> Array:
        """Return the variance along each row of `probes`, in each environment but the reference.

        The shapes are as in `Moments.shifted_variances`, without batch axes.
        """
        squares = np.zeros((len(self.n), len(probes)))
        for cells, environment in self._shifted_blocks():
            along = (cells - self.mean[environment]) @ probes.T
            present, starts = np.unique(environment, return_index=True)
            squares[present] += np.add.reduceat(along**2, starts)
        return np.asarray(squares[1:] / self.n[1:, None])

    def without_target(self) -> "GroupedCells":
        """Return the same cells with their predictors X alone."""
        return GroupedCells(self.cells[:, :-1], self.n)

    def _shifted_sum(self, weights: Array) -> Array:
        """Return Σ w_e G_e, the weighted sum of second moments, leaving out the reference."""
        root = np.sqrt(weights / self.n)
        total = np.zeros((self.d + 1, self.d + 1))
        for cells, environment in self._shifted_blocks():
            weighted = cells * root[environment, None]
            total += weighted.T @ weighted
        return total

    def _shifted_blocks(self) -> Iterator[tuple[Array, Array]]:
        """Yield the cells outside the reference, a block at a time, with each one's environment."""
        environment = np.repeat(np.arange(len(self.n)), self.sizes)
        for rows in row_blocks(self.sizes[0], *self.cells.shape):
            yield self.cells[rows], environment[rows]


def row_blocks(start: int, stop: int, width: int) -> list[slice]:
    """Split the rows from `start` to `stop` into slices that hold at most `BLOCK` numbers.

    Each row has `width` numbers, and a slice has at least one row.
    """
    return slices(stop, BLOCK // width, start)
