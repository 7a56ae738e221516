"""A screen's environments: the controls, then each perturbation."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..shifts.linalg import Array


@dataclass(frozen=True)
class Perturbations:
    """For each label, its number of cells and the ids of its genes ("" for an unmeasured one).

    Elsewhere a label is known by its place here, and the controls are label 0.
    """

    labels: list[str]
    sizes: list[int]
    aims: list[list[str]]

    @cached_property
    def starts(self) -> Array:
        """Where each label's cells start, and at the end their total."""
        return np.cumsum([0, *self.sizes])

    def rows(self, label: int) -> slice:
        return slice(self.starts[label], self.starts[label + 1])

    @cached_property
    def filled(self) -> Array:
        """The labels that have cells. Adjusting may leave one without."""
        return np.flatnonzero(self.sizes)

    @cached_property
    def divisors(self) -> Array:
        """What turns `sums` into means."""
        return np.asarray(np.maximum(self.sizes, 1))

    def sums(self, values: Array) -> Array:
        """From one value for each cell to one for each label."""
        sums = np.zeros(len(self.sizes), values.dtype)
        sums[self.filled] = np.add.reduceat(values, self.starts[self.filled])
        return sums

    def blocks(self, cells: int) -> Iterator[tuple[slice, Array, Array]]:
        """All rows, so many at a time, with the labels among them and where each starts there."""
        starts = self.starts[self.filled]
        for first in range(0, self.starts[-1], cells):
            running = starts.searchsorted(first, "right") - 1  # it may have begun before
            own = slice(running, starts.searchsorted(first + cells))
            yield slice(first, first + cells), self.filled[own], (starts[own] - first).clip(0)

    @cached_property
    def own(self) -> dict[str, int]:
        """The label that perturbs a gene alone. Of several, the one with the most cells."""
        by_size = np.argsort(self.sizes, kind="stable").tolist()
        return {self.aims[e][0]: e for e in by_size if len(self.aims[e]) == 1}

    @cached_property
    def hitting(self) -> dict[str, list[int]]:
        """All labels that perturb a gene, alone or with others."""
        found = defaultdict(list)
        for e, genes in enumerate(self.aims):
            for gene in set(genes):
                found[gene].append(e)
        return found

    @cached_property
    def genes_hit(self) -> Array:
        return np.array([len(set(genes) - {""}) + genes.count("") for genes in self.aims])
