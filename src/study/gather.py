"""Take a panel's cells from a screen and, for genes that it does not hold, from its source."""

from collections.abc import Callable, Container, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..panels.panel import Panel
from ..screens.read.covariates import find_batch, recorded_depth
from ..screens.read.obs import label_codes
from ..screens.screen import Screen
from ..shifts.linalg import Array, slices
from .cells import Cells, Covariates, Perturbations

if TYPE_CHECKING:
    from ..screens.source import Source

GROUP_VALUES = 1 << 26
# Given the symbols of the genes that are needed, it opens the source or says why it cannot.
SourceOpener = Callable[[list[str]], AbstractContextManager["Source"]]


@dataclass(frozen=True)
class PanelCells:
    """A panel's cells. `values` reads the genes that do not stay in the screen's `columns`."""

    panel: Panel
    perturbations: Perturbations
    covariates: Covariates
    values: Iterator[tuple[str, Array]]
    columns: dict[str, int]

    def in_memory(self) -> Cells:
        """The cells, with every gene's values read now."""
        return Cells(self.panel, self.perturbations, dict(self.values).__getitem__, self.covariates)


def perturbations_of(screen: Screen) -> Perturbations:
    """The screen's labels, with their numbers of cells and their genes."""
    sizes = np.bincount(screen.codes, minlength=len(screen.labels)).tolist()
    return Perturbations(
        list(screen.labels), sizes, [list(genes) for genes in screen.aims], screen.pooled
    )


def order_of(screen: Screen) -> Array:
    """The screen's rows, sorted by label."""
    return np.argsort(screen.codes, kind="stable")


def covariates_of(screen: Screen) -> Covariates:
    """The covariates of the cells, sorted by label. A missing batch or guide is one more level."""
    named = screen.about.get("columns") or {"batch": find_batch(screen.obs, None)}
    codes = {
        role: label_codes(screen.obs[name])[0].astype(np.int32) + 1
        for role, name in named.items()
        if name
    }
    totals = recorded_depth(screen.obs)
    covariates = Covariates(
        batch=codes.get("batch"),
        depth=None if totals is None else np.log(totals),
        guide=codes.get("guide"),
        expm1_sum=screen.compute_expm1_sums(),
    )
    return covariates[order_of(screen)]


def gather(
    screen: Screen, panel: Panel, open_source: SourceOpener, spared: Container[str] = ()
) -> Iterator[tuple[str, Array]]:
    """Each gene but the `spared`, with the values of the sorted cells. Few are held at a time."""
    order = order_of(screen)
    step = max(GROUP_VALUES // len(screen.codes), 1)

    def in_groups(
        genes: list[str], read: Callable[[list[str]], Array]
    ) -> Iterator[tuple[str, Array]]:
        for group in (genes[part] for part in slices(len(genes), step)):
            yield from zip(group, (values[order] for values in read(group).T), strict=True)

    if others := [gene for gene in panel.symbols if gene not in screen.stored]:
        with open_source([panel.symbols[gene] for gene in others]) as source:
            yield from in_groups(others, lambda genes: screen.fetched_values(genes, source))
    stored = [gene for gene in panel.symbols if gene in screen.stored and gene not in spared]
    yield from in_groups(stored, screen.stored_values)
