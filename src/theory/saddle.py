"""The exact minimiser of the worst-case robust risk, for a batch of problems."""

import numpy as np

from ..shifts.linalg import (
    RELATIVE_ZERO,
    Array,
    Numbers,
    Spectrum,
    apply,
    as_matrices,
    diagonal,
    units,
)
from ..shifts.span import Span
from .trust_region import trust_region


def minimax_coef(reference: Array, span: Span, bound: Array, c_ker: Numbers) -> tuple[Array, Array]:
    """Minimise L_0(β) + max (β⋆ − β)ᵀM(β⋆ − β) over β⋆ = β^S + w, w ⟂ span, ‖w‖ ≤ c_ker.

    Returns the minimiser and whether it abstains. With H = G_XX + M, the best answer to a given
    w is β = H⁻¹(G_XY + M(β^S + w)). Putting that into the adversary's optimality condition
    leaves a trust-region problem in w, whose multiplier is λ − λ_max(NᵀMN). Where it is zero,
    the minimiser abstains. docs/theory.md has the derivation.

    Shapes are `reference` (..., d + 1, d + 1), `bound` (..., d, d) and `c_ker` (...), and the
    results are (..., d) and (...).
    """
    gram, cross = reference[..., :-1, :-1], reference[..., :-1, -1]
    unseen, identified = span.unseen, span.identified
    # Rounding in M must not lend a scale to a constant predictor.
    rounding = RELATIVE_ZERO**2 * diagonal(bound).max(-1, keepdims=True) * (diagonal(gram) == 0)
    hessian = gram + bound
    inverse = Spectrum.of(hessian, units(hessian, rounding)).inverse()
    reach = bound @ unseen
    exposure = unseen @ reach
    strengths, directions = np.linalg.eigh(exposure)
    strongest = strengths[..., -1]
    exposed = strongest > 1e-14 * np.trace(bound, axis1=-2, axis2=-1)

    curvature = as_matrices(strongest) * np.eye(gram.shape[-1]) - exposure
    values, vectors = np.linalg.eigh(curvature + reach.mT @ inverse @ reach)
    step = apply(inverse, cross - apply(gram, identified))
    pull = -apply(vectors.mT, apply(reach.mT, step)) * exposed[..., None]
    floor = np.finfo(float).eps * strongest[..., None]
    w, multiplier = trust_region(np.maximum(values, floor), pull, c_ker)
    step = step + apply(inverse, apply(reach, apply(vectors, w)))

    abstains = exposed & (multiplier == 0)
    top = strengths >= strongest[..., None] * (1 - RELATIVE_ZERO)
    # Abstaining means (MNq)ᵀ(β − β^S) = 0 for each top eigenvector q; remove the rounding.
    frame = np.linalg.qr((reach @ directions)[..., ::-1]).Q * ~top[..., None, ::-1]
    step = np.where(abstains[..., None], apply(frame, apply(frame.mT, step)), step)
    return identified + step, abstains
