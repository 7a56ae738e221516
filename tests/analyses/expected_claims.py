"""The claims as docs/protocol.md defines them, from the protocol by hand."""

from functools import cache

import numpy as np
import pandas as pd

from tests.analyses.by_hand import ALL_RULES, TIE, protocol
from tests.analyses.example import SENSITIVITY
from tests.analyses.expected_errors import KINDS, MAIN, by_target, interval, targets_under

RIVALS = {"ols": "OLS", "anchor": "anchor regression", "drig": "DRIG", "icp": "ICP"}
FLIP = "Anchor regression and Rob-ID change places between the regimes"
GAP = "Rob-ID's lead over {} grows with the unseen share"
CLAIMS = [
    ("ranking_changes", FLIP, "flips", "anchor", "rob_id"),
    *(
        (f"rob_id_beats_{method}", f"Rob-ID beats {name}", "lower", "rob_id", method)
        for method, name in (RIVALS | {"mean": "the control mean"}).items()
    ),
    *(
        (
            f"{method}_no_better_than_ols",
            f"{name} is no better than OLS",
            "not_lower",
            method,
            "ols",
        )
        for method, name in {"anchor": "Anchor regression", "drig": "DRIG"}.items()
    ),
    *((f"gap_grows_{m}", GAP.format(name), "grows", m, "rob_id") for m, name in RIVALS.items()),
]


def log_ratios(table, first, second):
    """Targets × the two main regimes."""
    column = "definite_mse" if "drig" in (first, second) else "mse"
    mse = table.pivot(index=["target", "regime"], columns="method", values=column)
    ratios = np.log(mse[first] / mse[second])
    return ratios.mask(ratios.abs() <= TIE, 0).unstack().reindex(columns=MAIN)


def judged(test, ratios):
    by_regime, unclear = {}, "the interval includes no difference"
    if test in ("grows", "flips"):
        ratios = ratios.dropna()
        values = ratios.non_identifiable - ratios.identifiable
        for regime in MAIN:
            by_regime |= interval(regime, ratios[regime], least=-np.inf)
    else:
        values = ratios.non_identifiable.dropna()
    estimate, low, high = interval("", values, least=-np.inf).values()

    if test == "flips":
        above = sum(by_regime[f"{regime}_low"] > 0 for regime in MAIN)
        below = sum(by_regime[f"{regime}_high"] < 0 for regime in MAIN)
        supported, contradicted = above == below == 1, 2 in (above, below)
        won = ratios.identifiable * ratios.non_identifiable < 0
        unclear = "in at least one regime the order is not clear"
    else:
        supported, contradicted, won = {
            "lower": (high < 0, low > 0, values < 0),
            "not_lower": (low >= 0, high < 0, values >= 0),
            "grows": (low > 0, high < 0, values > 0),
        }[test]
    reason = "" if supported or contradicted else unclear
    if len(values) < 5:
        reason = f"only {len(values)} targets can be compared, and 5 are needed"
    return by_regime | {
        "estimate": estimate,
        "low": low,
        "high": high,
        "verdict": "inconclusive" if reason else "supported" if supported else "contradicted",
        "reason": reason,
        "n_targets": len(values),
        "targets_won": won.sum(),
    }


def claims_from(table):
    rows = []
    for kind in KINDS:
        for name, statement, test, first, second in CLAIMS:
            claim = name if kind == "predictor" else f"{name}_under_other"
            description = {"claim": claim, "kind": kind, "statement": statement, "test": test}
            judgement = judged(test, log_ratios(table[table.kind == kind], first, second))
            rows.append(description | judgement | {"first": first, "second": second})
    return pd.DataFrame(rows)


@cache
def claims(rule):
    return claims_from(targets_under(rule)).assign(selection=rule)


def claims_by_sensitivity():
    return pd.concat(
        claims_from(by_target(protocol(**{factor: level}).errors)).assign(
            factor=factor, level=str(level)
        )
        for factor, [level] in SENSITIVITY.items()
    )


def claims_by_selection():
    return pd.concat(map(claims, ALL_RULES))
