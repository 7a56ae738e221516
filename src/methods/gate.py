"""The mixture of shifts by which Gated Rob-ID predicts. docs/methods.md derives it.

Rows are whitened by the controls, and are the columns of u (d + 1, n), which ends in a row of ones.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..shifts.linalg import Array, slices

BLOCK_VALUES = 1 << 14  # so that the temporaries stay in the processor's cache
FAR = 1e100  # beyond it the weights no longer change, and squares would overflow
# Up to this df + d, and this df + ‖u‖² over df, densities need no logarithms to stay in range.
PLAIN_POWER, PLAIN_REACH = 40, 1e8


@dataclass(frozen=True)
class Components:
    """Shifts with location s·m and covariance mmᵀ, for directions m (J, d) and one number s.

    With z = `axes`·u, Sherman-Morrison gives each component's squared distance as ‖u‖² + s² − z².
    `height` (J, 1) is its density's constant factor, and `lift`·z the shift that it infers.
    """

    s: float
    axes: Array
    lift: Array
    height: Array

    @classmethod
    def of(cls, m: Array, s: float, whiten: Array) -> "Components":
        """The components for the directions m, in the coordinates that `whiten` gives."""
        whitened = m @ whiten.T
        stretch = np.sqrt(1 + (whitened**2).sum(-1, keepdims=True))
        axes = np.column_stack([whitened, np.full(len(m), s)]) / stretch
        return cls(s, axes, m / stretch, 1 / stretch)

    def log_odds(self, u: Array, reach: Array, power: float) -> Array:
        """The log density (J, n) against "no shift". `reach` is df + ‖u‖², and `power` df + d."""
        closer = (self.s**2 - (self.axes @ u) ** 2) / reach
        # Rounding may put a row that is very far away at less than no distance.
        return np.asarray(np.log(self.height) - power / 2 * np.log1p(closer.clip(1e-16 - 1)))

    def densities(self, u: Array, moved_reach: Array, power: int) -> tuple[Array, Array]:
        """The densities (J, n), and those times z. `moved_reach` is df + ‖u‖² + s²."""
        z = self.axes @ u
        distance = np.square(z)
        np.subtract(moved_reach, distance, out=distance)
        density = np.divide(self.height, _half_power(distance, power), out=distance)
        z *= density
        return density, z


@dataclass(frozen=True)
class Gate:
    """The fits of D draws that share their controls.

    `single` has a component for each predictor, and each draw's `trained` one for each
    perturbation. `miss` (D, d) is β^S less `ols`, the coefficients of OLS on the controls. A
    component adds `miss` times the shift that it infers to the prediction of OLS.
    """

    whiten: Array
    ols: Array
    miss: Array
    df: float
    single: Components
    trained: Sequence[Components]

    def predict(self, x: Array) -> Array:
        """The predictions (D, n) for centred rows x (n, d)."""
        step = max(
            BLOCK_VALUES // max(1, *(len(components.axes) for components in self.trained)), 256
        )
        if len(x) > step:
            return np.hstack([self.predict(x[rows]) for rows in slices(len(x), step)])
        power = self.df + x.shape[1]
        if power % 1 != 0 or power > PLAIN_POWER:
            return self._by_weights(x)
        with np.errstate(all="ignore"):
            u, reach = self._whitened(x)
            predictions = self._plainly(u, reach, x @ self.ols, int(power))
        if (far := ~(reach < PLAIN_REACH * self.df)).any():
            predictions[:, far] = self._by_weights(x[far])
        return predictions

    def predict_by(self, base: Callable[[Array], Array], x: Array) -> Array:
        """The first draw's predictions (n), with another regression than OLS for unshifted rows.

        Each component takes the shift that it infers off x, gives the rest to `base`, and adds
        β^S times that shift.
        """
        if len(x) > BLOCK_VALUES:
            blocks = slices(len(x), BLOCK_VALUES)
            return np.concatenate([self.predict_by(base, x[rows]) for rows in blocks])
        causal = self.miss[0] + self.ols
        weights = self.weights(x)
        u, _ = self._whitened(x)
        parts = (self.single, self.trained[0])
        lifts = np.vstack([components.lift for components in parts])
        sizes = np.vstack([components.axes @ u for components in parts])
        predictions = weights[0] * base(x)
        for weight, size, lift in zip(weights[1:], sizes, lifts, strict=True):
            shift = np.outer(size, lift)
            predictions += weight * (base(x - shift) + shift @ causal)
        return np.asarray(predictions)

    def weights(self, x: Array, draw: int = 0) -> Array:
        """The weights (1 + d + K, n) of "no shift", each predictor and each perturbation."""
        u, reach = self._whitened(x * _shrinking(x)[:, None])
        parts = (self.single, self.trained[draw])
        odds = np.vstack(
            [components.log_odds(u, reach, self.df + x.shape[1]) for components in parts]
        )
        odds = np.insert(odds, 0, np.log(len(odds)), axis=0)  # its prior is that of all others
        weights = np.exp(odds - odds.max(0))
        return np.asarray(weights / weights.sum(0))

    def _by_weights(self, x: Array) -> Array:
        """OLS plus the weighted mean of what the components add. "No shift" adds nothing."""
        shrink = _shrinking(x)
        added = []
        u, _ = self._whitened(x * shrink[:, None])
        for draw, (miss, trained) in enumerate(zip(self.miss, self.trained, strict=True)):
            each = [
                (components.lift @ miss)[:, None] * (components.axes @ u)
                for components in (self.single, trained)
            ]
            added.append((self.weights(x, draw)[1:] * np.vstack(each)).sum(0))
        return np.asarray(x @ self.ols + np.array(added) / shrink)

    def _plainly(self, u: Array, reach: Array, ols: Array, power: int) -> Array:
        """`_by_weights` for usual settings and rows, several times faster. A study spends more time
        here than anywhere else, so the draws share what they can, and work in place."""
        single, weighted = self.single.densities(u, reach, power)
        predictions = self.miss @ self.single.lift.T @ weighted
        moved_reach = reach + self.trained[0].s ** 2
        none = 1 / _half_power(reach, power)  # the density of "no shift"
        counts = {len(components.axes) for components in self.trained}
        shared = {count: single.sum(0) + (len(single) + count) * none for count in counts}
        for added, miss, trained in zip(predictions, self.miss, self.trained, strict=True):
            density, weighted = trained.densities(u, moved_reach, power)
            weighted *= (trained.lift @ miss)[:, None]
            added += _summed(weighted)
            added /= shared[len(density)] + _summed(density)
            added += ols
        return np.asarray(predictions)

    def _whitened(self, x: Array) -> tuple[Array, Array]:
        """u, and df + ‖u‖²."""
        u = np.ones((x.shape[1] + 1, len(x)))
        np.matmul(self.whiten, x.T, out=u[:-1])
        return u, self.df + np.square(u[:-1]).sum(0)


def _shrinking(x: Array) -> Array:
    """The factor that brings each row within FAR."""
    return np.asarray(FAR / np.maximum(np.abs(x).max(1), FAR))


def _half_power(values: Array, power: int) -> Array:
    """values^(power / 2). A few products are much faster than `np.power`."""
    if power >= 16:
        product = np.square(_half_power(values, power // 4 * 2))
        return np.asarray(product * _half_power(values, power % 4) if power % 4 else product)
    product = np.sqrt(values) if power % 2 else values.copy()
    for _ in range((power - 1) // 2):
        product *= values
    return np.asarray(product)


def _summed(values: Array) -> Array:
    """The sum over components, which for one needs no copy."""
    return np.asarray(values[0] if len(values) == 1 else values.sum(0))
