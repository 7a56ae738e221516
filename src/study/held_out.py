"""A task's test data: the perturbations that do not aim at its target, without training cells."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product

import numpy as np

from ..shifts.linalg import Array, clip_below, outer
from ..shifts.moments import Moments, residual_weights
from .cells import Cells
from .draws import Draws

# A shift with fewer test cells counts neither for the worst case nor among the hardest shifts.
MIN_TEST_CELLS_FOR_WORST_CASE = 20
_upper_half = cache(np.triu_indices)


@dataclass(frozen=True)
class HeldOut:
    """The moments of N sets of test cells, without the cells that each of `draws` draws trained on.

    Most draws train on no cell of a set, and share its moments in `whole` (N, …). For the P
    exceptions, `draw` (P) and `place` (P) give the draw and the set, and `rest` (P, …) the moments
    of the cells that remain. This spares a copy of all moments for each draw.
    """

    draws: int
    whole: Moments
    draw: Array
    place: Array
    rest: Moments

    def by_draw(self, of_whole: Array, of_rest: Array) -> Array:
        """Combine a quantity of the `whole` sets and of the `rest` into one array (D, N, …).

        `of_whole` is (N, …), and `of_rest` is (P, …).
        """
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
        """Return the mean squared error (D, N, …) of each draw's coefficients (D, d)."""
        v = residual_weights(coef)
        (rows, columns) = _upper_half(self.whole.d + 1)
        weights = v[:, rows] * v[:, columns] * np.where(rows == columns, 1, 2)
        whole, rest = self._upper_halves
        errors = (weights @ whole.reshape(-1, len(rows)).T).reshape(self.draws, *whole.shape[:-1])
        errors[self.draw, self.place] = np.einsum("pk,p...k->p...", weights[self.draw], rest)
        return clip_below(0, errors)

    @cached_property
    def _upper_halves(self) -> list[Array]:
        """The upper triangles of the symmetric second moments of `whole` and of `rest`."""
        upper = _upper_half(self.whole.d + 1)
        return [np.ascontiguousarray(part.second[..., *upper]) for part in (self.whole, self.rest)]

    def errors_by_version(self, coef: Array, version: Array) -> Array:
        """Return the mean squared error (D, N) when different sets get different coefficients.

        `coef` (D, V, d) has V versions for each draw, and `version` (N) picks one for each set.
        """
        errors = np.empty(self.n.shape)
        for number in range(coef.shape[1]):
            weights = flatten(outer(residual_weights(coef[:, number])))
            answered = version == number
            errors[:, answered] = weights @ flatten(self.whole.second[answered]).T
        errors[self.draw, self.place] = self.rest.error(coef[self.draw, version[self.place]])
        return clip_below(0, errors)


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
        """The mask (D, E) of the shifts with enough test cells to count as the hardest.

        The worst case and the hardest perturbations both keep to these, because the error on fewer
        than `MIN_TEST_CELLS_FOR_WORST_CASE` cells would often be the largest by chance.
        """
        return np.asarray(self.cells.n >= MIN_TEST_CELLS_FOR_WORST_CASE)


def shifts_of(cells: Cells, genes: Sequence[str], label_moments: Moments, draws: Draws) -> Shifts:
    """Return a task's test shifts: every perturbation that does not aim at the target.

    `label_moments` has the moments of `genes`, the target last, under every label.
    """
    perturbations = cells.perturbations
    predictors = genes[:-1]
    of_target = perturbations.labels_by_gene[genes[-1]]
    labels = np.delete(np.arange(len(perturbations.labels)), [0, *of_target])
    perturbed = np.zeros((len(perturbations.labels), len(predictors)), dtype=bool)
    for k, gene in enumerate(predictors):
        perturbed[perturbations.labels_by_gene[gene], k] = True
    direct = perturbed.sum(-1) == perturbations.n_perturbed_genes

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
    """Return (predictor's position, label) for each label that perturbs one predictor alone."""
    alone = cells.perturbations.alone
    return [(k, label) for k, gene in enumerate(predictors) for label in alone[gene]]


def curves_of(cells: Cells, genes: Sequence[str], draws: Draws, strengths: Array) -> HeldOut:
    """Return the test cells' moments for the curves of error against a shift's strength.

    There is one set of cells for each of the O labels in `own_labels` and each of the T
    `strengths`. It has the `weakest_cells` of that label.
    """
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
    """Mark the held-out cells in which a perturbation has moved its gene least.

    `values` (cells) is that gene, centred on the control mean, and `held_out` (draws, cells) a
    mask. For each strength s, the result (draws, T, cells) marks the share s of the held-out cells
    whose values are nearest to zero.
    """
    order = np.argsort(np.abs(values), kind="stable")
    place = np.empty(held_out.shape, dtype=np.int32)
    place[:, order] = held_out[:, order].cumsum(-1)
    wanted = np.ceil(strengths * held_out.sum(-1, keepdims=True) - 1e-9).astype(np.int32)
    return np.asarray(held_out[:, None] & (place[:, None] <= wanted[..., None]))


def flatten(matrices: Array) -> Array:
    """Flatten each square matrix (…, k, k) into one row (…, k²)."""
    return matrices.reshape(*matrices.shape[:-2], matrices.shape[-1] ** 2)
