"""The span of the training shifts, and the coefficients that it identifies."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from .linalg import Array, Spectrum, apply, is_wide, units
from .moments import Moments


@dataclass(frozen=True)
class Span:
    """An orthonormal `frame` (..., d, d) whose first `rank` columns span the training shifts.

    `rank` has shape (...). `identified` (..., d) is β^S, the part of the causal coefficients
    inside the span.
    """

    frame: Array
    rank: Array
    identified: Array

    @classmethod
    def empty(cls, d: int) -> "Span":
        """The span of no shift, among d predictors."""
        return cls(np.eye(d), np.asarray(0), np.zeros(d))

    @classmethod
    def from_directions(
        cls, directions: Array, keep: Array, shift_moment: Array, scale: Array | None = None
    ) -> "Span":
        """The span of the kept columns, with β^S = S (SᵀΔ_XX S)⁻¹ SᵀΔ_XY for Δ = `shift_moment`.

        Shapes are `directions` (..., d, k), the mask `keep` (..., k), `shift_moment`
        (..., d + 1, d + 1), and the predictors' `scale` (..., d).
        """
        scale = units(shift_moment[..., :-1, :-1]) if scale is None else scale
        order = np.argsort(~keep, axis=-1, kind="stable")
        frame = _frame(np.take_along_axis(directions, order[..., None, :], -1), scale)
        rank = np.asarray(keep.sum(-1))
        basis = np.where(_leading(rank, frame.shape[-1]), frame, 0)
        moment = basis.mT @ shift_moment[..., :-1, :-1] @ basis
        # Along a constant predictor there is only what rounding in the frame lets in of the rest.
        inside = Spectrum.of(moment, units(moment, (1e-10 * scale.min(-1, keepdims=True)) ** 2))
        coordinates = inside.solve(apply(basis.mT, shift_moment[..., :-1, -1]))
        return cls(frame, rank, apply(basis, coordinates))

    def __getitem__(self, index: Any) -> "Span":
        """Index the leading batch axes."""
        return Span(self.frame[index], self.rank[index], self.identified[index])

    @property
    def basis(self) -> Array:
        """S, with shape d × rank. Not for a batch, whose ranks differ."""
        return self.frame[:, : int(self.rank)]

    @property
    def padded_basis(self) -> Array:
        """S for a batch, (..., d, k), with columns of zeros up to the largest rank or 1."""
        most = int(self.rank.max(initial=1))
        return np.where(_leading(self.rank, most), self.frame[..., :most], 0)

    @property
    def complement(self) -> Array:
        """N, with shape d × (d − rank). Not for a batch."""
        return self.frame[:, int(self.rank) :]

    @property
    def seen(self) -> Array:
        """The projector SSᵀ."""
        inside = _leading(self.rank, self.frame.shape[-1])
        return np.asarray(np.where(inside, self.frame, 0) @ self.frame.mT)

    @property
    def unseen(self) -> Array:
        """The projector NNᵀ."""
        inside = _leading(self.rank, self.frame.shape[-1])
        return np.asarray(np.where(inside, 0, self.frame) @ self.frame.mT)


def predictor_units(moments: Moments) -> Array:
    """The scale (..., d) of each predictor in the reference environment."""
    shifts = (moments.mean[..., :-1] ** 2).max(-2)
    return units(moments.reference.second[..., :-1, :-1], elsewhere=shifts)


def _frame(columns: Array, scale: Array) -> Array:
    """Q of a complete QR decomposition, which keeps small rows accurate if they come last."""
    wide = is_wide(scale)
    if not wide.any():
        return np.asarray(np.linalg.qr(columns, mode="complete").Q)
    order = np.argsort(np.where(wide, -scale, 0), axis=-1, kind="stable")[..., None]
    frame = np.linalg.qr(np.take_along_axis(columns, order, -2), mode="complete").Q
    return np.take_along_axis(frame, np.argsort(order, axis=-2), -2)


def _leading(rank: Array, d: int) -> Array:
    """The mask (..., 1, d) of the first `rank` columns."""
    return np.asarray(np.arange(d) < rank[..., None, None])


def orthonormal(directions: ArrayLike, d: int, name: str) -> Array:
    """An orthonormal basis (d, rank) of the columns of a user's argument called `name`."""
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
    scale = predictor_units(moments)
    if scale.ndim == 1 and is_wide(scale).all():
        # Directions that differ only in small predictors are distinct in those predictors' units.
        columns = np.asarray(directions, dtype=float).reshape(moments.d, -1) / scale[:, None]
        lengths = np.linalg.norm(columns, axis=0)
        standard = orthonormal(columns[:, lengths > 0] / lengths[lengths > 0], moments.d, "span")
        if standard.shape[1] >= basis.shape[1]:
            basis = standard * scale[:, None]
    keep = np.ones(basis.shape[1], dtype=bool)
    return Span.from_directions(basis, keep, moments.excess(weights), scale)
