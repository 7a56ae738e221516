"""Batched linear algebra on small symmetric matrices that may be singular."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Numbers = float | Array

# Eigenvalues below this share of the largest count as zero. It lies above what float32
# rounding leaves of an exact collinearity.
RELATIVE_ZERO = 1e-12
# Where scales differ by more than this factor, rounding in large variables can swamp small ones.
MAX_SCALE_RATIO = 1e4


def outer(vector: Array) -> Array:
    """Return the outer product vvᵀ (..., d, d) of each vector (..., d) with itself."""
    return np.asarray(vector[..., :, None] * vector[..., None, :])


def matvec(matrix: Array, vector: Array) -> Array:
    """Return the products Mv (..., k) of matrices (..., k, d) and vectors (..., d)."""
    return np.asarray(np.einsum("...ij,...j->...i", matrix, vector))


def quadratic_form(matrix: Array, vector: Array) -> Array:
    """Return vᵀMv (...) for matrices (..., d, d) and vectors (..., d)."""
    if matrix.ndim == vector.ndim == 3:  # each matrix meets many vectors, in one product
        applied = (vector.swapaxes(0, 1) @ matrix.mT).swapaxes(0, 1)
    else:
        applied = matvec(matrix, vector)
    return np.asarray(np.einsum("...i,...i->...", applied, vector))


def clip_below(floor: float, values: Array) -> Array:
    """Raise all `values` below `floor` to it, in place, and return the array.

    If few lie below, this is faster than `np.maximum`.
    """
    if values.min(initial=floor) < floor:
        values[values < floor] = floor
    return values


def eigh(matrix: Array) -> tuple[Array, Array]:
    """Return eigenvalues and eigenvectors like `np.linalg.eigh`, but faster for sizes 1 and 2."""
    if matrix.shape[-1] == 1:
        return matrix[..., 0], np.ones_like(matrix)
    if matrix.shape[-1] > 2:
        return np.linalg.eigh(matrix)
    a, b, c = matrix[..., 0, 0], matrix[..., 1, 0], matrix[..., 1, 1]
    # One Jacobi rotation, by the smaller angle, so that a diagonal matrix keeps every digit.
    half = (c - a) / 2
    span = half + np.copysign(np.hypot(half, b), half)
    tan = b / np.where(span == 0, 1, span)
    cos = 1 / np.sqrt(1 + tan**2)
    values = np.stack([a - tan * b, c + tan * b], -1)
    vectors = np.stack([cos, cos * tan, -cos * tan, cos], -1).reshape(matrix.shape)
    swapped = values[..., :1] > values[..., 1:]
    return (
        np.where(swapped, values[..., ::-1], values),
        np.where(swapped[..., None], vectors[..., ::-1], vectors),
    )


def _eigh_of_runs(matrix: Array) -> tuple[Array, Array]:
    """Return `np.linalg.eigh` of a batch, decomposing equal neighbouring matrices only once.

    Such runs are common, because all draws of a task share its controls.
    """
    flat = matrix.reshape(math.prod(matrix.shape[:-2]), *matrix.shape[-2:])
    is_first = np.ones(len(flat), bool)
    is_first[1:] = (flat[1:] != flat[:-1]).any((1, 2))
    values, vectors = np.linalg.eigh(flat[is_first])
    run = is_first.cumsum() - 1
    return values[run].reshape(matrix.shape[:-1]), vectors[run].reshape(matrix.shape)


def as_matrices(numbers: Numbers) -> Array:
    """Append two axes to a batch of numbers, so that it can multiply a batch of matrices."""
    return np.asarray(numbers, dtype=float)[..., None, None]


def abs_diagonal(matrix: Array) -> Array:
    """Return the absolute values (..., d) on the diagonal of matrices (..., d, d)."""
    return np.asarray(np.abs(np.diagonal(matrix, axis1=-2, axis2=-1)))


def scales_of(matrix: Array, negligible: Numbers = 0.0, elsewhere: Array | None = None) -> Array:
    """Return each variable's scale (..., d): the square root of its entry on the diagonal.

    `matrix` holds second moments (..., d, d). The scales are used as divisors, so none may be zero:
    a variable whose second moment is at most `negligible` borrows the largest scale. If it has a
    second moment (..., d) `elsewhere`, it borrows at most 1,000 times the scale that it has there.
    """
    moments = abs_diagonal(matrix)
    largest = moments.max(-1, keepdims=True)
    borrowed = np.where(largest > 0, largest, 1.0)
    if elsewhere is not None:
        borrowed = np.where(elsewhere > 0, np.minimum(borrowed, 1e6 * elsewhere), borrowed)
    return np.asarray(np.sqrt(np.where(moments > negligible, moments, borrowed)))


def is_wide(scale: Array) -> Array:
    """Return whether (..., 1) the scales (..., d) differ by a factor above `MAX_SCALE_RATIO`."""
    return np.asarray(scale.max(-1, keepdims=True) > MAX_SCALE_RATIO * scale.min(-1, keepdims=True))


@dataclass(frozen=True)
class Spectrum:
    """The eigendecomposition of symmetric matrices whose variables were brought to one scale.

    `values` (..., d) and `vectors` (..., d, d) are those of the matrix after its rows and columns
    were divided by `scale` (..., d). So its rank does not depend on the variables' units.
    """

    scale: Array
    values: Array
    vectors: Array

    @classmethod
    def of(cls, matrix: Array, scale: Array | None = None) -> "Spectrum":
        """Decompose matrices (..., d, d). By default, `scale` comes from their own diagonals."""
        scale = scales_of(matrix) if scale is None else scale
        values, vectors = _eigh_of_runs(matrix / outer(scale))
        return cls(scale, values, vectors)

    @property
    def nonzero(self) -> Array:
        """The mask (..., d) of the eigenvalues that are more than rounding."""
        size = np.abs(self.values)
        return np.asarray(size > RELATIVE_ZERO * size.max(-1, keepdims=True))

    @property
    def singular(self) -> Array:
        """Whether (...) an eigenvalue is zero."""
        return np.asarray(~self.nonzero.all(-1))

    @property
    def indefinite(self) -> Array:
        """Whether (...) an eigenvalue is negative."""
        return np.asarray((self.nonzero & (self.values < 0)).any(-1))

    @property
    def axes(self) -> Array:
        """The eigenvectors as columns, in the original units."""
        return np.asarray(self.vectors / self.scale[..., :, None])

    def _reciprocals(self) -> Array:
        """Return 1 / eigenvalue, or 0 for an eigenvalue that counts as zero."""
        return np.divide(1, self.values, out=np.zeros_like(self.values), where=self.nonzero)

    def inverse(self) -> Array:
        """Return the inverse, or a generalised inverse of a singular matrix."""
        axes = self.axes
        return np.asarray((axes * self._reciprocals()[..., None, :]) @ axes.mT)

    def solve(self, vector: Array) -> Array:
        """Solve the linear system: return `inverse()` times the vectors (..., d)."""
        axes = self.axes
        return matvec(axes, self._reciprocals() * matvec(axes.mT, vector))


def whitening(covariance: Array, elsewhere: Array | None = None) -> tuple[Array, Array]:
    """Return the matrix W that whitens a covariance C, so that W C Wᵀ = I, and W's inverse.

    A direction without variance gets a tiny one: a shift along it then stands out, and the
    absence of a shift adds nothing. `elsewhere` is as in `scales_of`.
    """
    spectrum = Spectrum.of(covariance, scales_of(covariance, elsewhere=elsewhere))
    spread = np.sqrt(np.maximum(spectrum.values, RELATIVE_ZERO))[..., None, :]
    colour = spectrum.vectors * spread * spectrum.scale[..., :, None]
    return (spectrum.axes / spread).mT, colour


def slices(stop: int, step: int, start: int = 0) -> list[slice]:
    """Split range(start, stop) into slices of `step` items. A step below 1 counts as 1."""
    step = max(step, 1)
    return [slice(first, min(first + step, stop)) for first in range(start, stop, step)]
