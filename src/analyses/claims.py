"""Do the poster's claims hold? docs/protocol.md defines each test."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from ..methods.instance import Instance, roles
from ..study.choice import SELECTIONS
from ..study.groups import KINDS, MAIN_REGIMES
from ..study.statistics import Estimate, log_ratio
from .measured import Measured, Table

TABLES = ("claims.tsv", "claims_by_selection.tsv")
SUPPORTED, CONTRADICTED, INCONCLUSIVE = "supported", "contradicted", "inconclusive"
MIN_TARGETS = 5
RIVALS = ("ols", "anchor", "drig", "icp")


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
    return Instance(method, method).prose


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


def tabulate(measured: Measured) -> dict[str, Table]:
    speakers, no_span = roles(measured.about.methods), measured.no_span_share
    found = {
        rule: claims(measured.frame("errors", selection=rule), speakers, no_span).assign(
            selection=rule
        )
        for rule in SELECTIONS
    }
    return {
        "claims.tsv": found[measured.about.settings.selection],
        "claims_by_selection.tsv": pd.concat(found.values()),
    }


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
    seen, unseen = (_log_ratios(claim, errors, roles, regime) for regime in MAIN_REGIMES)
    values = unseen
    by_regime: dict[str, float] = {}
    if claim.test in ("grows", "flips"):
        seen, unseen = seen.align(unseen, join="inner")
        values = unseen - seen
        for regime, own in zip(MAIN_REGIMES, map(Estimate.of, (seen, unseen)), strict=True):
            by_regime |= {regime: own.mean, f"{regime}_low": own.low, f"{regime}_high": own.high}
    estimate = Estimate.of(values)

    # `side` is 1 for the claim, −1 against it; `holds` is the claim for each target.
    unclear = "the interval includes no difference"
    if claim.test == "lower":
        side, holds = -estimate.side, values < 0
    elif claim.test == "not_lower":
        side, holds = 1 if estimate.low >= 0 else estimate.side, values >= 0
    elif claim.test == "grows":
        side, holds = estimate.side, values > 0
    else:
        side, holds = -Estimate.of(seen).side * Estimate.of(unseen).side, seen * unseen < 0
        unclear = "in at least one regime the order is not clear"

    ranked = set(errors["method"])
    absent = [m for m in (claim.first, claim.second) if ranked and roles.get(m) not in ranked]
    if no_span_share > 0.5:
        reason = f"training showed no shift in {no_span_share:.0%} of the draws"
    elif absent:
        reason = f"{_label(absent[0])} was not ranked"
    elif len(values) < MIN_TARGETS:
        reason = f"only {len(values)} targets can be compared, and {MIN_TARGETS} are needed"
    else:
        reason = "" if side else unclear
    return {
        "estimate": estimate.mean,
        "low": estimate.low,
        "high": estimate.high,
        "verdict": INCONCLUSIVE if reason else SUPPORTED if side > 0 else CONTRADICTED,
        "reason": reason,
        "n_targets": len(values),
        "targets_won": int(holds.sum()),
        **by_regime,
    }


def _log_ratios(
    claim: Claim, errors: pd.DataFrame, roles: Mapping[str, str], regime: str
) -> pd.Series:
    pair = (claim.first, claim.second)
    # No claim about DRIG rests on its indefinite fits: those draws are dropped for both methods.
    column = "definite_mse" if "drig" in pair else "mse"
    rows = errors[errors["regime"] == regime].set_index("target")
    first, second = (rows[column][rows["method"] == roles.get(m, "")] for m in pair)
    return log_ratio(first.astype(float), second.astype(float))
