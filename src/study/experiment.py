"""One task under one design: its training draws and, kept apart from them, its test shifts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..errors import InputError
from ..shifts.moments import Moments
from .cells import Cells
from .draws import Draws, draw
from .shifts import Shifts, shifts_of
from .variant import Variant


@dataclass(frozen=True)
class Experiment:
    """It is quick to set up again from the cells, so no stage stores it."""

    variant: Variant
    target: str
    predictors: tuple[str, ...]
    cells: Cells
    every: Moments
    draws: Draws

    @property
    def genes(self) -> tuple[str, ...]:
        return (*self.predictors, self.target)

    @cached_property
    def shifts(self) -> Shifts:
        strengths = np.array(self.variant.design.strengths, float)
        return shifts_of(self.cells, self.genes, self.every, self.draws, strengths)


def experiments(
    cells: Cells, orders: Mapping[str, Sequence[str]], variants: Iterable[Variant]
) -> Iterator[Experiment]:
    """Each task under each distinct variant. A side study passes over what it cannot run."""
    for variant in {variant.name: variant for variant in variants}.values():
        design = variant.design
        scaled = cells.on_scale(design.scale)
        for target, order in orders.items():
            genes = (*order[: design.predictors], target)
            if design.scale != "log1p" and not cells.is_logged(genes):
                if variant.factor:
                    continue
                raise InputError(
                    f"scale={design.scale} undoes log1p, but these values are negative or too "
                    "large to be on that scale. Set scale=log1p, which takes them as they are."
                )
            every = scaled.moments(genes)
            if draws := draw(scaled, genes, every[0], variant):
                yield Experiment(variant, target, genes[:-1], scaled, every, draws)
