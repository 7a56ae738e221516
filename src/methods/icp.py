"""Invariant causal prediction (Peters, Bühlmann and Meinshausen 2016)."""

import numpy as np

from ..shifts.linalg import Array, Numbers, outer
from ..shifts.moments import Moments
from ..shifts.training import Training
from .estimators import __getattr__  # noqa: F401  (older pickles look for the class here)
from .fit import Fit, NotApplicableError, Status
from .invariance import p_values
from .least_squares import least_squares
from .registry import METHODS

METHOD = METHODS["icp"]

# ICP tests all 2^d subsets of the d predictors, so each further one doubles its time.
MAX_ICP_PREDICTORS = 12


def fit(training: Training, alpha: Numbers = METHOD["alpha"]) -> Fit:
    """Fit ICP: pooled least squares on the predictors that all accepted sets share.

    A set of predictors is accepted if a test at level `alpha` finds its residuals alike in all
    environments.

    `alpha` broadcasts against the batch (...) of `training`. The coefficients are (..., d).
    """
    check_applicable(training.moments)
    p = p_values(training.moments, float(np.min(alpha)), float(np.max(alpha)))
    return fit_accepted(training, accept(p, alpha))


def accept(p: Array, alpha: Numbers) -> Array:
    """Return the mask (..., 2^d) of the sets of predictors whose p-value exceeds `alpha`.

    At α = 0 every set is accepted, since a p-value of 0 is only rounding.
    """
    level = np.asarray(alpha)[..., None]
    return np.asarray((p > level) | (level == 0))


def fit_accepted(training: Training, accepted: Array) -> Fit:
    """Fit pooled least squares on the predictors that all accepted sets share.

    `accepted` (..., 2^d) marks those sets among the rows of `subsets(d)`.
    """
    chosen = intersection(accepted, training.d)
    fitted = least_squares(_restrict(training.pooled, chosen))
    status = np.select(
        [~accepted.any(-1), ~chosen.any(-1)], [Status.REJECTED, Status.EMPTY], fitted.status
    )
    return Fit(np.where(chosen, fitted.coef, 0), status)


def subsets(d: int) -> Array:
    """Return every subset of d predictors, as the rows of a 2^d × d mask."""
    bits = (np.arange(2**d)[:, None] >> np.arange(d)) & 1  # set i has predictor k if i has bit k
    return np.asarray(bits, dtype=bool)


def intersection(accepted: Array, d: int) -> Array:
    """Return the mask (..., d) of the predictors that are in every accepted set.

    If no set was accepted, it marks no predictor.
    """
    left_out = accepted @ ~subsets(d)  # by some accepted set
    return np.asarray(~left_out & accepted.any(-1, keepdims=True))


def check_applicable(moments: Moments) -> None:
    """Raise unless ICP can test every set on these training moments."""
    if (d := moments.d) > MAX_ICP_PREDICTORS:
        count = f"{2**d:,}" if d <= 40 else f"2^{d}"
        raise NotApplicableError(
            f"ICP would test {count} subsets of {d} predictors. "
            f"Use at most {MAX_ICP_PREDICTORS} predictors."
        )
    if moments.n.shape[-1] < 2 or not ((moments.n >= 2) & np.isfinite(moments.n)).all():
        raise NotApplicableError(
            "ICP needs two or more environments, each a sample of at least 2 cells. "
            "Add a perturbation if there is none, and drop or merge those with a single cell."
        )


def _restrict(moment: Array, chosen: Array) -> Array:
    """Return second moments on which least squares gives 0 to all but the `chosen` predictors.

    The other predictors' rows and columns are replaced by those of the identity matrix.
    """
    kept = np.concatenate([chosen, np.ones((*chosen.shape[:-1], 1), dtype=bool)], axis=-1)
    return np.where(outer(kept), moment, np.eye(kept.shape[-1]))
