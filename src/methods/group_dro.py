"""Group distributionally robust optimisation (Sagawa, Koh, Hashimoto and Liang 2020)."""

from dataclasses import replace

import numpy as np

from ..shifts.linalg import Array
from ..shifts.training import Training
from .environment_risks import Problems, Risks, run_newton
from .fit import Fit

# The soft maximum's temperatures, relative to the largest error of OLS. Lower is sharper.
TEMPERATURES = 10.0 ** -np.arange(11)


def fit(training: Training) -> Fit:
    """Fit Group DRO, which minimises the largest error of any environment, max_e L_e(β).

    The maximum has kinks, so this minimises ever sharper soft maxima in its place.
    """
    problems = Problems.of(training, 1.0)
    b = problems.ols
    largest = np.maximum(problems.risks.at(b)[0].max(-1), 1e-12)
    for temperature in TEMPERATURES:
        b = run_newton(_soft_maximum, replace(problems.risks, weight=temperature * largest), b)
    return problems.fit(b)


def _soft_maximum(risks: Risks, b: Array) -> tuple[Array, Array, Array]:
    """Return the value, gradient and Hessian at b of a soft maximum of the environments' errors.

    It is their log-sum-exp, at the temperature `risks.weight`.
    """
    errors, gradients = risks.at(b)
    largest = errors.max(-1)
    temperature = risks.weight
    shares = np.exp((errors - largest[:, None]) / temperature[:, None])
    value = largest + temperature * np.log(shares.sum(-1))
    shares /= shares.sum(-1, keepdims=True)
    gradient = (shares[..., None] * gradients).sum(1)
    apart = gradients - gradient[:, None]
    spread = (shares[..., None] * apart).mT @ apart
    return value, gradient, risks.curvature(shares) + spread / temperature[:, None, None]
