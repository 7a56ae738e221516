"""Rob-ID as an estimator, with its risks and certificates."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ...errors import InputError, listing
from ...shifts.grouped_cells import GroupedCells
from ...shifts.training import Training
from ...theory.checks import check_array, check_number_or_auto
from ...theory.equivalence import EquivalentModels
from ...theory.estimates import estimate_c_ker, estimate_gamma
from ...theory.extended_bound import ExtendedBound
from ...theory.risk import Certificate
from .. import rob_id
from ..fit import Fit, Status
from ..registry import AUTO
from .base import MomentRegressor


class RobID(MomentRegressor):
    """Minimise the worst robust risk over all models that fit.

    The objective is L_0(β) + max (β⋆ − β)ᵀM(β⋆ − β), where L_0 is the mean squared error in the
    reference, M bounds the test shift, and β⋆ = β^S + Na ranges over ‖a‖ ≤ `c_ker`. An infinite
    `gamma`, `gamma_unseen`, `c_ker` or `c` gives the limit of the coefficients, and risks that
    may be infinite. `MomentRegressor` lists further attributes.

    Parameters
    ----------
    gamma
        The test shift obeys E[AAᵀ] ⪯ γI, unless one of the next three says otherwise. "auto"
        takes the strength of the largest training shift, and so assumes that a new shift is no
        larger. It cannot be combined with `shift_bound`.
    gamma_unseen
        A separate strength for the directions outside the training span. It is always a number.
    subspace
        d × k directions to which the test shift, of strength γ, is confined.
    shift_bound
        Any positive semi-definite d × d matrix in place of γI.
    c_ker
        A bound on the norm of the causal coefficients outside the training span. "auto" takes
        ‖β^S‖ · √((d − q) / q) for a span of rank q, or 0 without a span, and so assumes that unseen
        effects are as large as seen ones. It cannot be combined with `c`.
    c
        A bound on their whole norm. It replaces `c_ker`.
    span
        "mean", "second_moment", or d × q directions that are known to span the shifts.
    span_alpha
        The chance of finding a direction where there is no shift.
    weights
        w_e is the environment's share of the "cells", or "uniform".
    random_state
        Seeds the resampling of "second_moment".

    Attributes
    ----------
    gamma_ : float or None
        The γ that was used, whether given or estimated. None if `shift_bound` took its place.
    c_ker_ : float
        The C_ker that was used, whether given, estimated or derived from `c`.
    span_ : ndarray of shape (d, q)
        An orthonormal basis of the training shifts.
    span_by_feature_ : DataFrame
        `span_` as a DataFrame with a row for each feature.
    identified_coef_ : ndarray of shape (d,)
        β^S, the causal coefficients inside the span.
    abstains_ : bool
        Whether the fit ignores the strongest unseen directions.
    risk_interval_ : RiskInterval
        The smallest and largest robust risk of `coef_` over the models that fit.
    minimax_risk_ : float
        The upper end of that interval. No predictor has a lower one. It holds only as far as the
        bounds do. With "auto", it assumes that a new shift is no larger than those in training, and
        that unseen effects are as large as seen ones. Training data can confirm neither.
    model_p_value_ : float
        Of Sargan's test that one β^S explains every environment's mean shift. Below 0.001, `fit`
        warns. NaN unless there are more perturbations than the span has directions.
    model_statistic_ : float
        That test's χ² statistic.
    models_ : EquivalentModels
        The equivalent models, for use with `robid.theory`.
    shift_bound_ : ndarray of shape (d, d)
        The matrix M. The functions of `robid.theory` take only a finite M, whereas `certify` here
        takes any.

    References
    ----------
    Kostin, Gnecco and Yang (2024). Achievable distributional robustness when the robust risk is
    only partially identified. NeurIPS, arXiv:2502.02710.
    """

    _method = "rob_id"

    def __init__(
        self,
        gamma: float | str = rob_id.METHOD["gamma"],
        c_ker: float | str = rob_id.METHOD["c_ker"],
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
        """Return another linear model's risk interval under this bound, with the minimax risk.

        Parameters
        ----------
        model
            A fitted estimator with `coef_` and `intercept_` for the same columns, or a vector (d)
            of coefficients for a prediction through the reference mean.
        """
        check_is_fitted(self, "coef_")
        ours = getattr(self, "feature_names_in_", None)
        theirs = getattr(model, "feature_names_in_", None)
        if ours is not None and theirs is not None and not np.array_equal(ours, theirs):
            raise InputError(
                "model was fitted on other columns, or in another order. Refit it on the columns "
                f"in this estimator's feature_names_in_: {listing(ours)}."
            )
        coef = check_array(np.ravel(getattr(model, "coef_", model)), self.coef_.shape, "model")
        offset = 0.0
        if hasattr(model, "intercept_"):
            offset = np.ravel(model.intercept_)[0] + self.centre_[:-1] @ coef - self.centre_[-1]
        lower, upper = self._fitted_bound.risk_interval(self.models_, coef, float(offset))
        return Certificate(lower, upper, self.minimax_risk_)

    def _build_training(self, cells: GroupedCells) -> Training:
        """Return the `Training` for these cells, with the span of their shifts estimated."""
        return self._fit_span(cells)

    def _solve(self, training: Training) -> Fit:
        """Return the minimax fit, and store the equivalent models, the bound and the risks."""
        self.models_ = self._build_models(training)
        self.c_ker_ = self.models_.c_ker
        self.gamma_, bound = self._build_bound(training)
        self._fitted_bound = bound
        self.shift_bound_ = bound.matrix
        coef, self.abstains_ = bound.minimiser(self.models_)
        self.risk_interval_ = bound.risk_interval(self.models_, coef)
        self.minimax_risk_ = self.risk_interval_.upper
        return Fit(coef, np.asarray(Status.ABSTAINS if self.abstains_ else Status.OK))

    def _build_models(self, training: Training) -> EquivalentModels:
        """Return the models that fit the training data, within the bound `c_ker` or `c`."""
        if self.c is not None:
            if self.c_ker == AUTO:
                raise InputError("c takes the place of c_ker. Give c or c_ker='auto', not both.")
            return EquivalentModels.of(training, c=self.c)
        given = check_number_or_auto(self.c_ker, "c_ker")
        c_ker = float(estimate_c_ker(training)) if given is None else given
        return EquivalentModels.of(training, c_ker=c_ker)

    def _build_bound(self, training: Training) -> tuple[float | None, ExtendedBound]:
        """Return γ, and the bound on the test shift that this estimator's parameters describe."""
        if sum(x is not None for x in (self.shift_bound, self.subspace, self.gamma_unseen)) > 1:
            raise InputError("Give at most one of shift_bound, subspace and gamma_unseen.")
        if self.shift_bound is not None:
            if self.gamma == AUTO:
                raise InputError(
                    "shift_bound takes the place of gamma. Give shift_bound or gamma='auto', "
                    "not both."
                )
            return None, ExtendedBound.of(self.shift_bound, training.d)
        given = check_number_or_auto(self.gamma, "gamma")
        gamma = float(estimate_gamma(training)) if given is None else given
        if self.subspace is not None:
            return gamma, ExtendedBound.subspace(gamma, self.subspace, training.d)
        if self.gamma_unseen is not None:
            return gamma, ExtendedBound.split(gamma, self.gamma_unseen, training.span)
        return gamma, ExtendedBound.isotropic(gamma, training.d)
