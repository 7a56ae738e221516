"""Estimate from the training shifts what the theory takes as given: the settings `auto`.

These rules are this project's additions, and docs/theory.md and docs/methods.md state them. Each
function takes a batch (...) of training draws, and returns one number (...) for each.
"""

import numpy as np

from ..shifts.linalg import Array, Spectrum, as_matrices, matvec, outer
from ..shifts.training import Training


def estimate_gamma(training: Training) -> Array:
    """Return γ as the strength of the largest training shift, or 0 if none exceeds the noise.

    It assumes that a new shift is no larger than those in training. A shift's strength is the
    squared length of its mean, less what sampling adds to that. If the span is from second moments,
    it is the largest eigenvalue of what the shift adds to the second moment of X.
    """
    moments = training.moments
    reference = training.reference[..., :-1, :-1]
    if training.span_source == "second_moment":
        gamma = np.zeros(reference.shape[:-2])
        for second in moments.iterate_shifted_seconds():
            gamma = np.maximum(
                gamma, np.linalg.eigvalsh(second[..., :-1, :-1] - reference)[..., -1]
            )
        return gamma
    variance = np.trace(reference, axis1=-2, axis2=-1)[..., None]
    noise = variance * (1 / moments.n[..., 1:] + 1 / moments.n[..., :1])
    lengths = (moments.mean[..., 1:, :-1] ** 2).sum(-1)
    return np.asarray((lengths - noise).max(-1, initial=0))


def estimate_c_ker(training: Training) -> Array:
    """Return C_ker as ‖β^S‖ · √((d − q) / q) for a span of rank q, or 0 without a span.

    It assumes that the effects along each unseen direction are as large as along a seen one.
    """
    rank = training.span.rank
    seen = np.linalg.norm(training.span.identified, axis=-1)  # which is 0 without a span
    return np.asarray(seen * np.sqrt((training.d - rank) / np.maximum(rank, 1)))


def estimate_carry_over(training: Training) -> Array:
    """Return the share, from 0 to 1, of an association in the controls that is taken for causal.

    Inside the span, OLS on the controls is β^S plus confounding. The share is the part of β^S in
    the sum of their squared lengths, after its sampling variance is taken off. It is 0 without a
    span.
    """
    span, reference = training.span, training.reference
    ols = Spectrum.of(reference[..., :-1, :-1]).solve(reference[..., :-1, -1])
    causal = np.maximum((span.identified**2).sum(-1) - estimate_identified_variance(training), 0)
    confounded = ((matvec(span.seen, ols) - span.identified) ** 2).sum(-1)
    return np.asarray(causal / np.where(causal > 0, causal + confounded, 1))


def estimate_identified_variance(training: Training) -> Array:
    """Return the sampling variance of β^S, summed over the directions of the span.

    β^S is PΔ_XY with P = S(SᵀΔ_XX S)⁻¹Sᵀ, so its error is P times that of Δ_XY − Δ_XX β^S. Each
    perturbation adds to the latter its weight times a mean over its cells: of μ_e^X r if the span
    is from means, and otherwise of X r, where r is the residual of β^S. The span and the controls'
    moments count as known, and the noise in X r as Gaussian.
    """
    moments, span, reference = training.moments, training.span, training.reference
    residual_variance = as_matrices(moments.reference.error(span.identified))
    shares = training.weights**2 / moments.n
    shares[..., 0] = 0
    if training.span_source == "mean":
        shift = moments.between(training.weights)
        noise = residual_variance * moments.between(shares)[..., :-1, :-1]
    else:
        shift = moments.excess(training.weights)
        x_times_r = reference[..., :-1, -1] - matvec(reference[..., :-1, :-1], span.identified)
        noise = residual_variance * moments.pooled(shares)[..., :-1, :-1]
        noise += as_matrices(shares.sum(-1)) * outer(x_times_r)
    basis = span.padded_basis
    inverse = Spectrum.of(basis.mT @ shift[..., :-1, :-1] @ basis).inverse()
    return np.asarray(np.trace(inverse @ basis.mT @ noise @ basis @ inverse, axis1=-2, axis2=-1))
