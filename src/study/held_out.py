"""A task's test shifts: each perturbation that spares its target, less the cells trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product

import numpy as np

from ..shifts.linalg import Array, outer, raised_to
from ..shifts.moments import Moments, residual_weights
from .cells import Cells
from .draws import Draws

FEWEST_TEST_CELLS = 20  # of a shift that can be called the hardest
_upper_half = cache(np.triu_indices)


@dataclass(frozen=True)
class HeldOut:
    """The moments of N sets of cells, as each of `draws` draws sees them.

    Most draws leave a set `whole` (N, …). The P pairs of a `draw` and a set (`place`) in which the
    draw trained on some of its cells have the moments of the `rest` (P, …). So no moment is copied.
    """

    draws: int
    whole: Moments
    draw: Array
    place: Array
    rest: Moments

    def by_draw(self, of_whole: Array, of_rest: Array) -> Array:
        """Spread a quantity of the sets (N, …) and of the pairs (P, …) out to (D, N, …)."""
        spread = np.repeat(of_whole[None], self.draws, axis=0)
        spread[self.draw, self.place] = of_rest
        return spread

    @cached_property
    def n(self) -> Array:
        """The number (D, N, …) of cells that each draw leaves of each set."""
        return self.by_draw(self.whole.n, self.rest.n)

    @cached_property
    def seen(self) -> Array:
        """Whether (D, N) the draw trained on cells of the set."""
        return self.by_draw(np.zeros(len(self.whole.n), bool), np.ones(len(self.draw), bool))

    def errors(self, coef: Array) -> Array:
        """The mean squared error (D, N, …) of each draw's coefficients (D, d)."""
        v = residual_weights(coef)
        (rows, columns) = _upper_half(self.whole.d + 1)
        weights = v[:, rows] * v[:, columns] * np.where(rows == columns, 1, 2)
        whole, rest = self._upper_halves
        errors = (weights @ whole.reshape(-1, len(rows)).T).reshape(self.draws, *whole.shape[:-1])
        errors[self.draw, self.place] = np.einsum("pk,p...k->p...", weights[self.draw], rest)
        return raised_to(0, errors)

    @cached_property
    def _upper_halves(self) -> list[Array]:
        """Of the second moments of `whole` and `rest`, which are symmetric."""
        upper = _upper_half(self.whole.d + 1)
        return [np.ascontiguousarray(part.second[..., *upper]) for part in (self.whole, self.rest)]

    def errors_by_version(self, coef: Array, version: Array) -> Array:
        """The error (D, N) where `version` (N) picks each set's coefficients from (D, V, d)."""
        errors = np.empty(self.n.shape)
        for number in range(coef.shape[1]):
            weights = flat(outer(residual_weights(coef[:, number])))
            answered = version == number
            errors[:, answered] = weights @ flat(self.whole.second[answered]).T
        errors[self.draw, self.place] = self.rest.error(coef[self.draw, version[self.place]])
        return raised_to(0, errors)


@dataclass(frozen=True)
class Shifts:
    """E test shifts with their `labels`, their `cells`, and the `reference` that they shift from.

    `perturbed` (E, d) marks the predictors that a shift aims at, and `direct` (E) the shifts that
    aim at nothing else. `of_one_predictor` (O) points to those that aim at one predictor alone, in
    the order of `own_labels`.
    """

    labels: Array
    perturbed: Array
    direct: Array
    reference: Moments
    cells: HeldOut
    of_one_predictor: Array

    @cached_property
    def can_be_hardest(self) -> Array:
        """The mask (D, E) of the shifts of which a draw leaves `FEWEST_TEST_CELLS` to test on.

        The worst case and the hardest perturbations both keep to these, because the error on fewer
        cells would often be the largest by chance.
        """
        return np.asarray(self.cells.n >= FEWEST_TEST_CELLS)


def shifts_of(cells: Cells, genes: Sequence[str], label_moments: Moments, draws: Draws) -> Shifts:
    """A task's test shifts.

    `label_moments` has the moments of `genes`, the target last, under every label.
    """
    perturbations = cells.perturbations
    predictors = genes[:-1]
    labels = np.delete(np.arange(len(perturbations.labels)), [0, *perturbations.hitting[genes[-1]]])
    perturbed = np.zeros((len(perturbations.labels), len(predictors)), dtype=bool)
    for k, gene in enumerate(predictors):
        perturbed[perturbations.hitting[gene], k] = True
    direct = perturbed.sum(-1) == perturbations.genes_hit

    rests = []
    pairs: list[tuple[int, int]] = []
    for label in np.unique(draws.trained_on):
        held_out = draws.held_out(label, perturbations.sizes[label])
        used = np.flatnonzero(~held_out.all(-1))
        rests.append(Moments.of_subsets(cells.of(genes, label), held_out[used]))
        pairs += product(used.tolist(), [int(labels.searchsorted(label))])
    draw, place = np.array(pairs).T
    tested = HeldOut(len(draws), label_moments[labels], draw, place, Moments.concatenate(rests))
    own_shifts = np.searchsorted(labels, [label for _, label in own_labels(cells, predictors)])
    return Shifts(labels, perturbed[labels], direct[labels], label_moments[0], tested, own_shifts)


def own_labels(cells: Cells, predictors: Sequence[str]) -> list[tuple[int, int]]:
    """The labels that perturb one predictor alone, each after that predictor's position."""
    alone = cells.perturbations.alone
    return [(k, label) for k, gene in enumerate(predictors) for label in alone[gene]]


def curves_of(cells: Cells, genes: Sequence[str], draws: Draws, strengths: Array) -> HeldOut:
    """The weakest cells of the predictors' own shifts, at each of the T strengths: (O, T) sets."""
    wholes = []
    rests = []
    used_by = []
    for k, label in own_labels(cells, genes[:-1]):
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


def flat(matrices: Array) -> Array:
    """Each square matrix (…, k, k) as one row (…, k²)."""
    return matrices.reshape(*matrices.shape[:-2], matrices.shape[-1] ** 2)
