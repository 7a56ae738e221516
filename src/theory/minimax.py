"""The smallest worst-case risk that any coefficients can promise."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..shifts.linalg import RELATIVE_ZERO, Array, Spectrum, abs_diagonal, scales_of
from ..shifts.span import orthonormal
from .bounds import check_bound
from .checks import check_number
from .equivalence import EquivalentModels
from .risk import risk_interval
from .saddle import minimax_coef


@dataclass(frozen=True)
class Minimax:
    """The smallest worst-case risk that a linear predictor can have, and its coefficients.

    Attributes
    ----------
    coef
        The minimiser β (d).
    risk
        Its identifiable robust risk, which is the minimax risk.
    abstains
        Whether it ignores the strongest unseen directions.
    """

    coef: Array
    risk: float
    abstains: bool


def minimax(models: EquivalentModels, shift_bound: ArrayLike) -> Minimax:
    """Minimise the upper end of the risk interval, exactly (Kostin, Gnecco and Yang 2024).

    The objective is L_0(β) + max (β⋆ − β)ᵀM(β⋆ − β), with the maximum over the models.

    Parameters
    ----------
    models
        The models that fit the training data.
    shift_bound
        M (d, d), which bounds the test shift by E[AAᵀ] ⪯ M.

    Returns
    -------
    Minimax
        The minimiser, its risk, and whether it abstains.
    """
    bound = check_bound(shift_bound, models.d)
    coef, abstains = minimax_coef(models.reference.second, models.span, bound, models.c_ker)
    return Minimax(coef, risk_interval(models, coef, bound).upper, bool(abstains))


def abstention_threshold(
    models: EquivalentModels,
    gamma: float,
    seen: ArrayLike | None = None,
    unseen: ArrayLike | None = None,
) -> float:
    """Return the strength of unseen shifts from which Rob-ID ignores their directions.

    That is the least γ′ at which the minimiser under M = γS₁S₁ᵀ + γ′RRᵀ has Rᵀβ = 0.

    It is ‖Rᵀ∇F(β₀)‖ / (2 C_ker), where β₀ minimises F(β) = L_0(β) + γ‖S₁ᵀ(β − β^S)‖² under
    Rᵀβ = 0 (Kostin, Gnecco and Yang 2024).

    Parameters
    ----------
    models
        The models that fit the training data.
    gamma
        γ, the strength of the shift along S₁.
    seen
        Columns (d, k) that span S₁. The default is the whole span of the training shifts.
    unseen
        Columns (d, l) that span R. The default is that span's complement.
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
        reduced = free.T @ hessian @ free
        scale = scales_of(reduced, RELATIVE_ZERO**2 * abs_diagonal(reduced).max())
        coef = free @ Spectrum.of(reduced, scale).solve(free.T @ linear)
    half_gradient = float(np.linalg.norm(r.T @ (hessian @ coef - linear)))
    if models.c_ker == 0:
        return np.inf if half_gradient > 0 else 0.0
    return half_gradient / models.c_ker
