"""Choose the predictors among all genes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..shifts.linalg import Array, slices
from ..shifts.moments import centre_of
from ..study.lasso import column_order

MOST_CANDIDATES = 500  # that the Lasso sees
GENES_AT_A_TIME = 256


@dataclass(frozen=True)
class Candidates:
    """The values x of every gene that may be a predictor, the response y, and the labels' codes."""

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
        """The columns that the study's Lasso puts first, on the cells of the mask `labels`."""
        rows = np.flatnonzero(labels[self.codes])
        y = self.y[rows] - centre_of(self.y[rows])
        parts = slices(self.x.shape[1], GENES_AT_A_TIME)
        strength = np.concatenate([_correlate(self.x[rows, part], y) for part in parts])
        strongest = np.argsort(-strength[self.usable], kind="stable")[:MOST_CANDIDATES]
        columns = np.sort(self.usable[strongest])
        x = self.x.take(columns, axis=1)[rows].astype(float)
        x -= x.mean(axis=0)
        return np.asarray(columns[column_order(x)(y, np.ones(len(columns), bool))[:count]])


def _correlate(x: Array, y: Array) -> Array:
    """Each column's absolute correlation with the centred y, up to a common factor."""
    x = x - x.mean(axis=0)
    spread = np.sqrt(np.einsum("ij,ij->j", x, x))
    return np.asarray(abs(y.astype(x.dtype) @ x) / np.where(spread > 0, spread, np.inf))
