"""The span of the training shifts, and the coefficients that it identifies."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from .linalg import Array, Spectrum, apply
from .moments import Moments, excess_moment


@dataclass(frozen=True)
class Span:
    """An orthonormal `frame` (..., d, d) whose first `rank` columns span the training shifts.

    `identified` is β^S, the part of the causal coefficients inside the span.
    """

    frame: Array
    rank: Array
    identified: Array

    @classmethod
    def empty(cls, d: int) -> "Span":
        return cls(np.eye(d), np.asarray(0), np.zeros(d))

    @classmethod
    def from_directions(cls, directions: Array, keep: Array, shift_moment: Array) -> "Span":
        """The span of the kept columns, with β^S = S (SᵀΔ_XX S)⁻¹ SᵀΔ_XY for Δ = `shift_moment`."""
        order = np.argsort(~keep, axis=-1, kind="stable")
        kept_first = np.take_along_axis(directions, order[..., None, :], -1)
        frame = np.linalg.qr(kept_first, mode="complete").Q
        rank = np.asarray(keep.sum(-1))
        basis = frame * _leading(rank, frame.shape[-1])
        inside = Spectrum.of(basis.mT @ shift_moment[..., :-1, :-1] @ basis)
        coordinates = inside.solve(apply(basis.mT, shift_moment[..., :-1, -1]))
        return cls(frame, rank, apply(basis, coordinates))

    @property
    def basis(self) -> Array:
        """S, with shape d × rank. Not for a batch, whose ranks differ."""
        return self.frame[:, : int(self.rank)]

    @property
    def complement(self) -> Array:
        """N, with shape d × (d − rank). Not for a batch."""
        return self.frame[:, int(self.rank) :]

    @property
    def seen(self) -> Array:
        """The projector SSᵀ."""
        return np.asarray((self.frame * _leading(self.rank, self.frame.shape[-1])) @ self.frame.mT)

    @property
    def unseen(self) -> Array:
        """The projector NNᵀ."""
        return np.asarray((self.frame * ~_leading(self.rank, self.frame.shape[-1])) @ self.frame.mT)


def _leading(rank: Array, d: int) -> Array:
    return np.asarray(np.arange(d) < rank[..., None, None])


def orthonormal(directions: ArrayLike, d: int, name: str) -> Array:
    """An orthonormal basis of the columns of a user's argument called `name`."""
    columns = np.asarray(directions, dtype=float)
    columns = columns[:, None] if columns.ndim == 1 else columns
    if columns.ndim != 2 or len(columns) != d:
        raise InputError(
            f"{name} must have {d} rows, one for each predictor, and one column for each "
            f"direction; its shape is {columns.shape}."
        )
    if not np.isfinite(columns).all():
        raise InputError(f"{name} contains NaN or infinity. Give finite directions.")
    left, values, _ = np.linalg.svd(columns, full_matrices=False)
    return np.asarray(left[:, values > 1e-10 * values.max(initial=0)])


def given_span(moments: Moments, weights: Array, directions: ArrayLike) -> Span:
    """A span that the user knows. β^S comes from second moments, so any kind of shift counts."""
    basis = orthonormal(directions, moments.d, "span")
    keep = np.ones(basis.shape[1], dtype=bool)
    return Span.from_directions(basis, keep, excess_moment(moments, weights))
