"""Whether a test environment has shifted, and how much of the shift training showed."""

import numpy as np
import scipy  # which loads `special` on first use

from .linalg import Array, Spectrum, as_matrices
from .moments import Moments
from .span import Span


def overlap(span: Span, shifts: Array) -> Array:
    """Return the share of each mean shift's squared length that lies inside the span.

    That is ‖Sᵀm‖² / ‖m‖² for each row m of `shifts` (..., shifts, d). A zero shift has overlap 0.
    """
    total = (shifts**2).sum(-1)
    inside = np.square(span.padded_basis.mT @ np.ascontiguousarray(shifts.mT)).sum(-2)
    share = inside / np.where(total > 0, total, 1)
    share[(share > 1) | ((span.rank[..., None] == shifts.shape[-1]) & (total > 0))] = 1
    return np.asarray(share)


def hotelling_p_value(reference: Moments, other: Moments) -> Array:
    """Return the p-value of Hotelling's test that two sets of cells have the same mean.

    Directions in which the cells do not vary are left out.
    """
    n0, n = reference.n, other.n
    scatter = as_matrices(n0) * reference.covariance + as_matrices(n) * other.covariance
    difference = other.mean - reference.mean
    if Spectrum.of(reference.covariance).singular.any():
        spectrum = Spectrum.of(scatter)
        solved, d = spectrum.solve(difference), np.maximum(spectrum.nonzero.sum(-1), 1)
    else:  # then no pooled scatter is singular, and a plain solve is several times faster
        solved, d = np.linalg.solve(scatter, difference[..., None])[..., 0], difference.shape[-1]
    freedom = np.maximum(n0 + n - d - 1, 1)
    distance = np.maximum((solved * difference).sum(-1), 0)
    return np.asarray(scipy.special.fdtrc(d, freedom, n0 * n / (n0 + n) * distance * freedom / d))
