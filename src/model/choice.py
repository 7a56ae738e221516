"""Choose the predictors among all genes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..shifts.linalg import Array, slices
from ..shifts.moments import centre_of
from ..study.lasso import make_column_sorter

# The Lasso chooses among at most so many genes.
MAX_LASSO_CANDIDATES = 500
GENES_AT_A_TIME = 256


@dataclass(frozen=True)
class Candidates:
    """The genes among which the predictors are chosen, in a sample of the training cells.

    `x` has a row for each cell and a column for each gene. `y` has each cell's response, and
    `codes` the number of its label, which is 0 for a control.
    """

    x: Array
    y: Array
    codes: Array

    @cached_property
    def usable(self) -> Array:
        """The columns that vary in the controls."""
        controls = self.codes == 0
        parts = slices(self.x.shape[1], GENES_AT_A_TIME)
        return np.flatnonzero(np.concatenate([np.ptp(self.x[controls, p], axis=0) for p in parts]))

    def choose(self, count: int, labels: Array) -> Array:
        """Return the `count` columns of `x` that the study's Lasso selects first.

        Only the cells whose label is true in the mask `labels` are used. For speed, the Lasso sees
        only the `MAX_LASSO_CANDIDATES` genes that correlate most with the response.
        """
        rows = np.flatnonzero(labels[self.codes])
        y = self.y[rows] - centre_of(self.y[rows])
        columns = self.usable
        if len(columns) > MAX_LASSO_CANDIDATES:
            parts = slices(self.x.shape[1], GENES_AT_A_TIME)
            strength = np.concatenate([_correlate(self.x[rows, part], y) for part in parts])
            strongest = np.argsort(-strength[columns], kind="stable")[:MAX_LASSO_CANDIDATES]
            columns = np.sort(columns[strongest])
        x = self.x.take(columns, axis=1)[rows]
        x = x - x.mean(axis=0, dtype=float)
        return np.asarray(columns[make_column_sorter(x)(y, np.ones(len(columns), bool))[:count]])


def _correlate(x: Array, y: Array) -> Array:
    """Return each column's absolute correlation with the centred y, up to a common factor.

    It centres x in place.
    """
    x -= x.mean(axis=0)
    spread = np.sqrt(np.einsum("ij,ij->j", x, x))
    return np.asarray(abs(y.astype(x.dtype) @ x) / np.where(spread > 0, spread, np.inf))
