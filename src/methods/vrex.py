"""Variance risk extrapolation (Krueger et al. 2021)."""

from ..shifts.linalg import Array, Numbers
from ..shifts.training import Training
from .environment_risks import Risks, find_lowest_minimum
from .fit import Fit
from .registry import METHODS

METHOD = METHODS["vrex"]


def fit(training: Training, penalty: Numbers = METHOD["penalty"]) -> Fit:
    """Fit V-REx, which penalises differences between the environments' errors.

    It minimises L̄ + λ · the variance of the L_e, where L̄ is the unweighted mean of those errors
    and λ = `penalty` / L_0(0).
    """
    return find_lowest_minimum(_objective, training, penalty)


def _objective(risks: Risks, b: Array) -> tuple[Array, Array, Array]:
    """Return the value, the gradient and the Hessian of V-REx's objective at b."""
    errors, gradients = risks.at(b)
    count = errors.shape[-1]
    penalty = risks.weight[:, None]
    shares = (1 + 2 * penalty * (errors - errors.mean(-1, keepdims=True))) / count
    apart = gradients - gradients.mean(1, keepdims=True)
    return (
        errors.mean(-1) + risks.weight * errors.var(-1),
        (shares[..., None] * gradients).sum(1),
        risks.curvature(shares) + 2 * penalty[..., None] * (apart.mT @ apart) / count,
    )
