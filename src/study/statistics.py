"""Ranks with ties, and intervals over targets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ..shifts.linalg import Array

TIE = 1e-6
# An error below this is rounding: the target is predicted exactly.
EXACT = 1e-12


def ranks(errors: Array) -> Array:
    """Ranks along the first axis, from 1. Errors within a relative TIE share the average rank."""
    errors = np.maximum(errors, EXACT)
    reach = errors * (1 + TIE)
    balance = np.zeros(errors.shape, np.int16)
    for i in range(len(errors)):
        beats = reach[i] < errors
        balance += beats
        balance[i] -= beats.sum(0, dtype=np.int16)
    return np.asarray((len(errors) + 1 + balance) / 2)


def log_ratio(first: pd.Series, second: pd.Series) -> pd.Series:
    """log(first / second) where both are known, and exactly 0 for a tie."""
    ratio = np.log(first.clip(lower=EXACT) / second.clip(lower=EXACT)).dropna()
    return ratio.where(ratio.abs() > TIE, 0.0)


def half_width(spread: Array, n: Array) -> Array:
    """Half of the 95 % t interval of a mean. It is NaN for fewer than two values."""
    n = np.where(n > 1, n, np.nan)
    return np.asarray(stdtrit(n - 1, 0.975) * spread / np.sqrt(n))


@dataclass(frozen=True)
class Estimate:
    """The mean of one number for each target, with its 95 % t interval."""

    mean: float
    low: float
    high: float

    @classmethod
    def of(cls, values: pd.Series) -> "Estimate":
        half = float(half_width(np.asarray(values.std()), np.asarray(len(values))))
        return cls(values.mean(), values.mean() - half, values.mean() + half)

    @property
    def side(self) -> int:
        """1 if the interval lies above zero, −1 if below, else 0."""
        return int(self.low > 0) - int(self.high < 0)


def intervals(
    table: pd.DataFrame, by: Sequence[str], value: str, low: float = 0.0, high: float = np.inf
) -> pd.DataFrame:
    """Each group's mean of `value`, with its interval cut to the possible range."""
    found = table.groupby(list(by), sort=False)[value].agg(["mean", "std", "count"]).astype(float)
    half = half_width(found["std"].to_numpy(), found["count"].to_numpy())
    return pd.DataFrame(
        {
            value: found["mean"],
            f"{value}_low": (found["mean"] - half).clip(low, high),
            f"{value}_high": (found["mean"] + half).clip(low, high),
        }
    )
