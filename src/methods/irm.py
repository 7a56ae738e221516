"""Invariant risk minimisation, in its penalised form (Arjovsky et al. 2019)."""

from ..shifts.linalg import Array, Numbers
from ..shifts.training import Training
from .environment_risks import Risks, lowest_minimum
from .fit import Fit
from .registry import METHODS

METHOD = METHODS["irm"]


def fit(training: Training, penalty: Numbers = METHOD["penalty"]) -> Fit:
    """Minimise L̄ + λ · the mean of (d/dw L_e(wβ) at w = 1)², with λ = `penalty` / L_0(0)."""
    # The mean slope is 0 on that sphere, so a strong penalty's minima lie near it.
    return lowest_minimum(_objective, training, penalty, around_ols=True)


def _objective(risks: Risks, b: Array) -> tuple[Array, Array, Array]:
    errors, gradients = risks.at(b)
    count = errors.shape[-1]
    penalty = risks.weight[:, None]
    slopes = (gradients * b[:, None]).sum(-1)  # d/dw L_e(wb)
    slope_gradients = 2 * (gradients + risks.g)
    return (
        errors.mean(-1) + risks.weight * (slopes**2).mean(-1),
        (gradients + 2 * (penalty * slopes)[..., None] * slope_gradients).mean(1),
        risks.curvature((1 + 4 * penalty * slopes) / count)
        + 2 * penalty[..., None] * (slope_gradients.mT @ slope_gradients) / count,
    )
