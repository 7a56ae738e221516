"""Matrices M that bound a test shift A by E[AAᵀ] ⪯ M."""

import numpy as np
from numpy.typing import ArrayLike

from ..shifts.linalg import Array
from ..shifts.span import Span, orthonormal
from .checks import check_number, check_semidefinite


def check_bound(shift_bound: ArrayLike, d: int) -> Array:
    """Check `shift_bound`, and return it as a matrix M (d, d).

    It must be finite, symmetric and positive semi-definite.
    """
    return check_semidefinite(shift_bound, d, "shift_bound")


def isotropic_bound(gamma: float, d: int) -> Array:
    """Return the bound M = γI (d, d), for a shift in any direction with finite strength `gamma`."""
    return check_number(gamma, "gamma", finite=True) * np.eye(d)


def subspace_bound(gamma: float, subspace: ArrayLike, d: int) -> Array:
    """Return the bound M = γΠ (d, d), for a shift within the subspace on which Π projects.

    Parameters
    ----------
    gamma
        γ, the shift's finite strength.
    subspace
        Columns (d, k) that span the subspace. They need not be orthonormal.
    d
        The number of predictors.
    """
    basis = orthonormal(subspace, d, "subspace")
    return check_number(gamma, "gamma", finite=True) * basis @ basis.T


def split_bound(gamma: float, gamma_unseen: float, span: Span) -> Array:
    """Return a bound with one strength inside the training span and another outside it.

    It is M = γSSᵀ + γ′NNᵀ (d, d), the bound of Kostin, Gnecco and Yang (2024).

    Parameters
    ----------
    gamma
        γ, the finite strength along the directions S that training has seen.
    gamma_unseen
        γ′, the finite strength along the other directions N.
    span
        The span of the training shifts, such as `EquivalentModels.span`.
    """
    seen = check_number(gamma, "gamma", finite=True) * span.seen
    return seen + check_number(gamma_unseen, "gamma_unseen", finite=True) * span.unseen
