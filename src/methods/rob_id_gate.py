"""Gated Rob-ID, this project's own addition to the poster's methods. docs/methods.md derives it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ..errors import InputError
from ..shifts.linalg import Array, Spectrum, apply, whitening
from ..shifts.training import Training
from ..theory.checks import check_number
from . import inputs
from .environment_regressor import EnvironmentRegressor
from .method import Method, Setting

METHOD = Method(
    "Gated Rob-ID",
    look=("#117733", "*", "-"),
    settings={"spread": Setting(400, most=1e12), "df": Setting(4, least=0.001, most=1e9)},
    takes="cells",
    addition=True,
)
BLOCK_VALUES = 1 << 15  # so that the temporaries stay in the processor's cache
FAR = 1e100  # beyond it the weights no longer change, and squares would overflow
LARGEST_EXPONENT = 300  # leaves room to multiply a weight by FAR


@dataclass(frozen=True)
class Components:
    """Shifts with location s·m and covariance mmᵀ, for directions m (…, J, d) and one number s.

    With u a whitened row and z = `axes`·u + `offset`, Sherman-Morrison gives each component's
    squared distance as ‖u‖² + s² − z², and what it adds to the prediction of OLS as `gain`·z.
    `log_weight` has its prior against "no shift", and its determinant.
    """

    s: float
    axes: Array
    offset: Array
    gain: Array
    log_weight: Array

    @classmethod
    def of(cls, m: Array, s: float, whiten: Array, miss: Array, log_prior: Array) -> "Components":
        """`miss` (D, d) is β^S less the coefficients of OLS on the controls."""
        whitened = m @ whiten.T
        stretch = np.sqrt(1 + (whitened**2).sum(-1))
        axes, gain = whitened / stretch[..., None], apply(m, miss) / stretch
        return cls(s, axes, s / stretch, gain, log_prior - np.log(stretch))

    def log_odds(self, u: Array, reach: Array, power: float) -> tuple[Array, Array]:
        """The log density (…, J, n) against "no shift", and z. `reach` is df + ‖u‖²."""
        z = (self.axes.reshape(-1, len(u)) @ u).reshape(*self.offset.shape, u.shape[1])
        z += self.offset[..., None]
        closer = np.subtract(self.s**2, z * z)
        closer /= reach
        # Rounding may put a row that is very far away at less than no distance.
        odds = np.log1p(np.maximum(closer, 1e-16 - 1, out=closer), out=closer)
        odds *= -power
        odds += self.log_weight[..., None]
        return odds, z


@dataclass(frozen=True)
class Gate:
    """The fits of D draws that share their controls.

    `single` has a component for each predictor, and `trained` (D, K) one for each perturbation.
    `share` (D) is the prior of each of them against "no shift".
    """

    whiten: Array
    ols: Array
    df: float
    single: Components
    trained: Components
    share: Array

    def predict(self, x: Array) -> Array:
        """The predictions (D, n) for centred rows x (n, d)."""
        found = np.empty((len(self.share), len(x)))
        step = max(BLOCK_VALUES // max(self.trained.offset.size, len(self.share)), 256)
        for start in range(0, len(x), step):
            rows = x[start : start + step]
            np.add(self._correction(rows), rows @ self.ols, out=found[:, start : start + step])
        return found

    def weights(self, x: Array) -> Array:
        """The weights (D, n, 1 + d + K) of "no shift", each predictor and each perturbation."""
        u, reach, _ = self._whitened(x)
        single = self.single.log_odds(u, reach, self._power)[0]
        none = np.broadcast_to(-np.log(self.share)[:, None, None], (len(self.share), 1, len(x)))
        parts = [
            none,
            np.repeat(single[None], len(none), 0),
            self.trained.log_odds(u, reach, self._power)[0],
        ]
        odds = np.concatenate(parts, axis=1).mT
        weights = np.exp(odds - odds.max(-1, keepdims=True))
        return np.asarray(weights / weights.sum(-1, keepdims=True))

    def _correction(self, x: Array) -> Array:
        """The weighted mean (D, n) of what the components add to the prediction of OLS."""
        u, reach, shrink = self._whitened(x)
        odds, z = self.single.log_odds(u, reach, self._power)
        top = np.maximum(odds.max(0), 0)
        weights = np.exp(odds - top)
        none, single = np.exp(-top) / self.share[:, None], weights.sum(0)
        correction = self.single.gain @ (weights * z)

        odds, z = self.trained.log_odds(u, reach, self._power)
        odds -= top
        if odds.size and odds.max() > LARGEST_EXPONENT:
            excess = np.maximum(odds.max(1) - LARGEST_EXPONENT, 0)
            odds -= excess[:, None]
            none, single, correction = (
                part * np.exp(-excess) for part in (none, single, correction)
            )
        trained = np.exp(odds, out=odds)
        z *= self.trained.gain[..., None]
        correction += np.multiply(z, trained, out=z).sum(1)
        correction /= none + single + trained.sum(1)
        return np.asarray(correction if shrink.min() == 1 else correction / shrink)

    def _whitened(self, x: Array) -> tuple[Array, Array, Array]:
        shrink = FAR / np.maximum(np.abs(x.T).max(0), FAR)
        u = self.whiten @ (x.T * shrink)
        return u, self.df + (u * u).sum(0), shrink

    @property
    def _power(self) -> float:
        return (self.df + len(self.ols)) / 2


def fit(training: Training, spread: float = METHOD["spread"], df: float = METHOD["df"]) -> Gate:
    """The gate for a batch (D) of draws that share their controls, or for one draw."""
    d, span = training.d, training.span
    reference = training.reference.reshape(-1, d + 1, d + 1)[0]
    covariance = reference[:-1, :-1]
    whiten, ols = whitening(covariance)[0], Spectrum.of(covariance).solve(reference[:-1, -1])
    miss, active = span.identified.reshape(-1, d) - ols, span.rank.reshape(-1) > 0
    shifts = training.moments.mean[..., 1:, :-1] @ span.seen
    shifts = shifts.reshape(len(miss), shifts.shape[-2], d)
    one_gene = np.diag(np.sqrt(spread * np.diag(covariance)))
    single = Components.of(one_gene, 0, whiten, miss, np.zeros(d))
    trained = Components.of(shifts / 2, 2, whiten, miss, np.where(active, 0, -np.inf)[:, None])
    return Gate(whiten, ols, df, single, trained, 1 / (d + shifts.shape[1] * active))


class GatedRobID(EnvironmentRegressor):
    """Predict E[Y | x] under a mixture of shifts, with β^S for the causal coefficients.

    This is an addition of this project, and has no minimax guarantee. With C and g the XX and XY
    blocks of the reference's moments, a component with mean shift a and shift covariance M predicts

        β^Sᵀa + (x − a)ᵀ (C + M)⁻¹ (g + M β^S),

    with a weight in proportion to its prior times the multivariate t density of x, at location a
    and scale C + M. "No shift" has prior ½. The rest is shared by one component for each feature
    k, with M = `spread` · C_kk · e_k e_kᵀ, and one for each training environment, with a its mean
    shift within the span and M = aaᵀ / 4. A row's prediction depends on no other row.

    Parameters
    ----------
    spread : the variance of a shift of one feature, in units of its own variance.
    df : the degrees of freedom of the t densities.
    span, span_alpha, weights, random_state : as for `RobID`.

    Attributes
    ----------
    span_, span_by_feature_, identified_coef_ : as for `RobID`.
    centre_ : the reference mean (d + 1) of (X, y).
    components_ : the names of the components.
    """

    def __init__(
        self,
        spread: float = METHOD["spread"],
        df: float = METHOD["df"],
        *,
        span: str | ArrayLike = "mean",
        span_alpha: float = 0.01,
        weights: str = "cells",
        random_state: int | None = 0,
    ) -> None:
        self.spread = spread
        self.df = df
        self.span = span
        self.span_alpha = span_alpha
        self.weights = weights
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, environment: ArrayLike | str | None = None, reference: Any = "control"
    ) -> Self:
        """Fit on rows from several environments. The arguments are those of `RobID.fit`."""
        spread, df = (
            check_number(getattr(self, name), name, most=setting.most)
            for name, setting in METHOD.settings.items()
        )
        if df == 0:
            raise InputError("df must be above 0.")
        cells, names = self._grouped(X, y, environment, reference)
        training = self._with_span(cells)
        self._gate = fit(training, spread, df)
        trained = [f"trained on {name}" for name in names[1:]] if training.span.rank else []
        self.components_ = ["no shift", *self._features(), *trained]
        return self

    def predict(self, X: Any) -> Array:
        """The weighted mean (rows) of the components' predictions."""
        x = self._centred(X)
        return np.asarray(self.centre_[-1] + self._gate.predict(x)[0])

    def component_weights(self, X: Any) -> pd.DataFrame:
        """For each row, how likely each of `components_` is. A feature's column is the chance
        that this gene alone was perturbed, in a way that training did not show."""
        x, rows = self._centred(X), X.obs if hasattr(type(X), "obs") else X
        weights = self._gate.weights(x)[0, :, : len(self.components_)]
        return pd.DataFrame(
            weights, rows.index if isinstance(rows, pd.DataFrame) else None, self.components_
        )

    def _centred(self, X: Any) -> Array:
        check_is_fitted(self, "components_")
        x = inputs.prediction_data(self, X)
        return np.asarray((x.toarray() if hasattr(x, "toarray") else x) - self.centre_[:-1])
