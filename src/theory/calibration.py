"""Error bounds from perturbations that a model never saw: split conformal prediction."""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..shifts.linalg import Array, Numbers, as_matrices, matvec, quadratic_form
from ..shifts.moments import residual_weights
from ..shifts.span import Span
from .equivalence import EquivalentModels
from .saddle import minimax_coef

NO_C_KER = "C_ker has no effect at full rank or γ = 0"


@dataclass(frozen=True)
class Calibration:
    """A bound on the mean squared error under a new perturbation, as `calibrate` returns it.

    The error is at most `bound`, with probability `level` or more.

    Attributes
    ----------
    bound
        Infinite if there are too few perturbations.
    level
        The probability with which the bound holds.
    errors
        The error under each calibration perturbation, by its label.
    gamma
        For a `RobID`, a bound of the same kind on the squared length of a mean shift.
    c_ker
        For a `RobID`, the C_ker at which its worst risk under `gamma` reaches `bound`.
    minimax_risk
        The least worst risk that any linear predictor has at `gamma` and `c_ker`.
    reason
        Why any of these is None or infinite.
    """

    bound: float
    level: float
    errors: dict[Any, float]
    gamma: float | None = None
    c_ker: float | None = None
    minimax_risk: float | None = None
    reason: str = ""


def conformal_rank(n: int, level: float) -> int:
    """Return which of n sorted scores is the conformal bound, counting from 1.

    That is ⌈(n + 1)·level⌉. It exceeds n if the scores are too few for the level.
    """
    return max(math.ceil((n + 1) * level - 1e-9), 1)


def min_scores_for_level(level: float) -> int:
    """Return the smallest number of scores that gives a finite conformal bound at this level."""
    return max(math.ceil(level / (1 - level) - 1e-9), 1)


def conformal_bound(scores: Array, level: float) -> Array:
    """Return the value that a new score stays within, with probability `level` or more.

    The calibration scores lie on the last axis. The bound is infinite if they are too few.
    """
    rank = conformal_rank(scores.shape[-1], level)
    if rank > scores.shape[-1]:
        return np.full(scores.shape[:-1], np.inf)
    return np.asarray(np.partition(scores, rank - 1)[..., rank - 1])


def calibrate_c_ker(
    reference: Array, span: Span, coef: Array, bound: Numbers, gamma: Numbers
) -> tuple[Array, Array]:
    """Translate a calibrated error `bound` into Rob-ID's C_ker and the minimax risk.

    Return the least C_ker at which the worst risk of `coef` under M = γI reaches `bound`, and the
    minimax risk at that C_ker. `reference` is the reference's second moment G_0.

    All may be batches. C_ker is NaN where it has no effect: at full rank or γ = 0.
    """

    def parts(beta: Array) -> tuple[Array, Array]:
        """Return the part of β's risk that training identifies, and β's norm outside the span."""
        inside = (matvec(span.seen, beta - span.identified) ** 2).sum(-1)
        seen_risk = quadratic_form(reference, residual_weights(beta)) + gamma * inside
        return seen_risk, np.linalg.norm(matvec(span.unseen, beta), axis=-1)

    matters = (span.rank < coef.shape[-1]) & (np.asarray(gamma) > 0)
    seen_risk, outside = parts(coef)
    reach = np.sqrt(np.maximum(bound - seen_risk, 0) / np.where(matters, gamma, np.inf))
    c_ker = np.maximum(reach - outside, 0)
    best, _ = minimax_coef(reference, span, as_matrices(gamma) * np.eye(coef.shape[-1]), c_ker)
    seen_risk, outside = parts(best)
    unseen_risk = np.where(matters, gamma * (c_ker + outside) ** 2, 0)
    return np.where(matters, c_ker, np.nan), seen_risk + unseen_risk


def calibrate(
    model: Any,
    X: Any,
    y: Any,
    environment: ArrayLike | str,
    level: float = 0.9,
    reference: Any = "control",
) -> Calibration:
    """Bound a fitted regressor's error under a new perturbation.

    Of n perturbations, the ⌈(n + 1)·level⌉-th smallest mean squared error bounds that of another
    with probability at least `level`, if all are exchangeable. The unit is a perturbation, not a
    cell, and nothing is promised for one of another kind than these.

    Parameters
    ----------
    model
        Any fitted regressor. It must not have been trained on these perturbations.
    X, y
        Their cells, in a form that the model takes. A scikit-learn model may get an AnnData.
    environment
        Each row's perturbation, or the name of that column in a data frame or an AnnData's `obs`.
        A data frame's column is then no feature.
    level
        Between 0 and 1.
    reference
        The label of unshifted rows, which are left out if there are any.

    Returns
    -------
    Calibration
        The bound, and the error under each of these perturbations. For Rob-ID it also has the
        `gamma`, `c_ker` and minimax risk that follow from them.
    """
    import pandas as pd  # here, because the jobs that only fit import this package

    if not 0 < level < 1:
        raise InputError(f"level must lie between 0 and 1, not {level}.")
    if isinstance(environment, str):
        table = X.obs if _is_anndata(X) else X
        if not (isinstance(table, pd.DataFrame) and environment in table):
            raise InputError(
                f"environment={environment!r} is not a column of an AnnData's obs or of a data "
                "frame. Name one, or pass one label for each row."
            )
        X = X if _is_anndata(X) else X.drop(columns=environment)
        environment = table[environment]
    if _is_anndata(X) and hasattr(model, "n_features_in_"):
        named = hasattr(model, "feature_names_in_")
        X = pd.DataFrame(_dense(X), columns=list(X.var_names)) if named else _dense(X)
    labels, target = np.asarray(environment, dtype=object), _dense(y).ravel()
    predicted = np.ravel(model.predict(X))
    if not labels.shape == target.shape == predicted.shape:
        raise InputError("X, y and environment must have one entry for each row.")
    if pd.isna(labels).any() or not np.isfinite(target - predicted).all():
        raise InputError("environment, y or a prediction is NaN or infinite. Drop those rows.")
    shifted = labels != reference
    squares = pd.Series((target - predicted) ** 2)[shifted]
    errors = squares.groupby(labels[shifted], sort=False).mean()
    bound = float(conformal_bound(errors.to_numpy(), level))
    if np.isinf(bound):
        needed = min_scores_for_level(level)
        reason = f"level {level:g} needs {needed} perturbations, and there are {len(errors)}"
        remedy = "Give more perturbations" + (", or a lower level." if len(errors) else ".")
        warnings.warn(f"There is no finite bound: {reason}. {remedy}", stacklevel=2)
        return Calibration(bound, level, errors.to_dict(), reason=reason)
    if not isinstance(models := getattr(model, "models_", None), EquivalentModels):
        return Calibration(bound, level, errors.to_dict())
    centred = pd.DataFrame(_dense(X)[shifted] - model.centre_[:-1])
    means = centred.groupby(labels[shifted], sort=False).mean()
    gamma = float(conformal_bound((means.to_numpy() ** 2).sum(1), level))
    c_ker, risk = map(
        float, calibrate_c_ker(models.reference.second, models.span, model.coef_, bound, gamma)
    )
    if math.isnan(c_ker):
        return Calibration(bound, level, errors.to_dict(), gamma, None, risk, NO_C_KER)
    return Calibration(bound, level, errors.to_dict(), gamma, c_ker, risk)


def _is_anndata(data: Any) -> bool:
    """Return whether `data` is an AnnData.

    It asks the class, since a data frame has its columns as attributes.
    """
    return hasattr(type(data), "obs")


def _dense(data: Any) -> Array:
    """Return an array, data frame, sparse matrix or AnnData's X as a dense array of floats."""
    values = data.to_memory().X if _is_anndata(data) else data
    return np.asarray(values.toarray() if hasattr(values, "toarray") else values, dtype=float)
