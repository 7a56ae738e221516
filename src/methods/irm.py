"""Invariant risk minimisation, in its penalised form (Arjovsky et al. 2019)."""

from ..shifts.linalg import Array, Numbers
from ..shifts.training import Training
from .environment_risks import Risks, find_lowest_minimum
from .fit import Fit
from .registry import METHODS

METHOD = METHODS["irm"]


def fit(training: Training, penalty: Numbers = METHOD["penalty"]) -> Fit:
    """Fit IRM, which penalises coefficients that any environment would prefer to rescale.

    It minimises L̄ + λ · the mean of (d/dw L_e(wβ) at w = 1)², where L̄ is the unweighted mean of
    the environments' errors and λ = `penalty` / L_0(0).
    """
    # The environments' mean slope is 0 on the sphere whose poles are 0 and OLS. A strong penalty's
    # minima lie near that sphere, so the search also starts from points on it.
    return find_lowest_minimum(_objective, training, penalty, around_ols=True)


def _objective(risks: Risks, b: Array) -> tuple[Array, Array, Array]:
    """Return the value, the gradient and the Hessian of IRM's objective at b."""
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
