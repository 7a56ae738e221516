"""The linear estimators that Rob-ID is compared with."""

from typing import Any

import numpy as np

from ...shifts.training import Training
from .. import anchor, drig, icp, irm, ridge, vrex
from ..fit import Fit
from ..invariance import p_values
from .base import MomentRegressor


class ControlMean(MomentRegressor):
    """Predict the reference mean of y, whatever X is: β = 0.

    It has no parameters. `MomentRegressor` lists the attributes.
    """

    _method = "mean"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # a constant reaches no R²
        return tags


class OLS(MomentRegressor):
    """Ordinary least squares: minimise Σ w_e L_e(β).

    L_e is the mean squared error in environment e. `MomentRegressor` lists the attributes.

    Parameters
    ----------
    weights
        w_e is the environment's share of the "cells", or "uniform".
    """

    _method = "ols"

    def __init__(self, weights: str = "cells") -> None:
        self.weights = weights


class Ridge(MomentRegressor):
    """Minimise Σ w_e L_e(β) + λ‖β‖².

    L_e is the mean squared error in environment e. `MomentRegressor` lists the attributes.

    Parameters
    ----------
    penalty
        λ from 0 to inf. It weighs against the mean squared error, not the sum.
    weights
        w_e is the environment's share of the "cells", or "uniform".

    References
    ----------
    Hoerl and Kennard (1970). Ridge regression: biased estimation for nonorthogonal problems.
    Technometrics.
    """

    _method = "ridge"

    def __init__(self, penalty: float = ridge.METHOD["penalty"], weights: str = "cells") -> None:
        self.penalty = penalty
        self.weights = weights


class AnchorRegression(MomentRegressor):
    """Minimise Σ w_e L_e(β) + (γ − 1) Σ w_e (mean residual in e)² + λ‖β‖².

    L_e is the mean squared error in environment e. `MomentRegressor` lists the attributes.

    Parameters
    ----------
    gamma
        γ from 0 to inf. 1 is OLS, and inf fits the environments' means first.
    weights
        w_e is the environment's share of the "cells", or "uniform".
    penalty
        λ from 0 to inf, on the scale of `Ridge`, which is this method at γ = 1. An infinite λ gives
        β = 0 at any γ.

    References
    ----------
    Rothenhäusler, Meinshausen, Bühlmann and Peters (2021). Anchor regression: heterogeneous data
    meet causality. JRSS B.
    """

    _method = "anchor"
    penalty = 0.0  # an earlier release's pickle has none

    def __init__(
        self,
        gamma: float = anchor.METHOD["gamma"],
        weights: str = "cells",
        *,
        penalty: float = anchor.METHOD["penalty"],
    ) -> None:
        self.gamma = gamma
        self.weights = weights
        self.penalty = penalty


class DRIG(MomentRegressor):
    """The stationary point of L_0 + γ Σ w_e (L_e − L_0).

    L_e is the mean squared error in environment e. `MomentRegressor` lists the attributes.
    `status_` is "indefinite" where that point is no minimum. Such fits can be far off.

    Parameters
    ----------
    gamma
        γ from 0 to inf. 0 is least squares on the reference, and 1 is OLS.
    weights
        w_e is the environment's share of the "cells", or "uniform".

    References
    ----------
    Shen, Bühlmann and Taeb (2023). Causality-oriented robustness: exploiting general noise
    interventions. arXiv:2307.10299.
    """

    _method = "drig"

    def __init__(self, gamma: float = drig.METHOD["gamma"], weights: str = "cells") -> None:
        self.gamma = gamma
        self.weights = weights


class ICP(MomentRegressor):
    """Least squares on the predictors in every invariant set.

    A set is invariant if the residuals of the pooled regression on it have the same mean and
    variance in every environment. There may be at most 12 predictors, and each environment needs
    2 rows. `MomentRegressor` lists further attributes.

    Parameters
    ----------
    alpha
        The level from 0 to 1. A set is accepted if its p-value is larger, and at 0 always.
    weights
        w_e is the environment's share of the "cells", or "uniform".

    Attributes
    ----------
    p_values_ : dict
        The p-value of each set, keyed by its tuple of column numbers.
    selected_ : ndarray of int
        The columns in all accepted sets. If there are none, `status_` tells "empty" from "rejected"
        (no set was accepted), and the prediction is the reference mean.

    References
    ----------
    Peters, Bühlmann and Meinshausen (2016). Causal inference by using invariant prediction:
    identification and confidence intervals. JRSS B.
    """

    _method = "icp"

    def __init__(self, alpha: float = icp.METHOD["alpha"], weights: str = "cells") -> None:
        self.alpha = alpha
        self.weights = weights

    def _solve(self, training: Training) -> Fit:
        """Test every set of predictors, store `p_values_` and `selected_`, and return ICP's fit."""
        icp.check_applicable(training.moments)
        p = p_values(training.moments)
        accepted = icp.accept(p, self._settings()["alpha"])
        sets = [tuple(np.flatnonzero(mask).tolist()) for mask in icp.subsets(training.d)]
        self.p_values_ = dict(zip(sets, p.tolist(), strict=True))
        self.selected_ = np.flatnonzero(icp.intersection(accepted, training.d))
        return icp.fit_accepted(training, accepted)


class GroupDRO(MomentRegressor):
    """Minimise the largest error of any environment, max_e L_e. The reference is one of them.

    `MomentRegressor` lists the attributes.

    References
    ----------
    Sagawa, Koh, Hashimoto and Liang (2020). Distributionally robust neural networks for group
    shifts. ICLR, arXiv:1911.08731.
    """

    _method = "group_dro"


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

    _method = "vrex"

    def __init__(self, penalty: float = vrex.METHOD["penalty"]) -> None:
        self.penalty = penalty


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

    _method = "irm"

    def __init__(self, penalty: float = irm.METHOD["penalty"]) -> None:
        self.penalty = penalty
