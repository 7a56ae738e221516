"""Bounds on the test shift that may be infinite along some directions."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..shifts.linalg import Array
from ..shifts.span import Span, orthonormal
from .bounds import check_bound, isotropic_bound, split_bound, subspace_bound
from .checks import check_number
from .equivalence import EquivalentModels
from .risk import RiskInterval, risk_interval
from .saddle import minimax_coef, pinned_minimax_coef

# Two directions count as orthogonal if their cosine is at most this.
ORTHOGONAL = 1e-10


@dataclass(frozen=True)
class ExtendedBound:
    """A bound M on the test shift that may be infinite along some directions.

    It is the limit of M = `finite` + γBBᵀ as γ grows, for the orthonormal columns B = `unlimited`.

    Shapes are (d, d) and (d, k), with k = 0 for an ordinary bound. The constructors mirror those
    in `bounds`. They ensure that the two parts are orthogonal and that at most one of them
    reaches outside the span, which lets each be treated alone.
    """

    finite: Array
    unlimited: Array

    @classmethod
    def of(cls, shift_bound: ArrayLike, d: int) -> "ExtendedBound":
        """Check a finite matrix M (d, d), and return it as a bound without infinite directions."""
        return cls(check_bound(shift_bound, d), np.zeros((d, 0)))

    @classmethod
    def isotropic(cls, gamma: float, d: int) -> "ExtendedBound":
        """Return the bound M = γI, for a shift in any direction. `gamma` may be infinite."""
        strength, unlimited = _split_strength(gamma, "gamma", np.eye(d))
        return cls(isotropic_bound(strength, d), unlimited)

    @classmethod
    def subspace(cls, gamma: float, subspace: ArrayLike, d: int) -> "ExtendedBound":
        """Return the bound M = γΠ, where Π projects on `subspace`. `gamma` may be infinite."""
        strength, unlimited = _split_strength(gamma, "gamma", orthonormal(subspace, d, "subspace"))
        return cls(subspace_bound(strength, subspace, d), unlimited)

    @classmethod
    def split(cls, gamma: float, gamma_unseen: float, span: Span) -> "ExtendedBound":
        """Return the bound with the strength `gamma` inside the span and `gamma_unseen` outside.

        That is M = γSSᵀ + γ′NNᵀ. Either strength may be infinite.
        """
        seen, inside = _split_strength(gamma, "gamma", span.basis)
        unseen, outside = _split_strength(gamma_unseen, "gamma_unseen", span.complement)
        return cls(split_bound(seen, unseen, span), np.hstack([inside, outside]))

    @property
    def matrix(self) -> Array:
        """M (d, d), with ±inf in the entries that grow with γ."""
        projector = self.unlimited @ self.unlimited.T
        return np.where(np.abs(projector) > ORTHOGONAL, np.copysign(np.inf, projector), self.finite)

    def minimiser(self, models: EquivalentModels) -> tuple[Array, bool]:
        """Return the minimax coefficients (d) under this bound, and whether they abstain.

        The models lie symmetrically about β^S, so the infinite part demands Bᵀ(β − β^S) = 0.
        The finite part decides the other directions.
        """
        span, moment = models.span, models.reference.second
        if not self.unlimited.size:
            coef, abstains = minimax_coef(moment, span, self.finite, models.c_ker)
            return coef, bool(abstains)
        exposed = bool((np.abs(self.unlimited.T @ span.complement) > ORTHOGONAL).any())
        if self.unlimited.shape[1] == models.d:
            return span.identified.copy(), exposed
        free = np.eye(models.d) - self.unlimited @ self.unlimited.T
        coef, abstains = pinned_minimax_coef(moment, span, self.finite, models.c_ker, free)
        return coef, exposed or bool(abstains)

    def risk_interval(
        self, models: EquivalentModels, coef: Array, offset: float = 0.0
    ) -> RiskInterval:
        """Return the smallest and the largest robust risk of `coef` over the models.

        The arguments are those of `robid.theory.risk_interval`. A model's risk is infinite unless
        `coef` equals its causal coefficients along the infinite directions: Bᵀ(β⋆ − β) = 0.
        """
        lower, upper = risk_interval(models, coef, self.finite, offset)
        if not self.unlimited.size:
            return RiskInterval(lower, upper)
        span = models.span
        left, cosines, _ = np.linalg.svd(self.unlimited.T @ span.complement)
        cosines = cosines[cosines > ORTHOGONAL]
        # The models differ along the first len(cosines) of these axes, and agree along the rest.
        axes, moving = self.unlimited @ left, len(cosines)
        miss = np.abs(axes.T @ (span.identified - coef))
        size = np.abs(span.identified) + np.abs(coef)
        miss[miss <= 1e-12 * np.abs(axes.T) @ size + 1e-14 * size.max()] = 0
        shortest = np.linalg.norm(miss[:moving] / cosines)
        some_finite = not miss[moving:].any() and shortest <= models.c_ker * (1 + 1e-12)
        all_finite = not miss.any() and (moving == 0 or models.c_ker == 0)
        return RiskInterval(lower if some_finite else np.inf, upper if all_finite else np.inf)


def _split_strength(strength: float, name: str, basis: Array) -> tuple[float, Array]:
    """Split a strength along `basis` into a finite strength and the infinite directions.

    An infinite strength gives 0 and all of `basis`. A finite one gives itself and no columns.
    """
    return (0.0, basis) if np.isinf(check_number(strength, name)) else (strength, basis[:, :0])
