"""Collect the few values that the checks need, while a screen's blocks of cells are read.

The sample is taken before any filter: the knock-down filter would make even shuffled labels look
right.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..read.matrix import Array, Block, Matrix, take_dense
from ..read.values import COUNTS
from ..source import Source

# The most that the sample has of each.
PERTURBATIONS, CELLS_OF_EACH, CONTROLS, GENES = 150, 100, 2000, 300
CONTROL_VALUES = 1 << 24  # the most values kept of the controls, over all perturbed genes


@dataclass(frozen=True)
class CheckSample:
    """The log-normalised `values` of some cells (`rows`) and genes (`columns`) of a source.

    For each environment, `target_shift` is how far its cells move its one measured gene, in
    standard deviations of the controls. `totals` has each cell's total count, or is None for
    normalised values. `empty` lists the labelled cells without any value.
    """

    rows: Array
    columns: Array
    values: Array
    target_shift: Array
    totals: Array | None
    empty: Array


class CheckSampler:
    """Collects a `CheckSample` from the blocks of the first `cells` cells."""

    def __init__(self, source: Source, cells: int) -> None:
        self.are_counts = source.values == COUNTS
        self.codes = source.labels.codes[:cells]
        self.environments = source.environments
        self.target_column = np.append(source.labels.target_column, -1)
        self.targeted = np.unique(self.target_column[self.target_column >= 0])
        controls = np.flatnonzero(self.codes == 0)
        self.controls = _thin(controls, CONTROL_VALUES // max(len(self.targeted), 1))

        sizes = np.bincount(self.codes + 1, minlength=len(self.target_column))[1:]
        measured = np.flatnonzero((self.target_column[:-1] >= 0) & (sizes > 0))
        largest = measured[np.argsort(-sizes[measured], kind="stable")[:PERTURBATIONS]]
        perturbed_rows = (
            _thin(np.flatnonzero(self.codes == code), CELLS_OF_EACH) for code in largest
        )
        self.rows = np.sort(np.concatenate([_thin(controls, CONTROLS), *perturbed_rows]))
        others = _thin(np.arange(source.matrix.shape[1]), GENES)
        self.columns = np.union1d(self.target_column[largest], others)

        self.target_values = np.zeros(cells, np.float32)
        self.values = np.zeros((len(self.rows), len(self.columns)), np.float32)
        self.control_values = np.zeros((len(self.controls), len(self.targeted)), np.float32)

    def add(self, span: slice, block: Block) -> None:
        """Copy the sampled values from a block of the matrix, which holds the rows `span`."""
        columns = self.target_column[self.codes[span]]
        aimed = np.flatnonzero(columns >= 0)
        if len(aimed):
            self.target_values[span][aimed] = block[aimed, columns[aimed]]
        for rows, wanted, into in (
            (self.rows, self.columns, self.values),
            (self.controls, self.targeted, self.control_values),
        ):
            part = slice(*np.searchsorted(rows, [span.start, span.stop]))
            if part.stop > part.start:
                into[part] = take_dense(block, rows[part] - span.start, wanted)

    def sample(self, totals: Array) -> CheckSample:
        """Return the sample, log-normalised by the cells' `totals`, without unusable cells.

        Those are the cells without a label, and those without any count.
        """
        usable = (self.codes >= 0) & ((totals > 0) | (not self.are_counts))
        depth = np.median(totals[usable]) if usable.any() else 1

        def logged(values: Array, rows: Array) -> Array:
            """Return the values of the usable cells among `rows`, log-normalised if counts."""
            kept = values[usable[rows]]
            if not self.are_counts:
                return kept
            scale = depth / totals[rows[usable[rows]], None]
            return np.log(kept * scale + 1)

        all_rows = np.arange(len(self.codes))
        codes = self.environments.codes[: len(self.codes)][usable]
        target = self.target_column[self.environments.pooled]
        controls = logged(self.control_values, self.controls)
        sums = np.bincount(codes, logged(self.target_values[:, None], all_rows)[:, 0], len(target))
        sizes = np.bincount(codes, minlength=len(target))
        shift = np.full(len(target), np.nan)
        if len(controls) > 1:
            mean, spread = controls.mean(0, dtype=float), controls.std(0, ddof=1, dtype=float)
            for code in np.flatnonzero((target >= 0) & (sizes > 0)):
                place = np.searchsorted(self.targeted, target[code])
                if spread[place] > 0:
                    shift[code] = (sums[code] / sizes[code] - mean[place]) / spread[place]
        rows = self.rows[usable[self.rows]]
        values = logged(self.values, self.rows)
        depths = totals if self.are_counts else None
        empty = np.flatnonzero((totals == 0) & (self.codes >= 0))
        return CheckSample(rows, self.columns, values, shift, depths, empty)


def read_first_blocks(matrix: Matrix, cells: int) -> Iterator[tuple[slice, Block]]:
    """Yield the rows and the values of each block of the first `cells` cells, and read
    no further.
    """
    for rows, block in matrix.blocks() if cells else ():
        yield slice(rows.start, min(rows.stop, cells)), block[: cells - rows.start]
        if rows.stop >= cells:
            return


def _thin(items: Array, most: int) -> Array:
    """Return at most `most` of the items, evenly spaced."""
    return items if len(items) <= most else items[np.linspace(0, len(items) - 1, most).astype(int)]
