"""Whether new values are on the training scale. It needs no labels.

A shift of the predictors is what a model is for, so the other genes are the judges.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr

from ..errors import ModelWarning, listing
from ..screens.read.genes import Gene, Genes
from ..screens.read.matrix import Array
from .recipe import LabelledCells

MOST_JUDGES = 100
FEWEST_JUDGES = 20
USUAL_GAP = 0.6  # standard deviations, to which n cells add 2 / √n
KNOCKED_DOWN = 0.1  # of its counts, that a knock-down is taken to leave a gene
SLACK = 0.5  # of the non-zero cells that it leaves, for a deeper knock-down or fewer reads
UNLIKELY = 1e-4


class Level(NamedTuple):
    """A gene's mean and standard deviation in training."""

    gene: Gene
    mean: float
    spread: float


@dataclass(frozen=True)
class ScaleCheck:
    """The `levels` of the most expressed genes beside the predictors, and each predictor's chance
    to be zero in a cell in which it is knocked down. `response_zeros` has the share of zeros in
    each of the response's genes. A model of format 1 has none of these."""

    levels: Sequence[Level] = ()
    zero_chances: Sequence[float] = ()
    response_zeros: Sequence[float] = ()

    @classmethod
    def of(
        cls,
        genes: Sequence[Gene],
        x: Array,
        predictors: Sequence[Gene],
        cells: LabelledCells,
        response_zeros: Array,
    ) -> "ScaleCheck":
        """From the values x of all `genes` in some training cells, and in all of them those of the
        predictors."""
        order = np.argsort(-x.mean(axis=0, dtype=float), kind="stable")
        columns = [c for c in order[: MOST_JUDGES + len(predictors)] if genes[c] not in predictors]
        levels = [
            Level(genes[c], float(x[:, c].mean(dtype=float)), float(x[:, c].std(dtype=float)))
            for c in columns[:MOST_JUDGES]
            if np.ptp(x[:, c]) > 0
        ]
        is_zero = cells.values[:, :-1].T == 0
        zeros = np.array([np.bincount(cells.codes, row, len(cells.labels)) for row in is_zero])
        # A Poisson count is zero with the chance exp(−mean), so a share of the mean is a power.
        knocked_down = ((zeros[:, 0] + 1) / (cells.sizes[0] + 1)) ** KNOCKED_DOWN
        most_seen = (zeros / (cells.sizes + 1)).max(axis=1)
        zero_chances = np.maximum(knocked_down, most_seen)
        return cls(tuple(levels), tuple(zero_chances.tolist()), tuple(response_zeros.tolist()))

    def judges(self, genes: Genes) -> dict[int, Level]:
        """The levels that a file's genes can be compared with, by their columns."""
        found = ((level.gene.columns(genes), level) for level in self.levels)
        return {columns[0]: level for columns, level in found if len(columns) == 1}

    def empty_predictors(self, names: Sequence[str], x: Array) -> list[str]:
        """The doubt about predictors that have too many zeros in x, if there is one."""
        is_zero = x[~np.isnan(x).any(axis=1)].T == 0
        if not self.zero_chances:
            return []
        chances = np.array(list(map(_chance_of_zeros, is_zero, self.zero_chances)))
        remedy = (
            "It may have been filled in for a gene that was not measured, as in an outer join of "
            "batches, or be the empty one of two columns with that name. Give its counts, or fit "
            "a model without it."
        )
        filled = []
        for name, zeros in compress(zip(names, is_zero, strict=True), chances < UNLIKELY):
            some = "all" if zeros.all() else f"{zeros.sum():,} of"
            filled.append(f"{name} is zero in {some} {len(zeros):,} cells")
        if filled:
            return [f"{listing(filled)}, which even a knock-down would hardly leave. {remedy}"]
        if empty := list(compress(names, is_zero.all(axis=1) & (chances < UNLIKELY**KNOCKED_DOWN))):
            message = f"{listing(empty)} is zero in every cell, as only a knock-down explains."
            warnings.warn(f"{message} {remedy}", ModelWarning, stacklevel=4)
        return []

    def empty_signature(self, genes: Sequence[Gene], zeros: Array, n_cells: int) -> list[str]:
        """Return the symbols of the genes that are zero in all cells, unless they were rare anyway.

        `zeros` has each gene's share of zeros in those cells.
        """
        chances = np.power(self.response_zeros or 0, KNOCKED_DOWN * n_cells)
        return [gene.symbol for gene in compress(genes, (zeros == 1) & (chances < UNLIKELY))]


def _chance_of_zeros(is_zero: Array, chance: float) -> float:
    """How likely so many zeros are, in all or in a row, if each cell has that `chance` of one.

    A batch that lacked the gene stands out as a run, even where it is a small part of the file.
    """
    cells = len(is_zero)
    others = np.flatnonzero(~is_zero)
    run = np.diff(others, prepend=-1, append=cells).max() - 1
    in_a_row = (cells - run + 1) * chance**run
    in_all = bdtr(len(others), cells, SLACK * (1 - chance))
    return float(min(in_a_row, in_all))


def off_scale(levels: Sequence[Level], values: Array) -> list[str]:
    """The doubt about the scale, if there is one. `values` has a column for each level."""
    values = values[np.isfinite(values).all(axis=1)]
    if len(levels) < FEWEST_JUDGES or not len(values):
        return []
    means = np.array([level.mean for level in levels])
    spreads = np.array([level.spread for level in levels])
    gap = np.median(abs(values.mean(axis=0) - means) / spreads)
    limit = USUAL_GAP + 2 / np.sqrt(len(values))
    if gap <= limit:
        return []
    return [
        f"Its values are not on the training scale: {len(levels)} of the most expressed genes lie "
        f"a median of {gap:.2f} standard deviations from their training means, and up to "
        f"{limit:.2f} is usual. Likely causes are genes that were filled with zeros, logs with "
        "another total or base, values that were normalised twice, and another type of cell. Give "
        "values that were made as the training data were."
    ]
