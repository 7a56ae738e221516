"""The smallest worst-case risk that any coefficients can promise."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..shifts.linalg import Array, Spectrum
from ..shifts.span import orthonormal
from .bounds import check_bound
from .checks import check_number
from .equivalence import EquivalentModels
from .risk import worst_case
from .saddle import minimax_coef


@dataclass(frozen=True)
class Minimax:
    """The minimiser, its worst-case risk, and whether it ignores the strongest unseen shifts."""

    coef: Array
    risk: float
    abstains: bool


def minimax(models: EquivalentModels, shift_bound: ArrayLike) -> Minimax:
    """Minimise the upper end of the risk interval, exactly."""
    bound = check_bound(shift_bound, models.d)
    coef, abstains = minimax_coef(models.reference.second, models.span, bound, models.c_ker)
    return Minimax(coef, worst_case(models, coef, bound).risk, bool(abstains))


def abstention_threshold(
    models: EquivalentModels,
    gamma: float,
    seen: ArrayLike | None = None,
    unseen: ArrayLike | None = None,
) -> float:
    """The γ′ from which the minimiser under M = γS₁S₁ᵀ + γ′RRᵀ has Rᵀβ = 0.

    `seen` spans S₁ and `unseen` spans R. They default to the whole span and its complement.
    """
    span, d = models.span, models.d
    s = span.basis if seen is None else orthonormal(seen, d, "seen")
    r = span.complement if unseen is None else orthonormal(unseen, d, "unseen")
    if not np.allclose(span.unseen @ s, 0, atol=1e-8):
        raise InputError("seen must lie inside the span of the training shifts.")
    if not np.allclose(span.seen @ r, 0, atol=1e-8):
        raise InputError("unseen must be orthogonal to the span of the training shifts.")
    penalty = check_number(gamma, "gamma", finite=True) * s @ s.T
    hessian = models.reference.second[:-1, :-1] + penalty
    linear = models.reference.second[:-1, -1] + penalty @ span.identified
    free = np.linalg.qr(r, mode="complete").Q[:, r.shape[1] :]
    coef = np.zeros(d)
    if free.size:
        coef = free @ Spectrum.of(free.T @ hessian @ free).solve(free.T @ linear)
    half_gradient = float(np.linalg.norm(r.T @ (hessian @ coef - linear)))
    if models.c_ker == 0:
        return np.inf if half_gradient > 0 else 0.0
    return half_gradient / models.c_ker
