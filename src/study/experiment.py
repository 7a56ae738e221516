"""One task under one design: its training draws and, kept apart from them, its test shifts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..errors import InputError
from ..shifts.linalg import Array
from ..shifts.moments import Moments
from ..shifts.span import Span
from .cells import Cells, NotAdjustableError
from .draws import Draws, make_draws, on_all_cells
from .held_out import HeldOut, Shifts, curves_of, shifts_of
from .planting import keep_predictor_shifts, plant_effects
from .variants import DesignVariant, distinct_variants


@dataclass(frozen=True)
class Experiment:
    """One task under one design, with its training draws and its test shifts.

    `stored` has the cells on the log scale and without adjustment. `cells` has them on the
    variant's scale, with its adjustment and with any planted effects.

    It is quick to set up again from the cells, so no stage stores it.
    """

    variant: DesignVariant
    target: str
    predictors: tuple[str, ...]
    stored: Cells
    cells: Cells
    draws: Draws

    @property
    def name(self) -> str:
        """The variant's name and the target, which together identify it within a study."""
        return f"{self.variant.name}: {self.target}"

    @property
    def genes(self) -> tuple[str, ...]:
        """The predictors, then the target."""
        return (*self.predictors, self.target)

    @cached_property
    def label_moments(self) -> Moments:
        """The genes' moments under every label."""
        return self.cells.moments(self.genes)

    @cached_property
    def population_span(self) -> Span:
        """For each draw, the span of all cells of the perturbations that it trains on.

        The regime is a fact about those perturbations, not about the few cells drawn. No method
        sees this span, and its `identified` coefficients, which rest on test cells' Y, are blanked.
        """
        design = self.variant.design
        trained_on = self.draws.trained_on
        span = on_all_cells(self.cells, self.genes, self.label_moments, trained_on, design).span
        return replace(span, identified=np.full_like(span.identified, np.nan))

    @cached_property
    def shifts(self) -> Shifts:
        """The test shifts, with the cells that each draw left for testing."""
        return shifts_of(self.cells, self.genes, self.label_moments, self.draws)

    @property
    def strengths(self) -> Array:
        """The shares (T) of a shift's cells at which the curves are measured."""
        return np.array(self.variant.design.strengths, float)

    @cached_property
    def curves(self) -> HeldOut:
        """The test cells for the curves of error against a shift's strength.

        For each perturbation of one predictor and each share in `strengths`, they are the cells in
        which that predictor is nearest to its control mean.
        """
        return curves_of(self.cells, self.genes, self.draws, self.strengths)


def make_experiments(
    cells: Cells, orders: Mapping[str, Sequence[str]], variants: Iterable[DesignVariant]
) -> Iterator[Experiment]:
    """Yield an experiment for each distinct variant and each target in `orders`.

    `orders` has each target's predictors, the best first. A task without training draws is left
    out, and so is one with fewer predictors than the sensitivity study asks for. If the cells do
    not allow a design's scale or adjustment, that is an error for the main design, whereas a side
    study leaves those experiments out.
    """
    for variant in distinct_variants(variants):
        design = variant.design
        try:
            scaled = cells.view(design.scale, design.adjust)
        except NotAdjustableError:
            if variant.factor:
                continue
            raise
        for target, order in orders.items():
            if variant.study == "sensitivity" and len(order) < design.predictors:
                continue
            genes = (*order[: design.predictors], target)
            stored = cells.for_target(target)
            if design.scale != "log1p" and not stored.is_logged(genes):
                if variant.factor:
                    continue
                raise InputError(
                    f"scale={design.scale} undoes log1p, but these values are negative or too "
                    "large to be on that scale. Set scale=log1p, which takes them as they are."
                )
            in_use = scaled if stored is cells else stored.view(design.scale, design.adjust)
            if variant.study == "planted":
                in_use = keep_predictor_shifts(in_use, genes, design)
            in_use = plant_effects(in_use, genes, design)
            if draws := make_draws(in_use, genes, variant):
                yield Experiment(variant, target, genes[:-1], stored, in_use, draws)
