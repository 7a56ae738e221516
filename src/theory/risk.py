"""The range of robust risks that the training data leave open for given coefficients."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..shifts.linalg import Array
from .bounds import check_bound
from .checks import check_array
from .equivalence import EquivalentModels
from .model import LinearModel, Shift
from .saddle import minimax_coef
from .trust_region import trust_region


class RiskInterval(NamedTuple):
    lower: float
    upper: float


@dataclass(frozen=True)
class WorstCase:
    """The upper end of the risk interval, with a model and a mean shift that attain it."""

    risk: float
    model: LinearModel
    shift: Shift


@dataclass(frozen=True)
class Certificate:
    """A predictor's risk interval beside the best upper end that any predictor has."""

    lower: float
    upper: float
    minimax_risk: float

    @property
    def excess(self) -> float:
        return max(self.upper - self.minimax_risk, 0.0)


def worst_case(
    models: EquivalentModels, coef: ArrayLike, shift_bound: ArrayLike, offset: float = 0.0
) -> WorstCase:
    """The identifiable robust risk of the prediction `offset` + Xᵀ`coef` on centred data."""
    beta, bound = check_array(coef, (models.d,), "coef"), check_bound(shift_bound, models.d)
    model = models.model(_extreme_unseen(models, beta, bound, largest=True))
    miss = model.coef - beta
    size = _length(miss, bound)
    shift = bound @ miss / size if size > 0 else np.zeros(models.d)
    risk = float(models.reference.error(beta)) + (size + abs(offset)) ** 2
    return WorstCase(risk, model, Shift(-shift if offset > 0 else shift))


def risk_interval(
    models: EquivalentModels, coef: ArrayLike, shift_bound: ArrayLike, offset: float = 0.0
) -> RiskInterval:
    """The smallest and the largest robust risk over the equivalent models."""
    beta, bound = check_array(coef, (models.d,), "coef"), check_bound(shift_bound, models.d)
    kindest = models.model(_extreme_unseen(models, beta, bound, largest=False))
    size = _length(kindest.coef - beta, bound)
    lower = float(models.reference.error(beta)) + (size + abs(offset)) ** 2
    return RiskInterval(lower, worst_case(models, beta, bound, offset).risk)


def certify(
    models: EquivalentModels, coef: ArrayLike, shift_bound: ArrayLike, offset: float = 0.0
) -> Certificate:
    """Compare any linear predictor with the minimax predictor under the same bound."""
    bound = check_bound(shift_bound, models.d)
    best, _ = minimax_coef(models.reference.second, models.span, bound, models.c_ker)
    lower, upper = risk_interval(models, coef, bound, offset)
    return Certificate(lower, upper, worst_case(models, best, bound).risk)


def _length(vector: Array, bound: Array) -> float:
    return float(np.sqrt(max(vector @ bound @ vector, 0.0)))


def _extreme_unseen(models: EquivalentModels, beta: Array, bound: Array, largest: bool) -> Array:
    """The a with ‖a‖ ≤ c_ker that makes ‖β^S + Na − β‖ largest or smallest in the metric M."""
    complement = models.span.complement
    if not complement.size:
        return np.zeros(0)
    values, vectors = np.linalg.eigh(complement.T @ bound @ complement)
    pull = vectors.T @ complement.T @ bound @ (models.span.identified - beta)
    if largest:
        a, _ = trust_region(values[-1] - values, pull, models.c_ker)
        # A convex function peaks on the sphere: any slack goes to the strongest direction.
        a[-1] = np.copysign(np.sqrt(max(models.c_ker**2 - a[:-1] @ a[:-1], 0.0)), a[-1])
    else:
        a, _ = trust_region(np.maximum(values, 0), -pull, models.c_ker)
    return np.asarray(vectors @ a)
