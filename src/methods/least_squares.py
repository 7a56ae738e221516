"""Minimise vᵀQv over v = (−β, 1), the form that most methods share."""

import numpy as np

from ..shifts.linalg import Array, Numbers, Spectrum, apply, as_matrices, units
from .result import Fit, Status


def least_squares(moment: Array) -> Fit:
    """The stationary point of the quadratic form, which is its minimum unless it is indefinite."""
    spectrum = Spectrum.of(moment[..., :-1, :-1])
    status = np.select(
        [spectrum.indefinite, spectrum.singular], [Status.INDEFINITE, Status.SINGULAR], Status.OK
    )
    return Fit(spectrum.solve(moment[..., :-1, -1]), status)


def penalised(base: Array, penalty: Array, strength: Numbers) -> Fit:
    """Least squares on base + strength · penalty. An infinite strength gives the limit."""
    infinite = np.isinf(strength)
    fit = least_squares(base + as_matrices(np.where(infinite, 0, strength)) * penalty)
    if not infinite.any():
        return fit
    limit = _limit(base, penalty)
    return Fit(
        np.where(infinite[..., None], limit.coef, fit.coef),
        np.where(infinite, limit.status, fit.status),
    )


def _limit(base: Array, penalty: Array) -> Fit:
    """Satisfy the penalty first, and let `base` decide the directions that it leaves free."""
    gram = base[..., :-1, :-1]
    first = Spectrum.of(penalty[..., :-1, :-1], units(gram))
    coef = first.solve(penalty[..., :-1, -1])
    free = first.axes * ~first.nonzero[..., None, :]
    second = Spectrum.of(free.mT @ gram @ free, np.ones_like(first.scale))
    coef = coef + apply(free, second.solve(apply(free.mT, base[..., :-1, -1] - apply(gram, coef))))
    undetermined = first.nonzero.sum(-1) + second.nonzero.sum(-1) < gram.shape[-1]
    status = np.select(
        [first.indefinite, undetermined], [Status.INDEFINITE, Status.SINGULAR], Status.OK
    )
    return Fit(coef, status)
