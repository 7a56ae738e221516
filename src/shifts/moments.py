"""An environment as its size, mean and second moment."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError
from .linalg import Array, outer, quadratic


@dataclass(frozen=True)
class Moments:
    """Moments of Z = (X, Y) about the reference mean, with Y last.

    Shapes are `n` (...), `mean` (..., d + 1) and `second` (..., d + 1, d + 1). In training
    moments the last batch axis runs over environments, the reference first. Population moments
    have n = inf.
    """

    n: Array
    mean: Array
    second: Array

    @classmethod
    def of(cls, cells: Array) -> "Moments":
        """Moments of centred cells with shape (..., cells, variables)."""
        n = cells.shape[-2]
        return cls(np.full(cells.shape[:-2], float(n)), cells.mean(-2), cells.mT @ cells / n)

    @classmethod
    def of_subsets(cls, cells: Array, members: Array) -> "Moments":
        """Moments of each subset in a (..., cells) mask. An empty subset has zero moments."""
        n = members.sum(-1).astype(float)
        share = members / np.maximum(n, 1)[..., None]
        second = share @ outer(cells).reshape(len(cells), cells.shape[1] ** 2)
        return cls(n, share @ cells, second.reshape(*n.shape, cells.shape[1], cells.shape[1]))

    @classmethod
    def stack(cls, parts: Sequence["Moments"], axis: int = 0) -> "Moments":
        """The parts along a new batch axis."""
        return cls(*(np.stack(field, axis) for field in _fields(parts)))

    @classmethod
    def concatenate(cls, parts: Sequence["Moments"], axis: int = 0) -> "Moments":
        """The parts joined along a batch axis."""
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
        """Of training moments, those of the reference environment."""
        return Moments(self.n[..., 0], self.mean[..., 0, :], self.second[..., 0, :, :])

    def once(self) -> "Moments":
        """If the whole batch is the same, a batch of one that broadcasts to it. That saves work."""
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
        """Σ w_e G_e, with shape (..., d + 1, d + 1), for weights (..., environments)."""
        return pool(weights, self.second)

    def between(self, weights: Array) -> Array:
        """Σ w_e μ_e μ_eᵀ, the part of `pooled` that is due to the environments' means."""
        return np.asarray((self.mean.mT * weights[..., None, :]) @ self.mean)

    def excess(self, weights: Array) -> Array:
        """Δ = Σ w_e (G_e − G_0), which is what the shifts add to the second moment."""
        return pool(weights, self.second - self.second[..., :1, :, :])

    def shifted_variances(self, probes: Array) -> Array:
        """The variance of pᵀZ, divided by n, in each environment but the reference.

        `probes` (..., k, d + 1) has a p in each row. The result is (..., environments − 1, k).
        """
        probes = probes[..., None, :, :]
        return np.asarray(((probes @ self.covariance[..., 1:, :, :]) * probes).sum(-1))

    def without_target(self) -> "Moments":
        """The moments of X alone."""
        return Moments(self.n, self.mean[..., :-1], self.second[..., :-1, :-1])

    def error(self, coef: Array) -> Array:
        """The mean squared error of the prediction Xᵀcoef."""
        return np.asarray(np.maximum(quadratic(self.second, residual_weights(coef)), 0))


def _fields(parts: Sequence[Moments]) -> list[list[Array]]:
    return [[p.n for p in parts], [p.mean for p in parts], [p.second for p in parts]]


def residual_weights(coef: Array) -> Array:
    """The vector v = (−β, 1), for which vᵀZ is the residual."""
    return np.concatenate([-coef, np.ones((*coef.shape[:-1], 1))], axis=-1)


def centre_of(reference_cells: Array) -> Array:
    """The mean over cells. It is exact for a constant variable, which so centres to zero."""
    first = reference_cells[0]
    return np.asarray(first + (reference_cells - first).mean(0))


def environment_moments(environments: Sequence[Array]) -> Moments:
    """Training moments from each environment's cells (X, Y), the reference first."""
    centre = centre_of(environments[0])
    return Moments.stack([Moments.of(cells - centre) for cells in environments])


def environment_weights(n: Array, scheme: str = "cells") -> Array:
    """Weights that sum to 1 over the environments. Population moments weigh the same."""
    if scheme not in ("cells", "uniform"):
        raise InputError(f"weights must be 'cells' or 'uniform', not {scheme!r}.")
    raw = n if scheme == "cells" and np.isfinite(n).all() else np.ones_like(n)
    return np.asarray(raw / raw.sum(-1, keepdims=True))


def pool(weights: Array, matrices: Array) -> Array:
    """The weighted sum of one matrix for each environment."""
    return np.asarray((weights[..., None, None] * matrices).sum(-3))
