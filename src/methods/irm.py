"""Invariant risk minimisation, in its penalised form (Arjovsky et al. 2019)."""

from ..shifts.grouped_cells import GroupedCells
from ..shifts.linalg import Array, Numbers
from ..shifts.training import Training
from ..theory.checks import check_number
from .environment_risks import Risks, lowest_minimum
from .fit import Fit
from .moment_regressor import MomentRegressor
from .registry import METHODS

METHOD = METHODS["irm"]


def fit(training: Training, penalty: Numbers = METHOD["penalty"]) -> Fit:
    """Minimise L̄ + λ · the mean of (d/dw L_e(wβ) at w = 1)², with λ = `penalty` / L_0(0)."""
    # The mean slope is 0 on that sphere, so a strong penalty's minima lie near it.
    return lowest_minimum(_objective, training, penalty, around_ols=True)


def _objective(risks: Risks, b: Array) -> tuple[Array, Array, Array]:
    errors, gradients = risks.at(b)
    count, penalty = errors.shape[-1], risks.weight[:, None]
    slopes = (gradients * b[:, None]).sum(-1)  # d/dw L_e(wb)
    slope_gradients = 2 * (gradients + risks.g)
    return (
        errors.mean(-1) + risks.weight * (slopes**2).mean(-1),
        (gradients + 2 * (penalty * slopes)[..., None] * slope_gradients).mean(1),
        risks.curvature((1 + 4 * penalty * slopes) / count)
        + 2 * penalty[..., None] * (slope_gradients.mT @ slope_gradients) / count,
    )


class IRM(MomentRegressor):
    """Minimise L̄ + λ · the mean of (d/dw L_e(wβ) at w = 1)².

    L_e is the mean squared error in environment e, and L̄ their plain mean. This is not convex, so
    the result is the lowest of the minima reached from OLS, β^S, 0 and two more points for each
    predictor. `MomentRegressor` lists the attributes.

    Parameters
    ----------
    penalty
        λ times the variance of y in the reference. 0 is OLS with uniform weights.

    References
    ----------
    Arjovsky, Bottou, Gulrajani and Lopez-Paz (2019). Invariant risk minimization.
    arXiv:1907.02893.
    """

    def __init__(self, penalty: float = METHOD["penalty"]) -> None:
        self.penalty = penalty

    def _training(self, cells: GroupedCells) -> Training:
        return Training.of(cells)

    def _solve(self, training: Training) -> Fit:
        most = METHOD.settings["penalty"].most
        return fit(training, check_number(self.penalty, "penalty", most=most))
