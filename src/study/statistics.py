"""Ranks with ties, and intervals over targets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from ..shifts.linalg import Array, clip_below
from .selection import TIE

# An error below this is rounding: the target is predicted exactly.
EXACT = 1e-12
# Targets share cells, predictors and knock-downs, so their errors are correlated. One screen cannot
# show how much, so this is the mean over simulated screens: see tests/benchmarks/coverage.py.
TARGET_CORRELATION = 0.05


def rank_errors(errors: Array) -> Array:
    """Rank the errors along the first axis, with 1 for the lowest.

    Errors within a relative `TIE` of each other share their average rank.
    """
    # Twice a rank is a whole number. From the middle rank, each win and loss is half a place.
    small = np.min_scalar_type(-2 * len(errors) - 1)
    doubled = np.full(errors.shape, len(errors) + 1, small)
    for i, method_errors in enumerate(errors):
        beats = (clip_below(EXACT * (1 + TIE), method_errors * (1 + TIE)) < errors).view(np.int8)
        doubled += beats
        doubled[i] -= beats.sum(0, dtype=small)
    return np.asarray(doubled * np.float32(0.5))


def log_ratio(first: Array, second: Array) -> Array:
    """Return log(first / second) of two errors: exactly 0 for a tie, and NaN if either is NaN."""
    ratio = np.log(np.maximum(first, EXACT) / np.maximum(second, EXACT))
    return np.where(np.abs(ratio) <= TIE, 0.0, ratio)


def standard_error(spread: ArrayLike, n: ArrayLike, correlation: float) -> Array:
    """Return the standard error of the mean of n values, or NaN for fewer than two.

    `spread` is their standard deviation, and any two of them have this `correlation`. What the
    values share does not show in their spread, and does not average out either.
    """
    n = np.where(np.greater(n, 1), n, np.nan)
    return np.asarray(spread * np.sqrt((1 + (n - 1) * correlation) / (1 - correlation) / n))


@dataclass(frozen=True)
class Estimate:
    """The mean of `n` numbers, such as one for each target, with its 95 % t interval.

    `error` is its standard error, on `freedom` degrees of freedom.
    """

    mean: float
    error: float
    freedom: float
    n: int

    @classmethod
    def of(cls, values: Array, correlation: float = 0.0) -> "Estimate":
        """Estimate the mean of the values that are not NaN. Fewer than two give no interval.

        Any two of the values have this `correlation`.
        """
        values = values[~np.isnan(values)]
        n = len(values)
        if n < 2:
            return cls(float(values[0]) if n else np.nan, np.nan, np.nan, n)
        error = standard_error(values.std(ddof=1), n, correlation)
        return cls(float(values.mean()), float(error), n - 1, n)

    @classmethod
    def over_targets(cls, values: Array) -> "Estimate":
        """Estimate the mean of one value for each target of a screen, allowing for shared cells."""
        return cls.of(values, TARGET_CORRELATION)

    @classmethod
    def of_dependent(cls, parts: Sequence["Estimate"]) -> "Estimate":
        """Average estimates that may share all their noise, as the panels of one screen do.

        The standard error is the mean of theirs, so it does not shrink with their number.
        """
        mean, error = np.mean([(part.mean, part.error) for part in parts], axis=0)
        n = min(part.n for part in parts)
        return cls(float(mean), float(error), n - 1, n)

    @classmethod
    def of_independent(cls, parts: Sequence["Estimate"]) -> "Estimate":
        """Average independent estimates, with Satterthwaite's degrees of freedom."""
        if not parts:
            return cls.of(np.zeros(0))
        means, errors, freedoms = np.array([(p.mean, p.error, p.freedom) for p in parts]).T
        variance = np.sum(errors**2)
        freedom = variance**2 / np.sum(errors**4 / freedoms) if variance else 1
        error = np.sqrt(variance) / len(parts)
        return cls(float(means.mean()), float(error), float(freedom), sum(p.n for p in parts))

    @property
    def low(self) -> float:
        """The lower end of the 95 % interval."""
        return float(self.mean - stdtrit(self.freedom, 0.975) * self.error)

    @property
    def high(self) -> float:
        """The upper end of the 95 % interval."""
        return float(self.mean + stdtrit(self.freedom, 0.975) * self.error)

    @classmethod
    def paired(
        cls, errors: ArrayLike, versus: ArrayLike, correlation: float = TARGET_CORRELATION
    ) -> "Estimate":
        """Estimate the mean of log(`errors` / `versus`), over the pairs in which both are known.

        The pairs are a screen's targets, unless another `correlation` is given.
        """
        return cls.of(log_ratio(np.asarray(errors, float), np.asarray(versus, float)), correlation)

    def as_ratio(self, name: str = "ratio") -> dict[str, float]:
        """Convert a mean log ratio to a ratio with its interval, as three columns of a table.

        They are called `name`, and that with "_low" and "_high" appended.
        """
        ratios = np.exp(np.clip([self.mean, self.low, self.high], -700, 700))
        return dict(zip((name, f"{name}_low", f"{name}_high"), ratios, strict=True))

    @property
    def side(self) -> int:
        """1 if the interval lies above zero, −1 if below, else 0."""
        if self.low > 0:
            return 1
        return -1 if self.high < 0 else 0


def mean_intervals(
    table: pd.DataFrame,
    by: Sequence[str],
    value: str,
    low: float = 0.0,
    high: float = np.inf,
    correlation: float = TARGET_CORRELATION,
) -> pd.DataFrame:
    """Group the table `by` some columns, and return each group's mean of `value` with its interval.

    A group's rows are a screen's targets, unless another `correlation` is given. The 95 % t
    interval is cut to the possible range, from `low` to `high`. Its columns are called `value` with
    "_low" and "_high" appended.
    """
    groups = table[value].astype(float).groupby([table[key] for key in by], sort=False)
    means = groups.mean()
    mean, n = means.to_numpy(), groups.count().to_numpy()
    half = stdtrit(n - 1, 0.975) * standard_error(groups.std().to_numpy(), n, correlation)
    ends = {f"{value}_low": mean - half, f"{value}_high": mean + half}
    clipped = {name: end.clip(low, high) for name, end in ends.items()}
    return pd.DataFrame({value: mean} | clipped, means.index)
