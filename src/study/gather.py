"""Take a panel's cells from a screen and, for genes that it does not hold, from its source."""

from collections.abc import Callable, Container, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..panels.panel import Panel
from ..screens.read.covariates import find_batch, find_depth
from ..screens.read.obs import encode_labels
from ..screens.screen import Screen
from ..shifts.linalg import Array, slices
from .cells import Cells, Covariates, Perturbations

if TYPE_CHECKING:
    from ..screens.source import Source

GROUP_VALUES = 1 << 26  # how many expression values are read at a time
# Given the symbols of the genes that are needed, it opens the source or says why it cannot.
SourceOpener = Callable[[list[str]], AbstractContextManager["Source"]]


@dataclass(frozen=True)
class PanelCells:
    """A panel's cells, before the values of its genes have been read.

    `values` yields each gene with its values, and can be read once. It omits the genes in
    `columns`, which stay in the screen, at those column numbers.
    """

    panel: Panel
    perturbations: Perturbations
    covariates: Covariates
    values: Iterator[tuple[str, Array]]
    columns: dict[str, int]

    def in_memory(self) -> Cells:
        """Read the values of all genes now, and return the `Cells` that hold them."""
        return Cells(self.panel, self.perturbations, dict(self.values).__getitem__, self.covariates)


def perturbations_of(screen: Screen) -> Perturbations:
    """Return the screen's labels, with their numbers of cells and their genes."""
    sizes = np.bincount(screen.codes, minlength=len(screen.labels)).tolist()
    aims = [list(genes) for genes in screen.aims]
    return Perturbations(list(screen.labels), sizes, aims, screen.pooled)


def argsort_by_label(screen: Screen) -> Array:
    """Return the row numbers that sort the screen's cells by label."""
    return np.argsort(screen.codes, kind="stable")


def covariates_of(screen: Screen) -> Covariates:
    """Return each cell's batch, depth and other covariates, with the cells sorted by label.

    A missing batch or guide counts as one more level.
    """
    named = screen.about.get("columns") or {"batch": find_batch(screen.obs, None)}
    codes = {
        role: encode_labels(screen.obs[name])[0].astype(np.int32) + 1
        for role, name in named.items()
        if name
    }
    totals = find_depth(screen.obs)
    covariates = Covariates(
        batch=codes.get("batch"),
        depth=None if totals is None else np.log(totals),
        guide=codes.get("guide"),
        expm1_sum=screen.compute_expm1_sums(),
    )
    return covariates[argsort_by_label(screen)]


def read_gene_values(
    screen: Screen, panel: Panel, open_source: SourceOpener, spared: Container[str] = ()
) -> Iterator[tuple[str, Array]]:
    """Yield each of the panel's genes, except those in `spared`, with its values in all cells.

    The cells are sorted by label. Genes that the screen does not hold are read from its source.
    Only a few genes are in memory at a time.
    """
    order = argsort_by_label(screen)
    step = max(GROUP_VALUES // len(screen.codes), 1)

    def in_groups(
        genes: list[str], read: Callable[[list[str]], Array]
    ) -> Iterator[tuple[str, Array]]:
        """Call `read` on a few genes at a time, and yield each gene with its sorted values."""
        for group in (genes[part] for part in slices(len(genes), step)):
            yield from zip(group, (values[order] for values in read(group).T), strict=True)

    if others := [gene for gene in panel.symbols if gene not in screen.stored]:
        with open_source([panel.symbols[gene] for gene in others]) as source:
            yield from in_groups(others, lambda genes: screen.read_source_values(genes, source))
    stored = [gene for gene in panel.symbols if gene in screen.stored and gene not in spared]
    yield from in_groups(stored, screen.read_stored_values)
