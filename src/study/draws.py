"""The training draws of one task."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..settings.study import Design
from ..shifts.linalg import Array
from ..shifts.moments import Moments
from ..shifts.training import Training
from .cells import Cells
from .seeds import rng_for
from .training_sets import training_sets
from .variants import Variant


@dataclass(frozen=True)
class Draws:
    """D draws that each train on the controls and on some cells of K perturbations.

    `trained_on` (D, K) holds their labels, and `rows[draw][k]` the cells within each label.
    """

    trained_on: Array
    repeat: Array
    rows: Sequence[Sequence[Array]]
    training: Training

    def __len__(self) -> int:
        return len(self.repeat)

    def held_out(self, label: int, size: int) -> Array:
        """The mask (D, size) of a label's cells that each draw did not train on."""
        mask = np.ones((len(self), size), dtype=bool)
        for draw, slot in np.argwhere(self.trained_on == label).tolist():
            mask[draw, self.rows[draw][slot]] = False
        return mask


def draw(cells: Cells, genes: Sequence[str], variant: Variant) -> Draws | None:
    """The draws for the predictors and the target in `genes`, or None if there can be none."""
    design, known, target = variant.design, cells.perturbations, genes[-1]
    if not (plan := training_sets(cells, genes, variant)):
        return None
    repeat, trained_on = (np.array(column) for column in zip(*plan, strict=True))
    every = cells.moments(genes)
    if design.training_cells == "all":
        whole = [[np.arange(known.sizes[e]) for e in labels] for labels in trained_on]
        return Draws(
            trained_on, repeat, whole, on_all_cells(cells, genes, every, trained_on, design)
        )

    count, seed = int(design.training_cells), design.seed
    rows = np.array(
        [
            [_pick(known.sizes[e], count, seed, target, known.labels[e], repeat) for e in labels]
            for repeat, labels in plan
        ]
    )
    values = np.empty((*rows.shape, len(genes)))
    for label in np.unique(trained_on):
        values[trained_on == label] = cells.of(genes, label)[rows[trained_on == label]]
    reference = every[np.zeros((len(plan), 1), dtype=int)]
    moments = Moments.concatenate([reference, Moments.of(values)], axis=1)
    return Draws(trained_on, repeat, list(rows), _training(moments, cells, genes, design))


@lru_cache(1 << 13)  # the side studies draw the same cells again and again
def _pick(cells: int, count: int, *names: str | int) -> Array:
    return rng_for(*names).permutation(cells)[:count].copy()


def on_all_cells(
    cells: Cells, genes: Sequence[str], every: Moments, trained_on: Array, design: Design
) -> Training:
    """For each set of labels (D, K), the training on the controls and all cells of those labels."""
    sets, which = np.unique(trained_on, axis=0, return_inverse=True)
    moments = every[np.insert(sets, 0, 0, axis=1)]
    # Resampling for `second_moment` needs the same sizes throughout a batch.
    batches = [moments] if design.span == "mean" else [moments[i, None] for i in range(len(sets))]
    return Training.concatenate([_training(b, cells, genes, design) for b in batches])[
        which.ravel()
    ]


def _training(moments: Moments, cells: Cells, genes: Sequence[str], design: Design) -> Training:
    return Training.of(
        moments,
        weights=design.weights,
        span=design.span,
        alpha=design.span_alpha,
        reference_x=cells.of(genes[:-1], 0) if design.span == "second_moment" else None,
        rng=rng_for(design.seed, genes[-1], "resampling"),
    )
