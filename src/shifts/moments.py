"""An environment as its size, mean and second moment."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError
from .linalg import Array, outer, quadratic_form


@dataclass(frozen=True)
class Moments:
    """The size, mean and second moment of Z = (X, Y) in one environment, or in a batch of them.

    Z is centred on the reference mean, and has the target Y last.

    Shapes are `n` (...), `mean` (..., d + 1) and `second` (..., d + 1, d + 1). In training
    moments the last batch axis runs over environments, the reference first. Population moments
    have n = inf.
    """

    n: Array
    mean: Array
    second: Array

    @classmethod
    def of(cls, cells: Array) -> "Moments":
        """Compute the moments of centred cells with shape (..., cells, variables)."""
        n = cells.shape[-2]
        return cls(np.full(cells.shape[:-2], float(n)), cells.mean(-2), cells.mT @ cells / n)

    @classmethod
    def of_subsets(cls, cells: Array, members: Array) -> "Moments":
        """Compute the moments of each subset of `cells` that the mask `members` (..., cells) marks.

        An empty subset has moments of zero.
        """
        n = members.sum(-1).astype(float)
        share = members / np.maximum(n, 1)[..., None]
        second = share @ outer(cells).reshape(len(cells), cells.shape[1] ** 2)
        return cls(n, share @ cells, second.reshape(*n.shape, cells.shape[1], cells.shape[1]))

    @classmethod
    def stack(cls, parts: Sequence["Moments"], axis: int = 0) -> "Moments":
        """Stack the parts along a new batch axis."""
        return cls(*(np.stack(field, axis) for field in _fields(parts)))

    @classmethod
    def concatenate(cls, parts: Sequence["Moments"], axis: int = 0) -> "Moments":
        """Join the parts along an existing batch axis."""
        return cls(*(np.concatenate(field, axis) for field in _fields(parts)))

    def __getitem__(self, index: Any) -> "Moments":
        """Index the leading batch axes."""
        return Moments(self.n[index], self.mean[index], self.second[index])

    @property
    def d(self) -> int:
        """The number of predictors."""
        return int(self.mean.shape[-1]) - 1

    @property
    def reference(self) -> "Moments":
        """The moments of the reference environment, which is the first in training moments."""
        return Moments(self.n[..., 0], self.mean[..., 0, :], self.second[..., 0, :, :])

    def collapse_if_equal(self) -> "Moments":
        """Return a batch of one if all entries of this batch are equal, and else the whole batch.

        The batch of one broadcasts to the same results with less work.
        """
        first = self[(slice(1),) * self.n.ndim]
        same = all((whole == single).all() for whole, single in _fields([self, first]))
        return first if same else self

    @property
    def covariance(self) -> Array:
        """The covariance about the environment's own mean, divided by n."""
        return np.asarray(self.second - outer(self.mean))

    @property
    def finite(self) -> bool:
        """Whether no moment is NaN or infinite."""
        return bool(np.isfinite(self.mean).all() and np.isfinite(self.second).all())

    def pooled(self, weights: Array) -> Array:
        """Return Σ w_e G_e (..., d + 1, d + 1), the second moment of all environments pooled.

        `weights` has shape (..., environments).
        """
        return _weighted_sum(weights, self.second)

    def between(self, weights: Array) -> Array:
        """Return Σ w_e μ_e μ_eᵀ, the part of `pooled` that is due to the environments' means."""
        return np.asarray((self.mean.mT * weights[..., None, :]) @ self.mean)

    def excess(self, weights: Array) -> Array:
        """Return Δ = Σ w_e (G_e − G_0), which is what the shifts add to the second moment."""
        return _weighted_sum(weights, self.second - self.second[..., :1, :, :])

    def iterate_shifted_seconds(self) -> Iterator[Array]:
        """Yield G_e (..., d + 1, d + 1) for each environment but the reference, one at a time."""
        yield from np.moveaxis(self.second, -3, 0)[1:]

    def shifted_variances(self, probes: Array) -> Array:
        """Return the variance along each row of `probes`, in each environment but the reference.

        `probes` is (..., k, d + 1), and the result (..., environments − 1, k). The variance has n
        as its divisor, not n − 1.
        """
        probes = probes[..., None, :, :]
        return np.asarray(((probes @ self.covariance[..., 1:, :, :]) * probes).sum(-1))

    def without_target(self) -> "Moments":
        """Return the moments of the predictors X alone, without the target Y."""
        return Moments(self.n, self.mean[..., :-1], self.second[..., :-1, :-1])

    def error(self, coef: Array) -> Array:
        """Return the mean squared error of the prediction Xᵀcoef."""
        return np.asarray(np.maximum(quadratic_form(self.second, residual_weights(coef)), 0))


def _fields(parts: Sequence[Moments]) -> list[list[Array]]:
    """Return three lists: the parts' sizes, their means and their second moments."""
    return [[p.n for p in parts], [p.mean for p in parts], [p.second for p in parts]]


def residual_weights(coef: Array) -> Array:
    """Return v = (−β, 1) for the coefficients β, so that vᵀZ is the residual Y − Xᵀβ."""
    return np.concatenate([-coef, np.ones((*coef.shape[:-1], 1))], axis=-1)


def centre_of(reference_cells: Array) -> Array:
    """Return the mean over the cells, computed so that a constant variable centres to exactly 0."""
    first = reference_cells[0]
    return np.asarray(first + (reference_cells - first).mean(0))


def environment_moments(environments: Sequence[Array]) -> Moments:
    """Compute training moments from each environment's cells (X, Y), the reference first.

    All cells are centred on the reference mean.
    """
    centre = centre_of(environments[0])
    return Moments.stack([Moments.of(cells - centre) for cells in environments])


def environment_weights(n: Array, scheme: str = "cells") -> Array:
    """Return a weight for each environment of `n` cells. The weights sum to 1.

    They are in proportion to `n` under the scheme "cells", and equal under "uniform". Population
    moments, whose `n` is infinite, always get equal weights.
    """
    if scheme not in ("cells", "uniform"):
        raise InputError(f"weights must be 'cells' or 'uniform', not {scheme!r}.")
    raw = n if scheme == "cells" and np.isfinite(n).all() else np.ones_like(n)
    return np.asarray(raw / raw.sum(-1, keepdims=True))


def _weighted_sum(weights: Array, matrices: Array) -> Array:
    """Return the sum of `matrices` (..., environments, k, k), weighted by environment."""
    return np.asarray((weights[..., None, None] * matrices).sum(-3))
