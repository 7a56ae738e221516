"""Ridge regression: a baseline that shows whether a win is more than shrinkage."""

from ..shifts.linalg import Numbers, is_wide, scales_of
from ..shifts.training import Training
from .estimators import __getattr__  # noqa: F401  (older pickles look for the class here)
from .fit import Fit, Status
from .least_squares import add_ridge, least_squares, solve_by_elimination, zero_where_infinite
from .registry import METHODS

METHOD = METHODS["ridge"]


def fit(training: Training, penalty: Numbers = METHOD["penalty"]) -> Fit:
    """Fit ridge regression on the pooled environments.

    It minimises Σ w_e L_e(β) + λ‖β‖², with λ = `penalty`.

    `penalty` broadcasts against the batch (...) of `training`. The coefficients are (..., d).
    """
    pooled = training.pooled
    penalised = add_ridge(pooled, penalty)
    fitted = least_squares(penalised)
    delicate = is_wide(scales_of(pooled[..., :-1, :-1]))[..., 0] & (fitted.status == Status.OK)
    if delicate.any():
        # The penalty makes the coefficients of small predictors tiny. Elimination keeps their
        # digits, whereas eigenvectors mix the others' rounding into them.
        fitted.coef[delicate] = solve_by_elimination(penalised[delicate])
    return zero_where_infinite(fitted, penalty)
