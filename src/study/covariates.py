"""What is known of each cell beside its genes, and how genes are adjusted for it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from ..shifts.linalg import Array

FEWEST_CONTROLS = 10  # in a batch whose cells are adjusted


@dataclass(frozen=True)
class Covariates:
    """Codes of the `batch` and the `guide`, and the log total count. None is not known."""

    batch: Array | None = None
    depth: Array | None = None
    guide: Array | None = None

    def __getitem__(self, cells: Array | slice) -> "Covariates":
        known = (getattr(self, field.name) for field in fields(self))
        return Covariates(*(None if values is None else values[cells] for values in known))

    def lacks(self, adjust: Sequence[str]) -> list[str]:
        return [name for name in adjust if getattr(self, name) is None]

    def adjustable(self, controls: int) -> Array:
        """The mask of the cells whose batch has enough controls. The controls come first."""
        batch = np.asarray(self.batch)
        return np.asarray(
            np.bincount(batch[:controls], minlength=batch.max() + 1)[batch] >= FEWEST_CONTROLS
        )


@dataclass(frozen=True)
class Adjuster:
    """Takes from a gene its least-squares fit on `adjust`, fitted on the first `controls` cells."""

    covariates: Covariates
    adjust: Sequence[str]
    controls: int

    def residuals(self, values: Array) -> Array:
        values = self._within_batch(values)
        if "depth" in self.adjust and (spread := self._own_depth @ self._own_depth) > 1e-12:
            values = values - self._depth * (self._own_depth @ values[: self.controls] / spread)
        return values

    def _within_batch(self, values: Array) -> Array:
        if "batch" not in self.adjust:
            return np.asarray(values - values[: self.controls].mean())
        batch = np.asarray(self.covariates.batch)
        own, levels = batch[: self.controls], batch.max() + 1
        means = np.bincount(own, values[: self.controls], levels) / np.maximum(
            np.bincount(own, None, levels), 1
        )
        return np.asarray(values - means[batch])

    @cached_property
    def _depth(self) -> Array:
        return self._within_batch(np.asarray(self.covariates.depth))

    @property
    def _own_depth(self) -> Array:
        return self._depth[: self.controls]
