"""Every verdict can come out each way, and the intervals mean what they say."""

import numpy as np
import pandas as pd
import pytest

from robid.analyses.claims import judge_claims
from robid.study.statistics import Estimate, log_ratio

METHODS = ("mean", "ols", "anchor", "drig", "icp", "rob_id")
ROLES = {name: name for name in METHODS}
POSTER = {"identifiable": (3, 2, 0.7, 0.7, 2, 1), "non_identifiable": (3, 4, 6, 6, 4, 1)}
OPPOSITE = {"identifiable": (1, 1, 1, 1, 1, 2), "non_identifiable": (1, 2, 1, 1, 1, 9)}
ALIKE = dict.fromkeys(POSTER, (1,) * 6)


def errors(levels, targets=10):
    """Errors whose noise cancels over the targets, so that the true ratios are known."""
    rng = np.random.default_rng(0)
    rows = []
    for kind in ("predictor", "other"):
        for regime, values in levels.items():
            for method, level in zip(METHODS, values, strict=True):
                noise = rng.normal(0, 0.05, targets)
                for target, mse in enumerate(level * np.exp(noise - noise.mean())):
                    rows.append((f"T{target}", kind, regime, method, (1 + target) * mse))
    table = pd.DataFrame(rows, columns=["target", "kind", "regime", "method", "mse"])
    return table.assign(definite_mse=table.mse)


@pytest.mark.parametrize(
    ("levels", "verdict"),
    [(POSTER, "supported"), (OPPOSITE, "contradicted"), (ALIKE, "inconclusive")],
)
def test_every_claim_can_get_every_verdict(levels, verdict):
    found = judge_claims(errors(levels), ROLES, 0)
    assert found.claim.is_unique
    assert list(found.verdict) == [verdict] * 24


def test_the_estimate_is_the_mean_log_ratio():
    row = judge_claims(errors(POSTER), ROLES, 0).set_index("claim").loc["rob_id_beats_ols"]
    assert row.estimate == pytest.approx(np.log(1 / 4))
    assert (row.n_targets, row.targets_won) == (10, 10)


def test_a_gap_that_grows_without_a_flip_is_no_change_of_ranking():
    levels = POSTER | {"identifiable": (3, 2, 2, 2, 2, 1)}
    found = judge_claims(errors(levels), ROLES, 0).set_index("claim").verdict
    assert (found["gap_grows_anchor"], found["ranking_changes"]) == ("supported", "contradicted")


@pytest.mark.parametrize(
    ("targets", "no_span", "reason"), [(4, 0, "only 4 targets"), (10, 0.51, "no shift in 51%")]
)
def test_thin_evidence_gives_no_verdict(targets, no_span, reason):
    found = judge_claims(errors(POSTER, targets), ROLES, no_span)
    assert set(found.verdict) == {"inconclusive"}
    assert found.reason.str.contains(reason).all()


def test_regimes_are_compared_on_the_targets_that_have_both():
    table = errors(POSTER).query("not (regime == 'identifiable' and target in ('T0', 'T1'))")
    found = judge_claims(table, ROLES, 0).set_index("claim").n_targets
    assert (found["ranking_changes"], found["rob_id_beats_ols"]) == (8, 10)


def test_indefinite_fits_do_not_count_against_drig():
    table = errors(ALIKE)
    table.loc[table.method == "drig", "mse"] *= 1000
    assert set(judge_claims(table, ROLES, 0).verdict) == {"inconclusive"}


def test_intervals_cover_about_95_percent_for_skewed_errors():
    # On the RPE1 cells the log ratio of OLS to Rob-ID has a mean of 0.73, a standard deviation
    # of 0.65 and a skewness of 0.43. This gamma law has the first two, and a skewness of 0.5.
    rng, covered = np.random.default_rng(0), []
    for _ in range(2000):
        rob_id = pd.Series(rng.lognormal(-1.9, 0.4, 10))
        ols = rob_id * np.exp(0.73 + 0.65 * (rng.gamma(16, size=10) - 16) / 4)
        found = Estimate.of(log_ratio(ols, rob_id))
        covered.append(found.low <= 0.73 <= found.high)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.015)
