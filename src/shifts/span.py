"""The span of the training shifts, and the coefficients that it identifies."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from .linalg import Array, Spectrum, is_wide, matvec, scales_of
from .moments import Moments


@dataclass(frozen=True)
class Span:
    """The directions in which the training environments have shifted, and what they identify.

    `frame` (..., d, d) is an orthonormal matrix whose first `rank` (...) columns span the shifts.
    `identified` (..., d) is β^S, the part of the causal coefficients inside the span.
    """

    frame: Array
    rank: Array
    identified: Array

    @classmethod
    def empty(cls, d: int) -> "Span":
        """Return the span of rank 0 among d predictors, for training data without a shift."""
        return cls(np.eye(d), np.asarray(0), np.zeros(d))

    @classmethod
    def from_directions(
        cls, directions: Array, keep: Array, shift_moment: Array, scale: Array | None = None
    ) -> "Span":
        """Build the span of the columns of `directions` that `keep` marks, and estimate β^S in it.

        β^S regresses the target's shift on the predictors' shift within the span: β^S = S
        (SᵀΔ_XX S)⁻¹ SᵀΔ_XY, with Δ = `shift_moment`.

        Shapes are `directions` (..., d, k), the mask `keep` (..., k), `shift_moment`
        (..., d + 1, d + 1), and the predictors' `scale` (..., d).
        """
        scale = scales_of(shift_moment[..., :-1, :-1]) if scale is None else scale
        order = np.argsort(~keep, axis=-1, kind="stable")
        frame = _complete_frame(np.take_along_axis(directions, order[..., None, :], -1), scale)
        rank = np.asarray(keep.sum(-1))
        basis = np.where(_first_columns(rank, frame.shape[-1]), frame, 0)
        moment = basis.mT @ shift_moment[..., :-1, :-1] @ basis
        # Along a constant predictor, the moment holds only rounding from the other predictors.
        # That must count as zero, and not as a variable on a tiny scale.
        inside = Spectrum.of(moment, scales_of(moment, (1e-10 * scale.min(-1, keepdims=True)) ** 2))
        coordinates = inside.solve(matvec(basis.mT, shift_moment[..., :-1, -1]))
        return cls(frame, rank, matvec(basis, coordinates))

    def __getitem__(self, index: Any) -> "Span":
        """Index the leading batch axes."""
        return Span(self.frame[index], self.rank[index], self.identified[index])

    @property
    def basis(self) -> Array:
        """S (d, rank), an orthonormal basis of the span. Not for a batch, whose ranks differ."""
        return self.frame[:, : int(self.rank)]

    @property
    def padded_basis(self) -> Array:
        """The bases S of a batch (..., d, k), padded with zero columns to the largest rank or 1."""
        most = int(self.rank.max(initial=1))
        return np.where(_first_columns(self.rank, most), self.frame[..., :most], 0)

    @property
    def complement(self) -> Array:
        """N (d, d − rank), an orthonormal basis of all other directions. Not for a batch."""
        return self.frame[:, int(self.rank) :]

    @property
    def seen(self) -> Array:
        """SSᵀ (..., d, d), which projects onto the directions in which training has shifted."""
        inside = _first_columns(self.rank, self.frame.shape[-1])
        return np.asarray(np.where(inside, self.frame, 0) @ self.frame.mT)

    @property
    def unseen(self) -> Array:
        """NNᵀ (..., d, d), which projects onto the directions in which training has not shifted."""
        inside = _first_columns(self.rank, self.frame.shape[-1])
        return np.asarray(np.where(inside, 0, self.frame) @ self.frame.mT)


def predictor_scales(moments: Moments) -> Array:
    """Return the scale (..., d) of each predictor in the reference environment."""
    shifts = (moments.mean[..., :-1] ** 2).max(-2)
    return scales_of(moments.reference.second[..., :-1, :-1], elsewhere=shifts)


def _complete_frame(columns: Array, scale: Array) -> Array:
    """Return an orthonormal matrix (..., d, d) whose leading columns span those of `columns`.

    It is Q of a complete QR decomposition. That keeps small rows accurate only if they come last,
    so the rows are sorted by `scale` where the scales differ widely.
    """
    wide = is_wide(scale)
    if not wide.any():
        return np.asarray(np.linalg.qr(columns, mode="complete").Q)
    order = np.argsort(np.where(wide, -scale, 0), axis=-1, kind="stable")[..., None]
    frame = np.linalg.qr(np.take_along_axis(columns, order, -2), mode="complete").Q
    return np.take_along_axis(frame, np.argsort(order, axis=-2), -2)


def _first_columns(rank: Array, d: int) -> Array:
    """Return the mask (..., 1, d) of the first `rank` columns."""
    return np.asarray(np.arange(d) < rank[..., None, None])


def orthonormal(directions: ArrayLike, d: int, name: str) -> Array:
    """Check the directions that a user gave, and return an orthonormal basis (d, rank) of them.

    Each column of `directions` is one direction. `name` is the argument's name in error messages.
    """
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
    """Build the `Span` of directions that the user gave, instead of estimating them.

    β^S comes from second moments, so a shift in variance counts as well as one in the mean.
    """
    basis = orthonormal(directions, moments.d, "span")
    scale = predictor_scales(moments)
    if scale.ndim == 1 and is_wide(scale).all():
        # Directions that differ only in small predictors are distinct in those predictors' units.
        columns = np.asarray(directions, dtype=float).reshape(moments.d, -1) / scale[:, None]
        lengths = np.linalg.norm(columns, axis=0)
        standard = orthonormal(columns[:, lengths > 0] / lengths[lengths > 0], moments.d, "span")
        if standard.shape[1] >= basis.shape[1]:
            basis = standard * scale[:, None]
    keep = np.ones(basis.shape[1], dtype=bool)
    return Span.from_directions(basis, keep, moments.excess(weights), scale)
