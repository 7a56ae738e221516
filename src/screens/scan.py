"""Make the one pass over a screen's matrix: check every value, and gather what the filters need."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from tqdm.auto import tqdm

from ..errors import InputError, setting
from .checks.sample import CheckSample, CheckSampler
from .read.matrix import BLOCK_VALUES, Array, Block, Matrix, take_dense, to_dense
from .read.values import COUNTS
from .source import Source


@dataclass(frozen=True)
class Scan:
    """What one pass over a screen's matrix found.

    For each cell, `totals` has the sum of its values, and `knocked_down` whether it passes the
    filter on the knock-down. `controls` is the number of control cells, without those that have no
    counts. For each gene, `control_mean` has its mean in them (of its share of the cell's total,
    for counts), and `control_detected` the number of them in which it is not zero. `sample` is for
    the checks.
    """

    totals: Array
    knocked_down: Array
    controls: int
    control_mean: Array
    control_detected: Array
    sample: CheckSample


def scan_cells(
    source: Source, blocks: Iterable[tuple[slice, Block]], cells: int, percentile: float | None
) -> Scan:
    """Read the `blocks` of the first `cells` cells, and return what the filters and checks need.

    A cell counts as knocked down if its perturbed gene is at most at that `percentile` of the
    controls. So does every cell whose label names no measured gene, and all do if `percentile` is
    None. Raise `InputError` at a value that is not finite, or at a negative count.
    """
    width = source.matrix.shape[1]
    codes = source.labels.codes[:cells]
    # For each label, the first column with the label's name, as in CausalBench. It is −1 for the
    # controls, for unmeasured genes, and in the last entry, which cells without a label select.
    perturbed_column = np.full(len(source.labels.names) + 1, -1)
    if percentile is not None:
        perturbed_column[1:-1] = [source.genes.first(name) for name in source.labels.names[1:]]
    targeted = np.unique(perturbed_column[perturbed_column >= 0])
    value_counts = _ValueCounts()
    sampler = CheckSampler(source, cells)
    precision = np.result_type(source.matrix.dtype, np.float32)
    totals = np.zeros(cells, precision)
    perturbed_values = np.zeros(cells, np.float32)
    summed = np.zeros(width)
    detected = np.zeros(width, np.int64)

    with tqdm(desc="Reading cells", total=cells, unit="cell", delay=3, mininterval=3) as bar:
        for rows, block in blocks:
            totals[rows] = block @ np.ones(width, precision)
            _refuse_bad_values(block, totals[rows], rows.start, source)
            sampler.add(rows, block)
            aimed = np.flatnonzero(perturbed_column[codes[rows]] >= 0)
            if len(aimed):
                perturbed_values[rows][aimed] = block[aimed, perturbed_column[codes[rows][aimed]]]
            control = np.flatnonzero(codes[rows] == 0)
            value_counts.add(take_dense(block, control, targeted))
            scale = np.ones(len(control))
            if source.values == COUNTS:
                scale = 1 / np.where(totals[rows][control] > 0, totals[rows][control], np.inf)
            summed += scale @ block[control]
            detected += (block[control] != 0).sum(axis=0)
            bar.update(rows.stop - rows.start)

    limit = np.full(width + 1, np.inf)
    limit[targeted] = value_counts.compute_percentiles(percentile or 0)
    controls = ((codes == 0) & ((totals > 0) | (source.values != COUNTS))).sum()
    knocked_down = perturbed_values <= limit[perturbed_column][codes]
    mean = summed / max(controls, 1)
    sample = sampler.sample(totals.astype(np.float32))
    return Scan(totals, knocked_down, controls, mean, detected, sample)


def _refuse_bad_values(block: Block, totals: Array, first_row: int, source: Source) -> None:
    """Raise `InputError`, naming the cell and gene, at the first NaN, infinity or negative count.

    `totals` are the sums of its rows, and `first_row` is where it starts in the matrix.
    """
    if np.isfinite(totals).all() and not (source.values == COUNTS and block.min() < 0):
        return
    values = to_dense(block)
    bad = ~np.isfinite(values) | ((values < 0) & (source.values == COUNTS))
    if bad.any():
        row, column = np.argwhere(bad)[0]
        value = values[row, column]
        problem = "the negative count" if np.isfinite(value) else "a NaN or infinite value:"
        others = [
            f"set {setting('matrix', name)}"
            for name, matrix in source.alternatives.items()
            if _has_sound_row(matrix, first_row + row)
        ]
        raise InputError(
            f"Cell {first_row + row + 1:,} has {problem} {value:g} for the gene "
            f"{source.genes.ids[column]}. Correct or remove such cells, or "
            f"{others[0] if others else 'use the raw counts'}."
        )


def _has_sound_row(matrix: Matrix, row: int) -> bool:
    """Return whether a cell's values in a matrix are all finite, and none is negative."""
    values = next(matrix.gather(np.array([row]), np.arange(matrix.shape[1])))
    return bool(np.isfinite(values).all() and values.min() >= 0)


@dataclass
class _ValueCounts:
    """How often each value occurs in each column, from which exact percentiles follow.

    Counts repeat, so this takes far less memory than the values. `keys` are the distinct pairs of a
    column and a value, and `counts` their frequencies. `pending` holds `waiting` keys that are not
    counted yet.
    """

    keys: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    counts: Array = field(default_factory=lambda: np.zeros(0))
    pending: list[Array] = field(default_factory=list)
    waiting: int = 0

    def add(self, values: Array) -> None:
        """Count the values of some more rows.

        A key has the column in its upper 32 bits, and the value as a float32 in its lower ones.
        """
        bits = values.astype(np.float32).view(np.uint32)
        self.pending.append((np.arange(values.shape[1], dtype=np.int64) << 32 | bits).ravel())
        self.waiting += values.size
        if self.waiting > BLOCK_VALUES:
            self._merge()

    def _merge(self) -> None:
        """Move the pending keys into `keys` and `counts`."""
        keys, counts = np.unique(np.concatenate([self.keys[:0], *self.pending]), return_counts=True)
        self.keys, position = np.unique(np.concatenate([self.keys, keys]), return_inverse=True)
        self.counts = np.bincount(position, np.concatenate([self.counts, counts]))
        self.pending = []
        self.waiting = 0

    def compute_percentiles(self, percent: float) -> Array:
        """Return the percentile of each column, as `numpy.percentile` would from its values."""
        self._merge()
        values = self.keys.astype(np.uint32).view(np.float32)
        starts = np.flatnonzero(np.diff(self.keys >> 32, prepend=-1))
        columns = zip(np.split(values, starts)[1:], np.split(self.counts, starts)[1:], strict=True)
        return np.array([np.percentile(np.repeat(v, n.astype(int)), percent) for v, n in columns])
