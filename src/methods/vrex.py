"""Variance risk extrapolation (Krueger et al. 2021)."""

from ..shifts.grouped_cells import GroupedCells
from ..shifts.linalg import Array, Numbers
from ..shifts.training import Training
from ..theory.checks import check_number
from .environment_risks import Risks, lowest_minimum
from .fit import Fit
from .moment_regressor import MomentRegressor
from .registry import METHODS

METHOD = METHODS["vrex"]


def fit(training: Training, penalty: Numbers = METHOD["penalty"]) -> Fit:
    """Minimise L̄ + λ · the variance of the L_e, with λ = `penalty` / L_0(0)."""
    return lowest_minimum(_objective, training, penalty)


def _objective(risks: Risks, b: Array) -> tuple[Array, Array, Array]:
    errors, gradients = risks.at(b)
    count, penalty = errors.shape[-1], risks.weight[:, None]
    shares = (1 + 2 * penalty * (errors - errors.mean(-1, keepdims=True))) / count
    apart = gradients - gradients.mean(1, keepdims=True)
    return (
        errors.mean(-1) + risks.weight * errors.var(-1),
        (shares[..., None] * gradients).sum(1),
        risks.curvature(shares) + 2 * penalty[..., None] * (apart.mT @ apart) / count,
    )


class VREx(MomentRegressor):
    """Minimise L̄ + λ · the variance of the L_e.

    L_e is the mean squared error in environment e, and L̄ their plain mean. This is not convex, so
    the result is the lowest of the minima reached from OLS, β^S and 0. `MomentRegressor` lists the
    attributes.

    Parameters
    ----------
    penalty
        λ times the variance of y in the reference. 0 is OLS with uniform weights.

    References
    ----------
    Krueger et al. (2021). Out-of-distribution generalization via risk extrapolation (REx). ICML,
    arXiv:2003.00688.
    """

    def __init__(self, penalty: float = METHOD["penalty"]) -> None:
        self.penalty = penalty

    def _training(self, cells: GroupedCells) -> Training:
        return Training.of(cells)

    def _solve(self, training: Training) -> Fit:
        most = METHOD.settings["penalty"].most
        return fit(training, check_number(self.penalty, "penalty", most=most))
