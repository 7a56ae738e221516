"""Matrices M that bound a test shift A by E[AAᵀ] ⪯ M."""

import numpy as np
from numpy.typing import ArrayLike

from ..shifts.linalg import Array
from ..shifts.span import Span, orthonormal
from .checks import check_number, check_semidefinite


def check_bound(shift_bound: ArrayLike, d: int) -> Array:
    """Any symmetric positive semi-definite d × d matrix."""
    return check_semidefinite(shift_bound, d, "shift_bound")


def isotropic_bound(gamma: float, d: int) -> Array:
    """γI: the shift may point anywhere."""
    return check_number(gamma, "gamma", finite=True) * np.eye(d)


def subspace_bound(gamma: float, subspace: ArrayLike, d: int) -> Array:
    """γΠ: the shift stays within the span of the columns of `subspace`."""
    basis = orthonormal(subspace, d, "subspace")
    return check_number(gamma, "gamma", finite=True) * basis @ basis.T


def split_bound(gamma: float, gamma_unseen: float, span: Span) -> Array:
    """γSSᵀ + γ′NNᵀ: one strength for the directions seen in training, another for the rest."""
    seen = check_number(gamma, "gamma", finite=True) * span.seen
    return seen + check_number(gamma_unseen, "gamma_unseen", finite=True) * span.unseen
