"""A panel's cells, sorted by perturbation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from ..shifts.linalg import Array
from ..shifts.moments import Moments, centre_of
from .perturbations import Perturbations

if TYPE_CHECKING:
    from ..panels.panel import Panel

# exp overflows long before a value on a log scale could get here.
LARGEST_LOG = 50
CACHED_VALUES = 1 << 24


@dataclass
class Cells:
    """Values on one scale, centred on the control mean, and their moments in each environment.

    `stored` has each gene's log values, as an array or as a dataset that is read on demand.
    The sums for a pair of genes are computed once, and from those two genes alone. So no genes ×
    genes matrix is ever held, and no bit of a result depends on which other genes are in use.
    """

    panel: "Panel"
    perturbations: Perturbations
    stored: Mapping[str, Any]
    scale: str = "log1p"
    _values: dict[str, Array] = field(default_factory=dict)
    _means: dict[tuple[str, ...], Array] = field(default_factory=dict)

    def on_scale(self, scale: str) -> "Cells":
        return (
            self
            if scale == self.scale
            else Cells(self.panel, self.perturbations, self.stored, scale)
        )

    def is_logged(self, genes: Sequence[str]) -> bool:
        """Whether the values can be log1p of something, which the other scales assume."""
        values = (self.stored[gene][:] for gene in genes)
        return all(own.min() >= 0 and own.max() <= LARGEST_LOG for own in values)

    def controls(self, genes: Sequence[str]) -> Array:
        """Control cells × genes, on the log scale and not centred."""
        rows = self.perturbations.rows(0)
        found = np.array([self.stored[gene][rows] for gene in genes], dtype=float)
        return found.reshape(len(genes), rows.stop).T

    def of(self, genes: Sequence[str], label: int | None = None) -> Array:
        """Cells × genes, for one label or for all."""
        rows = slice(None) if label is None else self.perturbations.rows(label)
        return np.array([self._gene(gene)[rows] for gene in genes]).T

    def moments(self, genes: Sequence[str]) -> Moments:
        """The moments of these genes under every label."""
        mean = np.stack([self._mean(gene) for gene in genes], axis=-1)
        second = np.array([[self._mean(*sorted((a, b))) for a in genes] for b in genes])
        sizes = np.array(self.perturbations.sizes, float)
        return Moments(sizes, mean, second.transpose(2, 0, 1).copy())

    def _mean(self, *genes: str) -> Array:
        if genes not in self._means:
            product, starts = self._gene(genes[0]), self.perturbations.starts
            product = product if len(genes) == 1 else product * self._gene(genes[1])
            _remember(self._means, genes, np.add.reduceat(product, starts[:-1]) / np.diff(starts))
        return self._means[genes]

    def _gene(self, gene: str) -> Array:
        if gene not in self._values:
            controls, values = self.perturbations.rows(0), self.stored[gene][:].astype(float)
            if self.scale != "log1p":
                # Keep the controls' spread, so that γ, λ and C_ker keep their meaning.
                spread = values[controls].std()
                values = np.expm1(values) if self.scale == "linear" else np.sqrt(np.expm1(values))
                values *= spread / values[controls].std() if np.ptp(values[controls]) else 1
            _remember(self._values, gene, values - centre_of(values[controls]))
        return self._values[gene]


def _remember(cache: dict[Any, Array], key: Any, values: Array) -> None:
    if len(cache) * values.size > CACHED_VALUES:
        del cache[next(iter(cache))]
    cache[key] = values
