"""Least squares from a matrix Q of second moments, which most methods come down to.

The mean squared error of the coefficients β is vᵀQv, with v = (−β, 1).
"""

import numpy as np

from ..shifts.linalg import (
    RELATIVE_ZERO,
    Array,
    Numbers,
    Spectrum,
    abs_diagonal,
    as_matrices,
    matvec,
    outer,
    scales_of,
)
from .fit import Fit, Status

# Beyond this strength, adding the penalty to the base would round away too much of the base.
LARGE_STRENGTH = 1e4
# From so many predictors on, a plain solve is several times faster than the eigenvalues.
MANY_PREDICTORS = 5
# That solve is used only if all eigenvalues of the scaled matrix exceed this.
MIN_CLEAR_EIGENVALUE = 1e-6


def least_squares(moment: Array) -> Fit:
    """Return the least-squares fit for the second moments `moment`, with its status.

    `moment` is Q (..., d + 1, d + 1), with the target last. If Q is indefinite, the result is a
    stationary point and no minimum.
    """
    gram, cross = moment[..., :-1, :-1], moment[..., :-1, -1]
    if gram.shape[-1] >= MANY_PREDICTORS and _is_clearly_definite(gram / outer(scales_of(gram))):
        return Fit(solve_by_elimination(moment), np.full(gram.shape[:-2], Status.OK))
    spectrum = Spectrum.of(gram)
    return Fit(spectrum.solve(cross), _status(spectrum))


def solve_by_elimination(moment: Array) -> Array:
    """Return the least-squares coefficients (..., d), by Gaussian elimination.

    The predictors' block of `moment` must not be singular.
    """
    scale = scales_of(moment[..., :-1, :-1])
    gram, cross = moment[..., :-1, :-1] / outer(scale), moment[..., :-1, -1] / scale
    return np.asarray(np.linalg.solve(gram, cross[..., None])[..., 0] / scale)


def _is_clearly_definite(matrices: Array) -> bool:
    """Return whether all eigenvalues of all the matrices exceed `MIN_CLEAR_EIGENVALUE`."""
    try:
        np.linalg.cholesky(matrices - MIN_CLEAR_EIGENVALUE * np.eye(matrices.shape[-1]))
    except np.linalg.LinAlgError:
        return False
    return True


def add_ridge(moment: Array, penalty: Numbers) -> Array:
    """Return the second moments whose error is that of `moment` plus `penalty` · ‖β‖².

    An infinite penalty adds nothing here; `zero_where_infinite` gives its limit. The penalty is
    diagonal, so the scaling in `least_squares` copes with any finite strength.
    """
    on_predictors = np.diag([1.0] * (moment.shape[-1] - 1) + [0.0])
    return np.asarray(moment + as_matrices(np.where(np.isinf(penalty), 0, penalty)) * on_predictors)


def zero_where_infinite(fitted: Fit, penalty: Numbers) -> Fit:
    """Return the fit, with the limit β = 0 wherever the ridge `penalty` is infinite."""
    limit = Fit(np.zeros(fitted.coef.shape[-1]), np.asarray(Status.OK))
    return limit.where(np.isinf(penalty), fitted)


def solve_penalised(base: Array, penalty: Array, strength: Numbers) -> Fit:
    """Return the least-squares fit for the second moments base + strength · penalty.

    An infinite strength gives the limit.

    `base` and `penalty` are (..., d + 1, d + 1), and `strength` broadcasts against (...).
    """
    large, infinite = np.greater(strength, LARGE_STRENGTH), np.isinf(strength)
    fit = least_squares(base + as_matrices(np.where(large, 0, strength)) * penalty)
    if (large & ~infinite).any():
        return _solve_strong(base, penalty, np.maximum(strength, LARGE_STRENGTH)).where(large, fit)
    if infinite.any():
        return _solve_strong(base, penalty, np.inf).where(infinite, fit)
    return fit


def _status(spectrum: Spectrum) -> Array:
    """Return the `Status` code of each solved system: indefinite, else singular, else ok."""
    return np.select(
        [spectrum.indefinite, spectrum.singular], [Status.INDEFINITE, Status.SINGULAR], Status.OK
    )


def _solve_strong(base: Array, penalty: Array, strength: Numbers) -> Fit:
    """Solve least squares on base + strength · penalty, for a very large or infinite strength.

    Adding the two would round `base` away. So this satisfies the penalty first, and then solves for
    the correction that `base` asks for.

    In the penalty's eigenbasis the system is (G + sΛ)c = g + sp. Dividing each coordinate by
    √(1 + |sλ|) keeps every term bounded, up to s = inf, where `base` decides only the directions
    that the penalty leaves free.
    """
    gram = base[..., :-1, :-1]
    pull = penalty[..., :-1, :-1]
    first = Spectrum.of(pull, scales_of(gram, elsewhere=abs_diagonal(pull)))
    axes = first.axes
    bound = first.nonzero & (np.abs(first.values) > RELATIVE_ZERO**2)
    values = np.where(bound, first.values, 0)
    g, p = matvec(axes.mT, base[..., :-1, -1]), matvec(axes.mT, penalty[..., :-1, -1])
    gram = axes.mT @ gram @ axes

    # Along a free direction p is rounding, unless the penalty is indefinite. Then there is no
    # limit, and only a finite strength heeds it.
    weakness = 1 / np.asarray(strength, dtype=float)[..., None]
    target_moment = base[..., -1, -1] + abs_diagonal(penalty)[..., -1]
    size = np.maximum(np.abs(values).max(-1), 1) * target_moment
    heeded = bound | ((p**2 > RELATIVE_ZERO * size[..., None]) & (weakness > 0))
    total = np.where(heeded, weakness + np.abs(values), 1)
    q = np.where(heeded, p, 0) / total  # sp / (1 + |sλ|)
    damping = np.sqrt(np.where(bound, weakness / total, 1))  # 1 / √(1 + |sλ|)

    start = np.sign(values) * q
    system = gram * outer(damping) + (values / total)[..., None] * np.eye(gram.shape[-1])
    second = Spectrum.of(system, np.ones_like(damping))
    correction = damping * second.solve(damping * (g + q - matvec(gram, start)))
    return Fit(matvec(axes, start + correction), _status(second))
