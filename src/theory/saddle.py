"""The exact minimiser of the worst-case robust risk, for a batch of problems."""

import numpy as np

from ..shifts.linalg import (
    RELATIVE_ZERO,
    Array,
    Numbers,
    Spectrum,
    abs_diagonal,
    as_matrices,
    eigh,
    matvec,
    scales_of,
)
from ..shifts.span import Span
from .trust_region import solve_trust_region

# M counts as zero outside the span if its strength there is at most this share of its trace.
NEGLIGIBLE_SHARE = 1e-14


def minimax_coef(reference: Array, span: Span, bound: Array, c_ker: Numbers) -> tuple[Array, Array]:
    """Return the coefficients with the smallest worst-case risk, and whether they abstain.

    They minimise L_0(β) + max (β⋆ − β)ᵀM(β⋆ − β), where an adversary picks β⋆ = β^S + w with w ⟂
    span and ‖w‖ ≤ c_ker. To abstain is to ignore the strongest unseen directions.

    With H = G_XX + M, the best answer to a given w is β = H⁻¹(G_XY + M(β^S + w)). Putting that into
    the adversary's optimality condition leaves a trust-region problem in w, whose multiplier is
    λ − λ_max(NᵀMN). Where it is zero, the minimiser abstains. docs/theory.md has the derivation.

    Shapes are `reference` (..., d + 1, d + 1), `bound` (..., d, d) and `c_ker` (...), and the
    results are (..., d) and (...).
    """
    gram, cross = reference[..., :-1, :-1], reference[..., :-1, -1]
    unseen, identified = span.unseen, span.identified
    inverse = _inverse_hessian(gram, bound)
    reach = bound @ unseen
    exposure = unseen @ reach
    strongest, kept = _strongest_unseen(span, bound, reach, exposure)
    exposed = strongest > NEGLIGIBLE_SHARE * np.trace(bound, axis1=-2, axis2=-1)

    curvature = as_matrices(strongest) * np.eye(gram.shape[-1]) - exposure
    step = matvec(inverse, cross - matvec(gram, identified))
    pull = np.where(exposed[..., None], -matvec(reach.mT, step), 0)
    w, slack = _solve_adversary(curvature + reach.mT @ inverse @ reach, pull, strongest, c_ker)
    step = step + matvec(inverse, matvec(reach, w))

    abstains = exposed & slack
    step = np.where(abstains[..., None], matvec(kept, step), step)  # which only removes rounding
    return identified + step, abstains


def pinned_minimax_coef(
    reference: Array, span: Span, bound: Array, c_ker: Numbers, free: Array
) -> tuple[Array, Array]:
    """Return what `minimax_coef` does, if β may differ from β^S only along some directions.

    `free` (..., d, d) projects onto those directions, and `bound` lies within them. This is the
    limit of a bound that grows infinite along all other directions.
    """
    d = free.shape[-1]
    gram, cross = reference[..., :-1, :-1], reference[..., :-1, -1]
    # Build second moments whose error is L_0 along the free directions. Along the others it is a
    # separate quadratic with its minimum at β^S, which pins the coefficients there.
    bowl = free @ gram @ free
    size = abs_diagonal(bowl).max(-1)
    bowl = bowl + as_matrices(np.where(size > 0, size, 1)) * (np.eye(d) - free)
    slope = matvec(free, cross - matvec(gram, span.identified))
    loose = np.zeros((*slope.shape[:-1], d + 1, d + 1))
    loose[..., :-1, :-1] = bowl
    loose[..., :-1, -1] = matvec(bowl, span.identified) + slope
    coef, abstains = minimax_coef(loose, span, bound, c_ker)
    return span.identified + matvec(free, coef - span.identified), abstains


def _strongest_unseen(
    span: Span, bound: Array, reach: Array, exposure: Array
) -> tuple[Array, Array]:
    """Return the bound's largest strength outside the span, and a projector that abstains there.

    The strength is the largest eigenvalue of `exposure` = NNᵀMNNᵀ, and `reach` is MNNᵀ. The
    projector keeps the steps β − β^S with (MNq)ᵀ(β − β^S) = 0 for each top eigenvector q.
    """
    d = bound.shape[-1]
    if (bound == bound[..., :1, :1] * np.eye(d)).all():  # M = γI needs no decomposition
        return np.where(span.rank < d, bound[..., 0, 0], 0), span.seen
    strengths, directions = eigh(exposure)
    top = strengths >= strengths[..., -1:] * (1 - RELATIVE_ZERO)
    frame = np.linalg.qr((reach @ directions)[..., ::-1]).Q  # the strongest first
    frame = np.where(top[..., None, ::-1], 0, frame)
    return strengths[..., -1], frame @ frame.mT


def low_rank_minimax_coef(
    reference: Array, span: Span, factor: Array, c_ker: Numbers
) -> tuple[Array, Array]:
    """Return what `minimax_coef` does, for a bound given as M = FFᵀ with F = `factor` (..., d, r).

    This is much faster when r is small.

    The adversary's w lies in the range of NNᵀF, so its problem has r dimensions instead of d. With
    FᵀNNᵀF = VΣ²Vᵀ and w = NNᵀFVΣ⁻¹u, the shift bound acts on u as Mw = FVΣu.
    """
    gram, cross = reference[..., :-1, :-1], reference[..., :-1, -1]
    spectrum = Spectrum.of(gram)
    if spectrum.singular.any():
        response = _inverse_hessian(gram, factor @ factor.mT) @ factor
    else:  # the same by Woodbury's identity, without a d × d problem for each F
        plain = spectrum.inverse() @ factor
        response = plain @ np.linalg.inv(np.eye(factor.shape[-1]) + factor.mT @ plain)
    basis = span.padded_basis
    outside = factor - basis @ (basis.mT @ factor)
    strengths, directions = eigh(outside.mT @ outside)
    strengths = np.maximum(strengths, 0)
    strongest, reach = strengths[..., -1], directions * np.sqrt(strengths)[..., None, :]
    exposed = strongest > NEGLIGIBLE_SHARE * (factor**2).sum((-2, -1))

    unbounded = spectrum.solve(cross - matvec(gram, span.identified))
    along, damping = matvec(factor.mT, unbounded), factor.mT @ response
    curvature = (strongest[..., None] - strengths)[..., None] * np.eye(factor.shape[-1])
    pull = np.where(exposed[..., None], matvec(reach.mT, matvec(damping, along) - along), 0)
    u, slack = _solve_adversary(curvature + reach.mT @ damping @ reach, pull, strongest, c_ker)
    return span.identified + unbounded + matvec(response, matvec(reach, u) - along), exposed & slack


def _inverse_hessian(gram: Array, bound: Array) -> Array:
    """Return the inverse of `gram` + `bound`, or a generalised inverse if that is singular."""
    # Rounding in M must not lend a scale to a constant predictor.
    rounding = RELATIVE_ZERO**2 * abs_diagonal(bound).max(-1, keepdims=True)
    hessian = gram + bound
    scale = scales_of(hessian, np.where(abs_diagonal(gram) == 0, rounding, 0))
    return Spectrum.of(hessian, scale).inverse()


def _solve_adversary(
    curvature: Array, pull: Array, strongest: Array, c_ker: Numbers
) -> tuple[Array, Array]:
    """Return the worst causal coefficients w outside the span, and whether the fit abstains.

    w solves the trust-region problem (`curvature` + μI) w = `pull` with ‖w‖ ≤ `c_ker`. The second
    result says whether the multiplier μ is zero.
    """
    values, vectors = eigh(curvature)
    floor = np.finfo(float).eps * strongest[..., None]
    w, multiplier = solve_trust_region(np.maximum(values, floor), matvec(vectors.mT, pull), c_ker)
    return matvec(vectors, w), multiplier == 0
