"""Read a file's values on the training scale."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from tqdm.auto import tqdm

from ..errors import InputError
from ..screens.normalise import log_normalised
from ..screens.read.matrix import Array, Block, dense, take
from .reading import OpenedCells


class Part(NamedTuple):
    """Ascending `rows` and any `columns` of a matrix. The response has a total of its own."""

    rows: Array
    columns: Array
    is_response: bool = False


@dataclass(frozen=True)
class Scaling:
    """A cell's total is `known_total` plus its counts times `weights`, with any logs undone.

    `weights` has a row for the predictors and one for the response. Without a `target_sum`, values
    are taken as they are.
    """

    opened: OpenedCells
    target_sum: float | None = None
    weights: Array | None = None
    known_total: float = 0.0

    @classmethod
    def from_genes(
        cls, opened: OpenedCells, target_sum: float, counted: Array, excluded: Array
    ) -> "Scaling":
        """For a file that has all genes of its totals."""
        return cls(opened, target_sum, np.array([counted, counted | excluded], np.float32))

    @classmethod
    def from_total(
        cls, opened: OpenedCells, target_sum: float, total: float, excluded: Array
    ) -> "Scaling":
        """For logs that were scaled to a `total`, which the excluded genes are taken out of."""
        return cls(opened, target_sum, np.outer([-1, 0], excluded).astype(np.float32), total)

    def read(self, predictors: Part, *others: Part) -> list[Array]:
        """The values of each part, in one pass. A cell without any count gets NaN."""
        matrix = self.opened.expression.matrix
        parts = (predictors, *others)
        stored = [np.empty((len(part.rows), len(part.columns))) for part in parts]
        cells = matrix.shape[0]
        totals = np.empty((2, cells))
        with tqdm(desc="Reading genes", total=cells, unit="cell", delay=3, mininterval=3) as bar:
            for span, block in matrix.blocks():
                for part, values in zip(parts, stored, strict=True):
                    inside = slice(*np.searchsorted(part.rows, [span.start, span.stop]))
                    values[inside] = take(block, part.rows[inside] - span.start, part.columns)
                totals[:, span] = self._totals(block)
                bar.update(block.shape[0])
        self._require_sound(stored[0], totals[0, predictors.rows], predictors.rows)
        return [
            self._scaled(values, totals[int(part.is_response), part.rows])
            for part, values in zip(parts, stored, strict=True)
        ]

    def read_wide(self, rows: Array, columns: Array, response: Array) -> tuple[Array, Array]:
        """Very many `columns` of a few rows in single precision, and the `response` columns."""
        matrix = self.opened.expression.matrix
        x = np.empty((len(rows), len(columns)), np.float32)
        y = np.empty((len(rows), len(response)))
        done = 0
        for block in matrix.gather(rows, np.arange(matrix.shape[1])):
            inside = slice(done, done + len(block))
            totals = self._totals(block)
            x[inside] = self._scaled(block.take(columns, axis=1), totals[0])
            y[inside] = self._scaled(block.take(response, axis=1), totals[1])
            done += len(block)
        return x, y

    def _totals(self, block: Block) -> Array:
        if self.weights is None:
            return np.zeros((2, block.shape[0]))
        counts = block if self.opened.are_counts else np.expm1(block)
        sums = np.array([counts @ weights for weights in self.weights])
        if not np.isfinite(sums).all():  # a gene outside a total may lack values
            sums = np.array([dense(counts)[:, w != 0] @ w[w != 0] for w in self.weights])
        return np.asarray(sums + self.known_total)

    def _scaled(self, values: Array, totals: Array) -> Array:
        if self.target_sum is None or not values.size:
            return values
        counts = values if self.opened.are_counts else np.expm1(values)
        return log_normalised(counts, totals, self.target_sum)

    def _require_sound(self, values: Array, totals: Array, rows: Array) -> None:
        bad = ~np.isfinite(values.sum(axis=1) + totals)
        bad |= self.opened.are_counts & (values < 0).any(axis=1)
        if bad.any():
            raise InputError(
                f"Cell {rows[np.argmax(bad)] + 1:,} has a NaN, an infinite value or a negative "
                "count. Correct or remove such cells."
            )
        if self.known_total and (totals < -0.01 * self.known_total).any():
            raise InputError(
                "Its logs are not on the training scale: undone, they exceed the total of "
                f"{self.known_total:,.0f}. Give the raw counts of all genes."
            )
