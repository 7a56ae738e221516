"""One task under one design: its training draws and, kept apart from them, its test shifts."""

from dataclasses import dataclass

import numpy as np

from ..shifts.linalg import Array
from ..shifts.moments import Moments
from ..shifts.training import Training


@dataclass(frozen=True)
class Draws:
    """D draws that each train on the controls and on n cells of each of K perturbations.

    `trained_on` (D, K) holds label numbers, and `rows` (D, K, n) the cells within each label.
    """

    design: str
    scale: str
    target: str
    predictors: tuple[str, ...]
    trained_on: Array
    repeat: Array
    rows: Array
    training: Training

    @property
    def genes(self) -> tuple[str, ...]:
        return (*self.predictors, self.target)

    def held_out(self, label: int, size: int) -> Array:
        """The mask (D, size) of a label's cells that each draw did not train on."""
        mask = np.ones((len(self.repeat), size), dtype=bool)
        draw, slot = np.nonzero(self.trained_on == label)
        mask[draw[:, None], self.rows[draw, slot]] = False
        return mask


@dataclass(frozen=True)
class Shifts:
    """E test shifts, by label number.

    `moments` has the E whole perturbations, then those that lost cells to a draw; `index` (D, E)
    picks the right one. `perturbed` (E, d) marks the predictors that a shift aims at, and
    `direct` those shifts that aim at nothing else. `own` (d) points to each predictor's own
    shift, whose moments at each of the `strengths` are `curves` (D, d, strengths).
    """

    labels: Array
    perturbed: Array
    direct: Array
    index: Array
    moments: Moments
    own: Array
    strengths: Array
    curves: Moments

    @property
    def seen(self) -> Array:
        return np.asarray(self.index >= len(self.labels))

    @property
    def n_cells(self) -> Array:
        return np.asarray(self.moments.n[self.index])


def weakest_cells(values: Array, held_out: Array, strengths: Array) -> Array:
    """For each draw and strength s, the mask of the share s of held-out cells nearest to zero."""
    order = np.argsort(np.abs(values), kind="stable")
    place = np.empty(held_out.shape, dtype=np.int32)
    place[:, order] = held_out[:, order].cumsum(-1)
    wanted = np.ceil(strengths * held_out.sum(-1, keepdims=True) - 1e-9).astype(np.int32)
    return np.asarray(held_out[:, None] & (place[:, None] <= wanted[..., None]))
