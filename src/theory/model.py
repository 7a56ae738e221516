"""The linear model X = A + η, Y = β⋆ᵀX + ξ, in which only the shift A changes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..shifts.linalg import Array, outer
from ..shifts.moments import Moments, residual_weights
from .bounds import check_bound
from .checks import check_array, check_semidefinite


@dataclass(frozen=True)
class Shift:
    """A Gaussian shift A, with E[AAᵀ] = covariance + mean meanᵀ.

    Parameters
    ----------
    mean
        E[A], with shape (d).
    covariance
        Cov(A), with shape (d, d). Without it the shift moves the mean alone.
    """

    mean: ArrayLike
    covariance: ArrayLike | None = None

    def checked(self, d: int) -> tuple[Array, Array]:
        """Check the shift, and return its mean (d) and its covariance (d, d) as arrays."""
        spread = np.zeros((d, d)) if self.covariance is None else self.covariance
        return check_array(self.mean, (d,), "mean"), check_semidefinite(spread, d, "covariance")


@dataclass(frozen=True)
class LinearModel:
    """The model X = A + η and Y = β⋆ᵀX + ξ (Kostin, Gnecco and Yang 2024).

    A is an environment's shift, and the Gaussian noise (η, ξ) has the same law in all of them.

    Parameters
    ----------
    coef
        The causal coefficients β⋆ (d).
    noise_covariance
        The covariance (d + 1, d + 1) of (η, ξ), with ξ last.
    """

    coef: Array
    noise_covariance: Array

    def __post_init__(self) -> None:
        d = np.size(self.coef)
        noise = check_semidefinite(self.noise_covariance, d + 1, "noise_covariance")
        object.__setattr__(self, "coef", check_array(self.coef, (d,), "coef"))
        object.__setattr__(self, "noise_covariance", noise)

    @property
    def d(self) -> int:
        """The number of predictors."""
        return len(self.coef)

    def moments(self, shifts: Sequence[Shift] = ()) -> Moments:
        """Return the population moments of the reference and then of each shift's environment.

        Their batch shape is (1 + shifts).
        """
        laws = [self._law(shift) for shift in (None, *shifts)]
        mean = np.array([mean for mean, _ in laws])
        second = np.array([covariance for _, covariance in laws]) + outer(mean)
        return Moments(np.full(len(laws), np.inf), mean, second)

    def sample(self, n: int, rng: np.random.Generator, shift: Shift | None = None) -> Array:
        """Draw n rows (X, Y), with shape (n, d + 1), under `shift` or else from the reference."""
        inputs = _draw_gaussian(rng, n, np.zeros(self.d + 1), self.noise_covariance)
        if shift is not None:
            inputs[:, :-1] += _draw_gaussian(rng, n, *shift.checked(self.d))
        x = inputs[:, :-1]
        return np.column_stack([x, x @ self.coef + inputs[:, -1]])

    def robust_risk(self, coef: ArrayLike, shift_bound: ArrayLike) -> float:
        """Return the largest error of `coef` over all shifts with E[AAᵀ] ⪯ `shift_bound`.

        It is L_0(β) + (β⋆ − β)ᵀM(β⋆ − β), for β = `coef` (d) and M = `shift_bound` (d, d).
        """
        beta = check_array(coef, (self.d,), "coef")
        v, miss = residual_weights(beta), self.coef - beta
        return float(v @ self._law(None)[1] @ v + miss @ check_bound(shift_bound, self.d) @ miss)

    def _law(self, shift: Shift | None) -> tuple[Array, Array]:
        """Return the mean and the covariance of (X, Y) under `shift`, or else in the reference."""
        mean, covariance = np.zeros(self.d + 1), self.noise_covariance.copy()
        if shift is not None:
            mean[:-1], spread = shift.checked(self.d)
            covariance[:-1, :-1] += spread
        mixing = np.eye(self.d + 1)
        mixing[-1, :-1] = self.coef
        return mixing @ mean, mixing @ covariance @ mixing.T


def _draw_gaussian(rng: np.random.Generator, n: int, mean: Array, covariance: Array) -> Array:
    """Draw n rows from a multivariate normal distribution, whose covariance may be singular."""
    values, vectors = np.linalg.eigh(covariance)
    root = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
    return np.asarray(mean + rng.standard_normal((n, len(mean))) @ root)
