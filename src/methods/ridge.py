"""Ridge regression: a baseline that shows whether a win is more than shrinkage."""

import numpy as np

from ..shifts.linalg import Numbers, as_matrices, is_wide, scales_of
from ..shifts.training import Training
from .estimators import __getattr__  # noqa: F401  (older pickles look for the class here)
from .fit import Fit, Status
from .least_squares import least_squares, solve_by_elimination
from .registry import METHODS

METHOD = METHODS["ridge"]


def fit(training: Training, penalty: Numbers = METHOD["penalty"]) -> Fit:
    """Fit ridge regression on the pooled environments.

    It minimises Σ w_e L_e(β) + λ‖β‖², with λ = `penalty`.

    `penalty` broadcasts against the batch (...) of `training`. The coefficients are (..., d).
    """
    # The penalty is diagonal, so the scaling in `least_squares` copes with any finite strength.
    infinite = np.isinf(penalty)
    ridge = as_matrices(np.where(infinite, 0, penalty)) * np.diag([1.0] * training.d + [0.0])
    limit = Fit(np.zeros(training.d), np.asarray(Status.OK))
    pooled = training.pooled
    fitted = least_squares(pooled + ridge)
    delicate = is_wide(scales_of(pooled[..., :-1, :-1]))[..., 0] & (fitted.status == Status.OK)
    if delicate.any():
        # The penalty makes the coefficients of small predictors tiny. Elimination keeps their
        # digits, whereas eigenvectors mix the others' rounding into them.
        fitted.coef[delicate] = solve_by_elimination((pooled + ridge)[delicate])
    return limit.where(infinite, fitted)
