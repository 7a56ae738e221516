"""A screen's environments: the controls, then each perturbation."""

from collections import defaultdict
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

    def sums(self, values: Array) -> Array:
        """From (…, cells) to (…, labels). A label may have no cells left."""
        filled = np.flatnonzero(self.sizes)
        sums = np.zeros((*values.shape[:-1], len(self.sizes)), values.dtype)
        sums[..., filled] = np.add.reduceat(values, self.starts[filled], axis=-1)
        return sums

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
