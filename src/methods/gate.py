"""The mixture of possible shifts by which Gated Rob-ID predicts. docs/methods.md derives it.

Each component of the mixture is one guess at how a cell was shifted. The gate weighs the components
by how well they explain the cell's predictors, and averages their predictions.

Throughout, u (d + 1, n) has one column for each of n cells: its predictors, whitened by the
controls, and then a 1.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..shifts.linalg import Array, slices

# How many values are worked on at a time, so that the temporaries stay in the processor's cache.
GATE_BLOCK_VALUES = 1 << 14
# Rows are scaled down to this size: beyond it the weights no longer change, and squares overflow.
FAR = 1e100
# The fast path uses no logarithms. Its densities stay within the range of floats as long as df + d
# and (df + ‖u‖²) / df stay within these two limits.
MAX_FAST_POWER, MAX_FAST_REACH = 40, 1e8


@dataclass(frozen=True)
class Components:
    """J components of the mixture, each a shift with location s·m and covariance mmᵀ.

    They differ in their directions m (J, d), and share the number s.

    With z = `axes`·u, Sherman-Morrison gives each component's squared distance as ‖u‖² + s² − z².
    `height` (J, 1) is its density's constant factor, and `lift`·z the shift that it infers.
    """

    s: float
    axes: Array
    lift: Array
    height: Array

    @classmethod
    def of(cls, m: Array, s: float, whiten: Array) -> "Components":
        """Build the components for the directions m, in the coordinates that `whiten` gives."""
        whitened = m @ whiten.T
        stretch = np.sqrt(1 + (whitened**2).sum(-1, keepdims=True))
        axes = np.column_stack([whitened, np.full(len(m), s)]) / stretch
        return cls(s, axes, m / stretch, 1 / stretch)

    def log_odds(self, u: Array, reach: Array, power: float) -> Array:
        """Return the log ratio (J, n) of each component's density to that of "no shift".

        `reach` is df + ‖u‖², and `power` is df + d.
        """
        closer = (self.s**2 - (self.axes @ u) ** 2) / reach
        # Rounding may put a row that is very far away at less than no distance.
        return np.asarray(np.log(self.height) - power / 2 * np.log1p(closer.clip(1e-16 - 1)))

    def densities(self, u: Array, moved_reach: Array, power: int) -> tuple[Array, Array]:
        """Return each component's density (J, n) at each cell, and that density times z.

        The densities lack a factor that all components share. `moved_reach` is df + ‖u‖² + s².
        """
        z = self.axes @ u
        distance = np.square(z)
        np.subtract(moved_reach, distance, out=distance)
        density = np.divide(self.height, _half_power(distance, power), out=distance)
        z *= density
        return density, z


@dataclass(frozen=True)
class Gate:
    """Gated Rob-ID, fitted on each of D draws that share their controls.

    `single` has a component for each predictor, and each draw's `trained` one for each
    perturbation. `ols` has the coefficients of OLS on the controls, and `miss` (D, d) is the causal
    coefficients less those. The gate takes β^S plus the carry-over for the causal ones. A component
    adds `miss` times the shift that it infers to the prediction of OLS.
    """

    whiten: Array
    ols: Array
    miss: Array
    df: float
    single: Components
    trained: Sequence[Components]

    def predict(self, x: Array) -> Array:
        """Return each draw's predictions (D, n) for the centred rows x (n, d)."""
        count = max(1, *(len(components.axes) for components in self.trained))
        step = max(GATE_BLOCK_VALUES // count, 256)
        if len(x) > step:
            return np.hstack([self.predict(x[rows]) for rows in slices(len(x), step)])
        power = self.df + x.shape[1]
        if power % 1 != 0 or power > MAX_FAST_POWER:
            return self._predict_by_weights(x)
        with np.errstate(all="ignore"):
            u, reach = self._whiten_rows(x)
            predictions = self._predict_fast(u, reach, x @ self.ols, int(power))
        if (far := ~(reach < MAX_FAST_REACH * self.df)).any():
            predictions[:, far] = self._predict_by_weights(x[far])
        return predictions

    def predict_with_base(self, base: Callable[[Array], Array], x: Array) -> Array:
        """Return the first draw's predictions (n), with `base` in place of OLS for unshifted rows.

        Each component takes the shift that it infers off x, gives the rest to `base`, and adds
        the causal coefficients times that shift.
        """
        if len(x) > GATE_BLOCK_VALUES:
            blocks = slices(len(x), GATE_BLOCK_VALUES)
            return np.concatenate([self.predict_with_base(base, x[rows]) for rows in blocks])
        causal = self.miss[0] + self.ols
        weights = self.weights(x)
        u, _ = self._whiten_rows(x)
        parts = (self.single, self.trained[0])
        lifts = np.vstack([components.lift for components in parts])
        sizes = np.vstack([components.axes @ u for components in parts])
        predictions = weights[0] * base(x)
        for weight, size, lift in zip(weights[1:], sizes, lifts, strict=True):
            shift = np.outer(size, lift)
            predictions += weight * (base(x - shift) + shift @ causal)
        return np.asarray(predictions)

    def weights(self, x: Array, draw: int = 0) -> Array:
        """Return each component's posterior probability (1 + d + K, n) for each row of x.

        The components are "no shift", one for each predictor, and one for each of the K training
        perturbations of this draw.
        """
        u, reach = self._whiten_rows(x * _shrink_factors(x)[:, None])
        parts = (self.single, self.trained[draw])
        power = self.df + x.shape[1]
        odds = np.vstack([components.log_odds(u, reach, power) for components in parts])
        # "No shift" comes first. Its prior is as large as those of all others together.
        odds = np.insert(odds, 0, np.log(len(odds)), axis=0)
        weights = np.exp(odds - odds.max(0))
        return np.asarray(weights / weights.sum(0))

    def _predict_by_weights(self, x: Array) -> Array:
        """Return the predictions (D, n) from `weights`, which works for all settings and rows.

        A prediction is that of OLS plus the weighted mean of what the components add to it. "No
        shift" adds nothing.
        """
        shrink = _shrink_factors(x)
        added = []
        u, _ = self._whiten_rows(x * shrink[:, None])
        for draw, (miss, trained) in enumerate(zip(self.miss, self.trained, strict=True)):
            each = [
                (components.lift @ miss)[:, None] * (components.axes @ u)
                for components in (self.single, trained)
            ]
            added.append((self.weights(x, draw)[1:] * np.vstack(each)).sum(0))
        return np.asarray(x @ self.ols + np.array(added) / shrink)

    def _predict_fast(self, u: Array, reach: Array, ols: Array, power: int) -> Array:
        """Return the same predictions as `_predict_by_weights`, several times faster.

        It works without logarithms, and so only for usual settings and rows. A study spends more
        time here than anywhere else, so the draws share what they can, and work in place.
        """
        single, weighted = self.single.densities(u, reach, power)
        predictions = self.miss @ self.single.lift.T @ weighted
        moved_reach = reach + self.trained[0].s ** 2
        none = 1 / _half_power(reach, power)  # the density of "no shift"
        counts = {len(components.axes) for components in self.trained}
        shared = {count: single.sum(0) + (len(single) + count) * none for count in counts}
        for added, miss, trained in zip(predictions, self.miss, self.trained, strict=True):
            density, weighted = trained.densities(u, moved_reach, power)
            weighted *= (trained.lift @ miss)[:, None]
            added += _sum_components(weighted)
            added /= shared[len(density)] + _sum_components(density)
            added += ols
        return np.asarray(predictions)

    def _whiten_rows(self, x: Array) -> tuple[Array, Array]:
        """Return u (d + 1, n), the whitened rows of x with a 1 appended, and df + ‖u‖² (n).

        The norm leaves the appended 1 out.
        """
        u = np.ones((x.shape[1] + 1, len(x)))
        np.matmul(self.whiten, x.T, out=u[:-1])
        return u, self.df + np.square(u[:-1]).sum(0)


def _shrink_factors(x: Array) -> Array:
    """Return the factor, at most 1, that scales each row's largest absolute value down to `FAR`."""
    return np.asarray(FAR / np.maximum(np.abs(x).max(1), FAR))


def _half_power(values: Array, power: int) -> Array:
    """Return values^(power / 2), by a few products, which are much faster than `np.power`."""
    if power >= 16:
        product = np.square(_half_power(values, power // 4 * 2))
        return np.asarray(product * _half_power(values, power % 4) if power % 4 else product)
    product = np.sqrt(values) if power % 2 else values.copy()
    for _ in range((power - 1) // 2):
        product *= values
    return np.asarray(product)


def _sum_components(values: Array) -> Array:
    """Return the sum over the first axis, without a copy if that axis has length 1."""
    return np.asarray(values[0] if len(values) == 1 else values.sum(0))
