"""A panel's cells: one row for each gene, with the cells sorted by perturbation."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..files import PathLike, read_json
from ..shifts.linalg import Array
from ..shifts.moments import Moments, centre_of

# exp overflows long before a value on a log scale could get here.
LARGEST_LOG = 50


@dataclass(frozen=True)
class PanelInfo:
    """`labels` starts with the control; `sizes` and `aims` give each label's cells and genes."""

    symbols: dict[str, str]
    targets: list[str]
    candidates: list[str]
    labels: list[str]
    sizes: list[int]
    aims: list[list[str]]
    perturbed_genes: int
    simulated: bool
    notes: list[str]
    screen_sha256: str = ""

    @classmethod
    def read(cls, path: PathLike) -> "PanelInfo":
        return cls(**read_json(path))

    @cached_property
    def starts(self) -> Array:
        return np.cumsum([0, *self.sizes])

    @cached_property
    def row(self) -> dict[str, int]:
        return {gene: i for i, gene in enumerate(self.symbols)}

    @cached_property
    def own(self) -> dict[str, int]:
        """The label that perturbs a gene alone. Of several, the one with the most cells."""
        by_size = np.argsort(self.sizes, kind="stable").tolist()
        return {self.aims[e][0]: e for e in by_size if len(self.aims[e]) == 1}

    @cached_property
    def hitting(self) -> dict[str, list[int]]:
        """All labels that perturb a gene, alone or with others."""
        found: dict[str, list[int]] = {gene: [] for gene in self.symbols}
        for e, genes in enumerate(self.aims):
            for gene in set(genes) & found.keys():
                found[gene].append(e)
        return found

    @cached_property
    def genes_hit(self) -> Array:
        return np.array([len(set(genes) - {""}) + genes.count("") for genes in self.aims])


@dataclass
class Cells:
    """Values on one scale, centred on the control mean, and their moments in each environment.

    The sums for a pair of genes are computed once, and from those two rows alone. So no genes ×
    genes matrix is ever held, and no bit of a result depends on which other genes are in use.
    """

    info: PanelInfo
    stored: Array
    scale: str = "log1p"
    _rows: dict[str, Array] = field(default_factory=dict)
    _means: dict[tuple[str, ...], Array] = field(default_factory=dict)

    @classmethod
    def read(cls, panel: PathLike, cells: PathLike) -> "Cells":
        return cls(PanelInfo.read(panel), np.asarray(np.load(cells, mmap_mode="r")))

    def on_scale(self, scale: str) -> "Cells":
        return self if scale == self.scale else Cells(self.info, self.stored, scale)

    def is_logged(self, genes: Sequence[str]) -> bool:
        """Whether the values can be log1p of something, which the other scales assume."""
        rows = (self.stored[self.info.row[gene]] for gene in genes)
        return all(row.min() >= 0 and row.max() <= LARGEST_LOG for row in rows)

    def controls(self, genes: Sequence[str]) -> Array:
        """Control cells × genes, as stored."""
        rows = [self.info.row[gene] for gene in genes]
        return np.asarray(self.stored[rows, : self.info.sizes[0]].T, dtype=float)

    def of(self, genes: Sequence[str], label: int | None = None) -> Array:
        """Cells × genes, for one label or for all."""
        span = slice(None) if label is None else slice(*self.info.starts[label : label + 2])
        return np.column_stack([self._row(gene)[span] for gene in genes])

    def moments(self, genes: Sequence[str]) -> Moments:
        """The moments of these genes under every label."""
        mean = np.stack([self._mean(gene) for gene in genes], axis=-1)
        second = np.array([[self._mean(*sorted((a, b))) for a in genes] for b in genes])
        return Moments(np.array(self.info.sizes, float), mean, second.transpose(2, 0, 1).copy())

    def _mean(self, *genes: str) -> Array:
        if genes not in self._means:
            product = self._row(genes[0])
            product = product if len(genes) == 1 else product * self._row(genes[1])
            self._means[genes] = np.add.reduceat(product, self.info.starts[:-1]) / self._sizes
        return self._means[genes]

    @cached_property
    def _sizes(self) -> Array:
        return np.diff(self.info.starts)

    def _row(self, gene: str) -> Array:
        if gene not in self._rows:
            if len(self._rows) * self.stored.shape[1] > 1 << 24:
                del self._rows[next(iter(self._rows))]
            controls = slice(self.info.sizes[0])
            values = self.stored[self.info.row[gene]].astype(float)
            if self.scale != "log1p":
                # Keep the controls' spread, so that γ, λ and C_ker keep their meaning.
                spread = values[controls].std()
                values = np.expm1(values) if self.scale == "linear" else np.sqrt(np.expm1(values))
                values *= spread / values[controls].std() if np.ptp(values[controls]) else 1
            values -= centre_of(values[controls])
            self._rows[gene] = values
        return self._rows[gene]
