"""Test the poster's claims on the errors of each target. docs/protocol.md defines each test."""

from collections.abc import Callable, Mapping
from dataclasses import astuple, dataclass

import numpy as np
import pandas as pd

from ..methods.registry import METHODS
from .groups import KINDS
from .statistics import half_width, log_ratio

SUPPORTED, CONTRADICTED, INCONCLUSIVE = "supported", "contradicted", "inconclusive"
MIN_TARGETS = 5
RIVALS = ("ols", "anchor", "drig", "icp")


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


@dataclass(frozen=True)
class Claim:
    """A claim about log(error of `first` / error of `second`).

    `test` is "lower" or "not_lower" for that ratio under non-identifiable shifts, and "grows" or
    "flips" for its change from identifiable to non-identifiable shifts.
    """

    name: str
    statement: str
    test: str
    first: str
    second: str


def _label(method: str) -> str:
    return {"mean": "the control mean", "anchor": "anchor regression"}.get(
        method, METHODS[method].label
    )


CLAIMS = [
    Claim(
        "ranking_changes",
        "Anchor regression and Rob-ID change places between the regimes",
        "flips",
        "anchor",
        "rob_id",
    ),
    *(
        Claim(f"rob_id_beats_{m}", f"Rob-ID beats {_label(m)}", "lower", "rob_id", m)
        for m in (*RIVALS, "mean")
    ),
    *(
        Claim(f"{m}_no_better_than_ols", f"{name} is no better than OLS", "not_lower", m, "ols")
        for m, name in (("anchor", "Anchor regression"), ("drig", "DRIG"))
    ),
    *(
        Claim(
            f"gap_grows_{m}",
            f"Rob-ID's lead over {_label(m)} grows with the unseen share",
            "grows",
            m,
            "rob_id",
        )
        for m in RIVALS
    ),
]


def claims(errors: pd.DataFrame, roles: Mapping[str, str], no_span_share: float) -> pd.DataFrame:
    """Every claim under both kinds of shift. `roles` names the instance for each method."""
    rows: list[dict[str, object]] = []
    for kind in KINDS:
        for claim in CLAIMS:
            name = claim.name if kind == KINDS[0] else f"{claim.name}_under_{kind}"
            found = _judge(claim, errors[errors["kind"] == kind], roles, no_span_share)
            about = {"kind": kind, "statement": claim.statement, "test": claim.test}
            rows.append(
                {"claim": name, **found, **about, "first": claim.first, "second": claim.second}
            )
    return pd.DataFrame(rows)


def _judge(
    claim: Claim, errors: pd.DataFrame, roles: Mapping[str, str], no_span_share: float
) -> dict[str, object]:
    pair = (claim.first, claim.second)
    # No claim about DRIG rests on its indefinite fits: those draws are dropped for both methods.
    column = "definite_mse" if "drig" in pair else "mse"

    def ratio(regime: str) -> pd.Series:
        rows = errors[errors["regime"] == regime].set_index("target")
        first, second = (
            rows[column][rows["method"] == roles.get(m, "")].astype(float) for m in pair
        )
        return log_ratio(first, second)

    values = unseen = ratio("non_identifiable")
    ends: dict[str, float] = {}
    if claim.test in ("grows", "flips"):
        seen, unseen = ratio("identifiable").align(unseen, join="inner")
        values = unseen - seen
        for regime, own in (("identifiable", seen), ("non_identifiable", unseen)):
            ends |= dict(
                zip(
                    (regime, f"{regime}_low", f"{regime}_high"),
                    astuple(Estimate.of(own)),
                    strict=True,
                )
            )
    estimate = Estimate.of(values)
    tests: dict[str, Callable[[], int]] = {
        "lower": lambda: -estimate.side,
        "not_lower": lambda: 1 if estimate.low >= 0 else estimate.side,
        "grows": lambda: estimate.side,
        "flips": lambda: -Estimate.of(seen).side * Estimate.of(unseen).side,
    }
    absent = [m for m in pair if not (errors["method"] == roles.get(m, "")).any()]
    reason = ""
    if no_span_share > 0.5:
        reason = f"training showed no shift in {no_span_share:.0%} of the draws"
    elif absent and len(errors):
        reason = f"{_label(absent[0])} was not ranked"
    elif len(values) < MIN_TARGETS:
        reason = f"only {len(values)} targets can be compared, and {MIN_TARGETS} are needed"
    verdict = (
        INCONCLUSIVE if reason else (INCONCLUSIVE, SUPPORTED, CONTRADICTED)[tests[claim.test]()]
    )
    if verdict == INCONCLUSIVE and not reason:
        reason = "the interval includes no difference"
        if claim.test == "flips":
            reason = "in at least one regime the order is not clear"
    agree = {
        "lower": values < 0,
        "not_lower": values >= 0,
        "grows": values > 0,
        "flips": (unseen - values) * unseen < 0,
    }
    return {
        "estimate": estimate.mean,
        "low": estimate.low,
        "high": estimate.high,
        "verdict": verdict,
        "reason": reason,
        "n_targets": len(values),
        "targets_won": int(agree[claim.test].sum()),
        **ends,
    }
