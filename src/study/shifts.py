"""The test shifts of one task: every perturbation that does not aim at its target."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from ..shifts.linalg import Array
from ..shifts.moments import Moments
from .cells import Cells
from .draws import Draws
from .held_out import HeldOut


@dataclass(frozen=True)
class Shifts:
    """E test shifts with their `labels`, their `cells`, and the `reference` that they shift from.

    `perturbed` (E, d) marks the predictors that a shift aims at, and `direct` (E) the shifts that
    aim at nothing else. `own` (d) points to each predictor's own shift.
    """

    labels: Array
    perturbed: Array
    direct: Array
    reference: Moments
    cells: HeldOut
    own: Array


def shifts_of(cells: Cells, genes: Sequence[str], every: Moments, draws: Draws) -> Shifts:
    """`every` has the moments of `genes`, the target last, under every label."""
    known, predictors = cells.perturbations, genes[:-1]
    labels = np.delete(np.arange(len(known.labels)), [0, *known.hitting[genes[-1]]])
    perturbed = np.zeros((len(known.labels), len(predictors)), dtype=bool)
    for k, gene in enumerate(predictors):
        perturbed[known.hitting[gene], k] = True
    direct = perturbed.sum(-1) == known.genes_hit

    rests = []
    pairs: list[tuple[int, int]] = []
    for label in np.unique(draws.trained_on):
        held_out = draws.held_out(label, known.sizes[label])
        used = np.flatnonzero(~held_out.all(-1))
        rests.append(Moments.of_subsets(cells.of(genes, label), held_out[used]))
        pairs += product(used.tolist(), [int(labels.searchsorted(label))])
    tested = HeldOut(len(draws), every[labels], *np.array(pairs).T, Moments.concatenate(rests))  # type: ignore[call-arg]
    own = np.searchsorted(labels, [known.own[gene] for gene in predictors])
    return Shifts(labels, perturbed[labels], direct[labels], every[0], tested, own)


def curves_of(cells: Cells, genes: Sequence[str], draws: Draws, strengths: Array) -> HeldOut:
    """The weakest cells of each predictor's own shift, at each of the T strengths: (d, T) sets."""
    wholes, rests, used_by = [], [], []
    for k, gene in enumerate(genes[:-1]):
        label = cells.perturbations.own[gene]
        values = cells.of(genes, label)
        held_out = draws.held_out(label, len(values))
        used_by.append(np.flatnonzero(~held_out.all(-1)))
        masks = np.vstack([np.ones(len(values), dtype=bool), held_out[used_by[-1]]])
        kept = Moments.of_subsets(values, weakest_cells(values[:, k], masks, strengths))
        wholes.append(kept[0])
        rests.append(kept[1:])
    place = np.repeat(np.arange(len(used_by)), list(map(len, used_by)))
    whole, rest = Moments.stack(wholes), Moments.concatenate(rests)
    return HeldOut(len(draws), whole, np.concatenate(used_by), place, rest)


def weakest_cells(values: Array, held_out: Array, strengths: Array) -> Array:
    """For each draw and strength s, the mask of the share s of held-out cells nearest to zero."""
    order = np.argsort(np.abs(values), kind="stable")
    place = np.empty(held_out.shape, dtype=np.int32)
    place[:, order] = held_out[:, order].cumsum(-1)
    wanted = np.ceil(strengths * held_out.sum(-1, keepdims=True) - 1e-9).astype(np.int32)
    return np.asarray(held_out[:, None] & (place[:, None] <= wanted[..., None]))
