"""A panel's cells, sorted by perturbation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..shifts.linalg import Array
from ..shifts.moments import Moments, centre_of
from .covariates import FEWEST_CONTROLS, Adjuster, Covariates
from .perturbations import Perturbations

if TYPE_CHECKING:
    from ..panels.panel import Panel

# exp overflows long before a value on a log scale could get here.
LARGEST_LOG = 50
CACHED_VALUES = 1 << 24
REMEDIES = {
    "batch": "`adjust: [batch]` needs each cell's batch. Name its column as the dataset's `batch`.",
    "depth": "`adjust: [depth]` needs raw counts, or a column `total_counts`. Give one of them.",
}


class NotAdjustableError(InputError):
    """The screen lacks what the adjustment needs. A side study passes over it."""


@dataclass
class Cells:
    """Values on one scale, centred on the control mean, and their moments in each environment.

    `stored` gives a gene's log values, which it may read on demand.
    `kept` picks from them the cells in use.
    The sums for a pair of genes are computed once, and from those two genes alone. So no genes ×
    genes matrix is ever held, and no bit of a result depends on which other genes are in use.
    """

    panel: "Panel"
    perturbations: Perturbations
    stored: Callable[[str], Array]
    covariates: Covariates = field(default_factory=Covariates)
    scale: str = "log1p"
    adjust: tuple[str, ...] = ()
    kept: Array | slice = field(default_factory=lambda: slice(None))
    _values: dict[str, Array] = field(default_factory=dict, init=False)
    _means: dict[tuple[str, ...], Array] = field(default_factory=dict, init=False)

    def view(self, scale: str, adjust: tuple[str, ...]) -> "Cells":
        """These stored cells on a scale and adjusted, less those that cannot be adjusted."""
        if (scale, adjust) == (self.scale, self.adjust):
            return self
        if lacking := self.covariates.lacks(adjust):
            raise NotAdjustableError(REMEDIES[lacking[0]])
        if "batch" not in adjust:
            return replace(self, scale=scale, adjust=adjust)
        known = self.perturbations
        usable = self.covariates.adjustable(known.sizes[0])
        if not usable.any():
            raise NotAdjustableError(
                f"No batch has the {FEWEST_CONTROLS} controls that `adjust: [batch]` needs. "
                "Name a coarser column as the dataset's `batch`, or do not adjust for it."
            )
        known = replace(known, sizes=known.sums(usable.astype(int)).tolist())
        kept = self.kept if usable.all() else np.flatnonzero(usable)
        return Cells(self.panel, known, self.stored, self.covariates[usable], scale, adjust, kept)

    def only_controls(self) -> "Cells":
        """Of the cells as they are stored."""
        known, rows = self.perturbations, self.perturbations.rows(0)
        controls = Perturbations(known.labels[:1], known.sizes[:1], known.aims[:1])
        return Cells(self.panel, controls, self.stored, self.covariates[rows], kept=rows)

    def is_logged(self, genes: Sequence[str]) -> bool:
        """Whether the values can be log1p of something, which the other scales assume."""
        return all(own.min() >= 0 and own.max() <= LARGEST_LOG for own in map(self.stored, genes))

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
        if (means := self._means.get(genes)) is not None:
            return means
        product, known = self._gene(genes[0]), self.perturbations
        product = product if len(genes) == 1 else product * self._gene(genes[1])
        return _remember(self._means, genes, known.sums(product) / known.divisors)

    def _gene(self, gene: str) -> Array:
        if (values := self._values.get(gene)) is not None:
            return values
        controls = self.perturbations.rows(0)
        values = self.stored(gene)[self.kept].astype(float)
        if self.scale != "log1p":
            # Keep the controls' spread, so that γ, λ and C_ker keep their meaning.
            spread = values[controls].std()
            values = np.expm1(values) if self.scale == "linear" else np.sqrt(np.expm1(values))
            values *= spread / values[controls].std() if np.ptp(values[controls]) else 1
        values -= centre_of(values[controls])
        values = self._adjuster.residuals(values) if self.adjust else values
        return _remember(self._values, gene, values)

    @cached_property
    def _adjuster(self) -> Adjuster:
        return Adjuster(self.covariates, self.adjust, self.perturbations.sizes[0])


def _remember(cache: dict[Any, Array], key: Any, values: Array) -> Array:
    if len(cache) * values.size > CACHED_VALUES:
        del cache[next(iter(cache))]
    cache[key] = values
    return values
