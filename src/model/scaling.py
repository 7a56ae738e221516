"""Read a file's values on the training scale."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from tqdm.auto import tqdm

from ..errors import InputError, argument
from ..screens.normalise import log_normalise
from ..screens.read.matrix import Array, Block, take_dense, to_dense
from ..shifts.linalg import slices
from .reading import OpenedCells

# Values are scaled in pieces of this size, since scaling makes several copies of them.
VALUES_AT_A_TIME = 1 << 19


class Submatrix(NamedTuple):
    """Ascending `rows` and any `columns` of a matrix, to be read in this `precision`.

    With `as_stored`, its values are not scaled.
    """

    rows: Array
    columns: Array
    precision: type = np.float64
    as_stored: bool = False


@dataclass(frozen=True)
class ScaledValues:
    """What one pass over a matrix gives, on the training scale.

    `parts` has the values of each part that was asked for. `totals` has each row's total for the
    predictors. `response` has each row's mean of the response's genes, or NaN without any, and
    `response_zeros` each of those genes' share of zeros among the rows that have such a mean.
    """

    parts: list[Array]
    totals: Array
    response: Array
    response_zeros: Array


@dataclass(frozen=True)
class Scaling:
    """The plan for bringing one file's values to the training scale.

    Attributes:
    - `target_sum` is the total to which each cell is scaled. With None, values are taken as they
      are.
    - `known_total` plus a cell's counts times `weights`, with any logs undone, is that cell's
      present total. `weights` has one row for the predictors' total and one for the response's.
    - `scales_response` is False if only the predictors are scaled.

    For the check of the scale:
    - `n_genes` is the number of training genes in the totals, if totals are used.
    - `size_factors` turn each cell's total into its number of counts, where that is known.
    - `on_trust` says that nothing in the file confirms its scale.
    """

    opened: OpenedCells
    target_sum: float | None = None
    weights: Array | None = None
    known_total: float = 0.0
    scales_response: bool = True
    n_genes: int | None = None
    size_factors: Array | None = None
    on_trust: bool = False

    @classmethod
    def from_genes(
        cls, opened: OpenedCells, target_sum: float, counted: Array, excluded: Array
    ) -> "Scaling":
        """Return the scaling that adds up each cell's total from the file's own genes.

        The mask `counted` gives the predictors' total. The response's also has the `excluded`
        genes.
        """
        return cls(opened, target_sum, np.array([counted, counted | excluded], np.float32))

    @classmethod
    def from_total(
        cls, opened: OpenedCells, target_sum: float, total: float, excluded: Array
    ) -> "Scaling":
        """Return the scaling for logs that were scaled to a known `total`.

        The genes in the mask `excluded` are subtracted from it to give the predictors' total.
        """
        return cls(opened, target_sum, np.outer([-1, 0], excluded).astype(np.float32), total)

    def read(
        self, rows: Array, parts: Sequence[Submatrix], response: Sequence[int] = ()
    ) -> ScaledValues:
        """Read the `parts`, and the mean of the `response` columns in `rows`, in one pass.

        The first part holds predictors, whose values are checked. A cell without any count gets
        NaN. The response's genes are averaged block by block, since a signature may have thousands.
        """
        cells = self.opened.expression.matrix.shape[0]
        values: list[Array] = [
            np.empty((len(part.rows), len(part.columns)), part.precision) for part in parts
        ]
        totals = np.zeros((2, cells))
        means = np.full(cells, np.nan)
        zeros = np.zeros(len(response))
        blocks = self._copy_from_blocks(parts, values, totals)
        for some, genes in _take_in_pieces(blocks, rows, np.array(response, int)):
            if self.scales_response:
                genes = self._scale(genes, totals[1, some])
            means[some] = genes.mean(axis=1)
            zeros += (genes[~np.isnan(means[some])] == 0).sum(axis=0)
        for part, stored in zip(parts, values, strict=True):
            for some in _split_rows(np.arange(len(stored)), len(part.columns)):
                part_totals = totals[0, part.rows[some]]
                if part is parts[0]:
                    self._require_valid_values(stored[some], part_totals, part.rows[some])
                if not part.as_stored:
                    stored[some] = self._scale(stored[some], part_totals.astype(part.precision))
        known = int(np.count_nonzero(~np.isnan(means)))
        return ScaledValues(values, totals[0, rows], means[rows], zeros / max(known, 1))

    def _copy_from_blocks(
        self, parts: Sequence[Submatrix], values: list[Array], totals: Array
    ) -> Iterator[tuple[slice, Block]]:
        """Yield the matrix's blocks. As each passes, fill in the parts' `values` and the totals."""
        matrix = self.opened.expression.matrix
        cells = matrix.shape[0]
        with tqdm(desc="Reading genes", total=cells, unit="cell", delay=3, mininterval=3) as bar:
            for span, block in matrix.blocks():
                if self.weights is not None:
                    sums = sum_counts(self.opened, block, self.weights)
                    totals[:, span] = self.known_total + sums
                for part, stored in zip(parts, values, strict=True):
                    inside = _find_within(part.rows, span)
                    stored[inside] = take_dense(block, part.rows[inside] - span.start, part.columns)
                yield span, block
                bar.update(block.shape[0])

    def _scale(self, values: Array, totals: Array) -> Array:
        """Return stored values as the logs of counts that are scaled to `target_sum`."""
        if self.target_sum is None:
            return values
        counts = values if self.opened.are_counts else np.expm1(values)
        return log_normalise(counts, totals, self.target_sum)

    def _require_valid_values(self, values: Array, totals: Array, rows: Array) -> None:
        """Raise if a cell has a NaN, an infinity or a negative count, or exceeds its total."""
        bad = ~np.isfinite(values.sum(axis=1) + totals)
        bad |= self.opened.are_counts & (values < 0).any(axis=1)
        if bad.any():
            raise InputError(
                f"Cell {rows[np.argmax(bad)] + 1:,} has a NaN, an infinite value or a negative "
                "count. Correct or remove such cells."
            )
        if self.known_total and (totals < -0.01 * self.known_total).any():
            raise InputError(
                "The values are not on the training scale. With the logarithm undone, they exceed "
                f"the total of {self.known_total:,.0f} for a cell. Give all genes' raw counts, "
                f"and leave out {argument('rescale', False)}."
            )


def sum_counts(opened: OpenedCells, block: Block, weights: Array) -> Array:
    """Return each cell's sum of counts, with any logs undone, under each row of `weights`."""
    counts = block if opened.are_counts else np.expm1(block)
    sums = np.array([counts @ row for row in weights])
    if not np.isfinite(sums).all():  # a gene outside a total may lack values
        sums = np.array([to_dense(counts)[:, row != 0] @ row[row != 0] for row in weights])
    return sums


def _take_in_pieces(
    blocks: Iterable[tuple[slice, Block]], rows: Array, columns: Array
) -> Iterator[tuple[Array, Array]]:
    """Yield some of the `rows` at a time, with their values in `columns`. All blocks are read.

    A piece has about `VALUES_AT_A_TIME`: a larger one costs memory, and many small ones cost time.
    """
    pending: list[Array] = []
    first = last = 0
    for span, block in blocks:
        for some in _split_rows(rows[_find_within(rows, span)], len(columns)):
            pending.append(take_dense(block, some - span.start, columns))
            last += len(some)
            if 2 * (last - first) * len(columns) >= VALUES_AT_A_TIME or last == len(rows):
                yield rows[first:last], np.concatenate(pending, dtype=float)
                pending = []
                first = last


def _find_within(rows: Array, span: slice) -> slice:
    """Return the stretch of the ascending `rows` that lies in a block's `span`."""
    return slice(*np.searchsorted(rows, [span.start, span.stop]))


def _split_rows(rows: Array, width: int) -> list[Array]:
    """Split rows of so many values into pieces that are cheap to copy. Empty rows give none."""
    return [rows[piece] for piece in slices(len(rows), VALUES_AT_A_TIME // width)] if width else []
