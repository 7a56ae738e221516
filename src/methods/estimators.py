"""The methods as scikit-learn estimators. Each calls the function that the workflow calls.

L_e is the mean squared error in environment e, and e = 0 is the reference. `weights` sets w_e:
"cells" in proportion to the number of rows, or "uniform".
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ..errors import InputError
from ..shifts.linalg import Array
from ..shifts.moments import Moments
from ..shifts.span import Span
from ..shifts.training import Training
from ..theory.bounds import check_bound, isotropic_bound, split_bound, subspace_bound
from ..theory.checks import check_array, check_number
from ..theory.equivalence import EquivalentModels
from ..theory.risk import Certificate, certify, risk_interval
from . import anchor, drig, icp, mean, ols, ridge
from .base import MomentRegressor
from .result import Fit, Status
from .worst_case import minimise_worst_case


class ControlMean(MomentRegressor):
    """Predict the reference mean of y, whatever X is."""

    _needs_environments = False

    def _solve(self, training: Training) -> Fit:
        return mean.fit(training)


class OLS(MomentRegressor):
    """Minimise Σ w_e L_e(β)."""

    _needs_environments = False

    def __init__(self, weights: str = "cells") -> None:
        self.weights = weights

    def _solve(self, training: Training) -> Fit:
        return ols.fit(training)


class Ridge(MomentRegressor):
    """Minimise Σ w_e L_e(β) + `penalty` · ‖β‖²."""

    _needs_environments = False

    def __init__(self, penalty: float = 1.0, weights: str = "cells") -> None:
        self.penalty = penalty
        self.weights = weights

    def _solve(self, training: Training) -> Fit:
        return ridge.fit(training, check_number(self.penalty, "penalty"))


class AnchorRegression(MomentRegressor):
    """Minimise Σ w_e L_e(β) + (γ − 1) Σ w_e (mean residual in e)² (Rothenhäusler et al. 2021)."""

    def __init__(self, gamma: float = 50.0, weights: str = "cells") -> None:
        self.gamma = gamma
        self.weights = weights

    def _solve(self, training: Training) -> Fit:
        return anchor.fit(training, check_number(self.gamma, "gamma"))


class DRIG(MomentRegressor):
    """The stationary point of L_0 + γ Σ w_e (L_e − L_0) (Shen, Bühlmann and Taeb 2023).

    `status_` is "indefinite" where that point is no minimum. Such fits can be far off.
    """

    def __init__(self, gamma: float = 50.0, weights: str = "cells") -> None:
        self.gamma = gamma
        self.weights = weights

    def _solve(self, training: Training) -> Fit:
        return drig.fit(training, check_number(self.gamma, "gamma"))


class ICP(MomentRegressor):
    """Least squares on the predictors in every invariant set (Peters et al. 2016).

    Attributes
    ----------
    p_values_ : the p-value of each set, keyed by its tuple of column numbers.
    selected_ : the columns in all accepted sets. If there are none, `status_` tells "empty"
        from "rejected" (no set was accepted), and the prediction is the reference mean.
    """

    def __init__(self, alpha: float = 0.05, weights: str = "cells") -> None:
        self.alpha = alpha
        self.weights = weights

    def _solve(self, training: Training) -> Fit:
        p_values = icp.p_values(training.moments)
        accepted = p_values > check_number(self.alpha, "alpha", most=1)
        sets = [tuple(np.flatnonzero(mask).tolist()) for mask in icp.subsets(training.d)]
        self.p_values_ = dict(zip(sets, p_values.tolist(), strict=True))
        self.selected_ = np.flatnonzero(icp.intersection(accepted, training.d))
        return icp.fit_accepted(training, accepted)


class RobID(MomentRegressor):
    """Minimise the worst robust risk over all models that fit (Kostin, Gnecco and Yang 2024).

    Parameters
    ----------
    gamma : the test shift obeys E[AAᵀ] ⪯ γI, unless one of the next three says otherwise.
    gamma_unseen : a separate strength for the directions outside the training span.
    subspace : d × k directions to which the test shift, of strength γ, is confined.
    shift_bound : any positive semi-definite matrix in place of γI.
    c_ker : a bound on the norm of the causal coefficients outside the training span.
    c : a bound on their whole norm. It replaces `c_ker`.
    span : "mean", "second_moment", or d × q directions that are known to span the shifts.
    span_alpha : the chance of finding a direction where there is no shift.
    random_state : seeds the resampling of "second_moment".

    Attributes
    ----------
    span_ : d × q, an orthonormal basis of the training shifts.
    identified_coef_ : β^S, the causal coefficients inside the span.
    abstains_ : whether the fit ignores the strongest unseen directions.
    risk_interval_ : the smallest and largest robust risk of `coef_` over the models that fit.
    minimax_risk_ : the upper end of that interval. No predictor has a lower one.
    models_, shift_bound_ : the equivalent models and the matrix M, for use with `robid.theory`.
    """

    def __init__(
        self,
        gamma: float = 50.0,
        c_ker: float = 1.0,
        *,
        c: float | None = None,
        gamma_unseen: float | None = None,
        subspace: ArrayLike | None = None,
        shift_bound: ArrayLike | None = None,
        span: str | ArrayLike = "mean",
        span_alpha: float = 0.01,
        weights: str = "cells",
        random_state: int | None = 0,
    ) -> None:
        self.gamma = gamma
        self.c_ker = c_ker
        self.c = c
        self.gamma_unseen = gamma_unseen
        self.subspace = subspace
        self.shift_bound = shift_bound
        self.span = span
        self.span_alpha = span_alpha
        self.weights = weights
        self.random_state = random_state

    def certify(self, model: Any) -> Certificate:
        """The risk interval of another linear model under this bound, beside the minimax risk.

        `model` is a fitted estimator with `coef_` and `intercept_` for the same columns, or a
        vector of coefficients for a prediction through the reference mean.
        """
        check_is_fitted(self, "coef_")
        names = [getattr(fitted, "feature_names_in_", None) for fitted in (self, model)]
        if all(own is not None for own in names) and not np.array_equal(*names):  # type: ignore[arg-type]
            raise InputError("model was fitted on other columns, or in another order. Refit it.")
        coef = check_array(np.ravel(getattr(model, "coef_", model)), self.coef_.shape, "model")
        offset = 0.0
        if hasattr(model, "intercept_"):
            offset = np.ravel(model.intercept_)[0] + self.centre_[:-1] @ coef - self.centre_[-1]
        return certify(self.models_, coef, self.shift_bound_, float(offset))

    def _training(self, moments: Moments, reference_x: Array) -> Training:
        return Training.of(
            moments,
            weights=self.weights,
            span=self.span,
            alpha=self.span_alpha,
            reference_x=reference_x,
            rng=np.random.default_rng(self.random_state),
        )

    def _solve(self, training: Training) -> Fit:
        c_ker = self.c_ker if self.c is None else None
        self.models_ = EquivalentModels.of(training, c_ker=c_ker, c=self.c)
        self.shift_bound_ = self._bound(training.span, training.d)
        fit = minimise_worst_case(training, self.shift_bound_, self.models_.c_ker)
        self.span_ = training.span.basis
        self.identified_coef_ = training.span.identified
        self.abstains_ = bool(fit.status == Status.ABSTAINS)
        self.risk_interval_ = risk_interval(self.models_, fit.coef, self.shift_bound_)
        self.minimax_risk_ = self.risk_interval_.upper
        return fit

    def _bound(self, span: Span, d: int) -> Array:
        if sum(x is not None for x in (self.shift_bound, self.subspace, self.gamma_unseen)) > 1:
            raise InputError("Give at most one of shift_bound, subspace and gamma_unseen.")
        if self.shift_bound is not None:
            return check_bound(self.shift_bound, d)
        if self.subspace is not None:
            return subspace_bound(self.gamma, self.subspace, d)
        if self.gamma_unseen is not None:
            return split_bound(self.gamma, self.gamma_unseen, span)
        return isotropic_bound(self.gamma, d)
