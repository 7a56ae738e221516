"""Sets of test cells, less the cells that each draw trained on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..shifts.linalg import Array, outer, raised_to
from ..shifts.moments import Moments, residual_weights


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
        return self.by_draw(self.whole.n, self.rest.n)

    @cached_property
    def seen(self) -> Array:
        """Whether (D, N) the draw trained on cells of the set."""
        return self.by_draw(np.zeros(len(self.whole.n), bool), np.ones(len(self.draw), bool))

    def errors(self, coef: Array) -> Array:
        """The mean squared error (D, N, …) of each draw's coefficients (D, d)."""
        weights = flat(outer(residual_weights(coef)))
        whole = weights @ self.whole.second.reshape(-1, weights.shape[1]).T
        errors = whole.reshape(self.draws, *self.whole.n.shape)
        rest = np.einsum("pk,p...k->p...", weights[self.draw], flat(self.rest.second))
        errors[self.draw, self.place] = rest
        return raised_to(0, errors)

    def errors_by_version(self, coef: Array, version: Array) -> Array:
        """The error (D, N) where `version` (N) picks each set's coefficients from (D, V, d)."""
        errors = np.empty(self.n.shape)
        for number in range(coef.shape[1]):
            weights, own = flat(outer(residual_weights(coef[:, number]))), version == number
            errors[:, own] = weights @ flat(self.whole.second[own]).T
        errors[self.draw, self.place] = self.rest.error(coef[self.draw, version[self.place]])
        return raised_to(0, errors)


def flat(matrices: Array) -> Array:
    return matrices.reshape(*matrices.shape[:-2], matrices.shape[-1] ** 2)
