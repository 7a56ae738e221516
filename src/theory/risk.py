"""The range of robust risks that the training data leave open for given coefficients."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..shifts.linalg import Array
from .bounds import check_bound
from .checks import check_array
from .equivalence import EquivalentModels
from .model import LinearModel, Shift
from .saddle import minimax_coef
from .trust_region import solve_trust_region


class RiskInterval(NamedTuple):
    """The least and the greatest robust risk over the equivalent models. Either may be infinite."""

    lower: float
    upper: float


@dataclass(frozen=True)
class WorstCase:
    """The upper end of the risk interval, with a model and a mean shift that attain it.

    Attributes
    ----------
    risk
        The identifiable robust risk.
    model
        The equivalent model under which the robust risk is largest.
    shift
        The mean shift ±Mδ / √(δᵀMδ), with δ = β⋆ − β of that model.
    """

    risk: float
    model: LinearModel
    shift: Shift


@dataclass(frozen=True)
class Certificate:
    """A predictor's risk interval, with the lowest upper end that any linear predictor has.

    Attributes
    ----------
    lower
        The lower end of the predictor's `RiskInterval`.
    upper
        Its upper end, the identifiable robust risk.
    minimax_risk
        The least `upper` of any predictor.
    """

    lower: float
    upper: float
    minimax_risk: float

    @property
    def excess(self) -> float:
        """How far `upper` lies above `minimax_risk`. It is 0 if both are infinite."""
        return self.upper - self.minimax_risk if self.upper > self.minimax_risk else 0.0


def worst_case(
    models: EquivalentModels, coef: ArrayLike, shift_bound: ArrayLike, offset: float = 0.0
) -> WorstCase:
    """Return the largest robust risk of `coef`, with the model and the shift that attain it.

    This is the identifiable robust risk of Kostin, Gnecco and Yang (2024): the maximum over the
    models of L_0(β) + (|b| + √(δᵀMδ))², with δ = β⋆ − β. The parameters are those of
    `risk_interval`. Nothing attains an infinite risk, so that raises an `InputError`.
    """
    beta, bound = check_array(coef, (models.d,), "coef"), check_bound(shift_bound, models.d)
    if np.isinf(models.c_ker) and _reaches_outside_span(models, bound):
        raise InputError(
            "With c_ker = inf the risk is infinite, and no model attains it. "
            "Give a finite c_ker, or use risk_interval."
        )
    model = models.model(_extreme_unseen(models, beta, bound, largest=True))
    miss = model.coef - beta
    size = _norm_under_bound(miss, bound)
    shift = bound @ miss / size if size > 0 else np.zeros(models.d)
    risk = float(models.reference.error(beta)) + (size + abs(offset)) ** 2
    return WorstCase(risk, model, Shift(-shift if offset > 0 else shift))


def risk_interval(
    models: EquivalentModels, coef: ArrayLike, shift_bound: ArrayLike, offset: float = 0.0
) -> RiskInterval:
    """Return the smallest and the largest robust risk over the equivalent models.

    A model's robust risk is L_0(β) + (|b| + √(δᵀMδ))², with δ = β⋆ − β (Kostin, Gnecco and Yang
    2024). The upper end is infinite if `models.c_ker` is and M reaches outside the span.

    Parameters
    ----------
    models
        The models that fit the training data.
    coef
        β (d), for the prediction b + Xᵀβ on data centred on the reference mean.
    shift_bound
        M (d, d), which bounds the test shift by E[AAᵀ] ⪯ M.
    offset
        b, by which the prediction misses the reference mean.
    """
    beta, bound = check_array(coef, (models.d,), "coef"), check_bound(shift_bound, models.d)
    exposed = _reaches_outside_span(models, bound)

    def risk(largest: bool) -> float:
        """Return the robust risk of `coef` under the worst model, or else under the best."""
        causal = models.span.identified
        if exposed:
            causal = causal + models.span.complement @ _extreme_unseen(models, beta, bound, largest)
        size = _norm_under_bound(causal - beta, bound)
        return float(models.reference.error(beta)) + (size + abs(offset)) ** 2

    unbounded = exposed and np.isinf(models.c_ker)
    return RiskInterval(risk(largest=False), np.inf if unbounded else risk(largest=True))


def certify(
    models: EquivalentModels, coef: ArrayLike, shift_bound: ArrayLike, offset: float = 0.0
) -> Certificate:
    """Compare any linear predictor with the minimax predictor under the same bound.

    The result holds the predictor's `risk_interval`, whose parameters these are, and the risk of
    `minimax` (Kostin, Gnecco and Yang 2024).
    """
    bound = check_bound(shift_bound, models.d)
    best, _ = minimax_coef(models.reference.second, models.span, bound, models.c_ker)
    lower, upper = risk_interval(models, coef, bound, offset)
    return Certificate(lower, upper, risk_interval(models, best, bound).upper)


def _norm_under_bound(vector: Array, bound: Array) -> float:
    """Return √(vᵀMv), the length of a vector v in the metric of the bound M."""
    return float(np.sqrt(max(vector @ bound @ vector, 0.0)))


def _zero_level(bound: Array) -> float:
    """Return the strength below which the bound M counts as zero along a direction."""
    return 1e-14 * float(np.trace(bound))


def _reaches_outside_span(models: EquivalentModels, bound: Array) -> bool:
    """Return whether the bound M allows shifts outside the training span.

    If it does not, all equivalent models have the same risk.
    """
    complement = models.span.complement
    strongest = np.linalg.eigvalsh(complement.T @ bound @ complement).max(initial=0)
    return bool(strongest > _zero_level(bound))


def _extreme_unseen(models: EquivalentModels, beta: Array, bound: Array, largest: bool) -> Array:
    """Find the equivalent model under which `beta` has the largest, or else the smallest, risk.

    Return its coordinates a outside the span: the a with ‖a‖ ≤ c_ker that makes ‖β^S + Na − β‖
    largest or smallest in the metric M.
    """
    complement = models.span.complement
    if not complement.size:
        return np.zeros(0)
    values, vectors = np.linalg.eigh(complement.T @ bound @ complement)
    pull = vectors.T @ complement.T @ bound @ (models.span.identified - beta)
    if np.isinf(models.c_ker):
        # A largest value exists only if M reaches no unseen direction, and then any a has it.
        a = np.divide(-pull, values, out=np.zeros_like(pull), where=values > _zero_level(bound))
    elif largest:
        a, _ = solve_trust_region(values[-1] - values, pull, models.c_ker)
        # A convex function peaks on the sphere: any slack goes to the strongest direction.
        a[-1] = np.copysign(np.sqrt(max(models.c_ker**2 - a[:-1] @ a[:-1], 0.0)), a[-1])
    else:
        a, _ = solve_trust_region(np.maximum(values, 0), -pull, models.c_ker)
    return np.asarray(vectors @ a)
