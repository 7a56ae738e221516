"""The training draws of one task."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..shifts.linalg import Array
from ..shifts.moments import Moments
from ..shifts.training import Training
from .cells import Cells
from .seeds import rng_for
from .variant import Variant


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
        for draw, slot in np.argwhere(self.trained_on == label):
            mask[draw, self.rows[draw][slot]] = False
        return mask


def draw(cells: Cells, genes: Sequence[str], control: Moments, variant: Variant) -> Draws | None:
    """The draws for the predictors and the target in `genes`, or None if there can be none."""
    design, known, target = variant.design, cells.perturbations, genes[-1]
    if not (plan := _plan(cells, genes, variant)):
        return None

    def pick(label: int, repeat: int) -> Array:
        rng = rng_for(design.seed, target, known.labels[label], repeat)
        return rng.permutation(known.sizes[label])[: design.training_cells]

    trained_on = np.array([labels for _, labels in plan])
    rows = np.array([[pick(e, repeat) for e in labels] for repeat, labels in plan])
    values = np.empty((*rows.shape, len(genes)))
    for label in np.unique(trained_on):
        values[trained_on == label] = cells.of(genes, label)[rows[trained_on == label]]
    reference = Moments.stack([control])[np.zeros((len(plan), 1), dtype=int)]
    training = Training.of(
        Moments.concatenate([reference, Moments.of(values)], axis=1),
        weights=design.weights,
        span=design.span,
        alpha=design.span_alpha,
        reference_x=cells.of(genes[:-1], 0) if design.span == "second_moment" else None,
        rng=rng_for(design.seed, target, "resampling"),
    )
    return Draws(trained_on, np.array([repeat for repeat, _ in plan]), list(rows), training)


def _plan(cells: Cells, genes: Sequence[str], variant: Variant) -> list[tuple[int, list[int]]]:
    """The repeat and the training perturbations of each draw."""
    design, known = variant.design, cells.perturbations
    labels = sorted(known.own[gene] for gene in genes[:-1])
    labels = [e for e in labels if known.sizes[e] >= design.training_cells]
    if not variant.perturbations:
        return [(repeat, [e]) for e in labels for repeat in range(design.repeats)]
    if len(labels) < variant.perturbations:
        return []
    # Within a repeat the sets are nested, so that a larger k only adds perturbations.
    orders = (rng_for(design.seed, genes[-1], r).permutation(labels) for r in range(design.repeats))
    return [(r, order[: variant.perturbations].tolist()) for r, order in enumerate(orders)]
