"""Do the poster's claims hold? docs/protocol.md defines each test."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..methods.registry import ConfiguredMethod, names_by_built_in
from ..shifts.linalg import Array
from ..study.split import KINDS, MAIN_REGIMES, MAIN_ROWS
from ..study.statistics import Estimate, log_ratio
from .shared.measurements import StudyMeasurements, Table, no_span_share, rows_where
from .shared.result_tables import ResultTables
from .shared.section import Grid, Section
from .shared.words import KIND_TITLES, REGIME_TITLES, format_interval, join_names

TABLES = ("claims.tsv", "claims_by_selection.tsv")
SUPPORTED, CONTRADICTED, INCONCLUSIVE = "supported", "contradicted", "inconclusive"
# If training showed no shift in a larger share of the draws, no claim gets a verdict.
MAX_NO_SPAN_SHARE = 0.5
MIN_TARGETS = 5  # fewer get no verdict, and are not pooled with other studies
RIVALS = ("ols", "anchor", "drig", "icp")
ROLES = (*RIVALS, "mean", "rob_id")


@dataclass(frozen=True)
class Claim:
    """One of the poster's claims, as a statement about log(error of `first` / error of `second`).

    `name` identifies it in the tables, and `statement` says it in words. `test` is "lower" or
    "not_lower" for a claim about that ratio under non-identifiable shifts. It is "grows" or "flips"
    for a claim about the ratio's change from identifiable to non-identifiable shifts.
    """

    name: str
    statement: str
    test: str
    first: str
    second: str


def _name_in_prose(method: str) -> str:
    """Return the name by which a sentence calls the built-in method, such as "the control mean"."""
    return ConfiguredMethod(method, method).prose


REVERSAL = "Anchor regression and Rob-ID change places between the regimes"
LEAD_GROWS = "Rob-ID's lead over {} grows with the unseen share"
CLAIMS = [
    Claim("ranking_changes", REVERSAL, "flips", "anchor", "rob_id"),
    *(
        Claim(f"rob_id_beats_{m}", f"Rob-ID beats {_name_in_prose(m)}", "lower", "rob_id", m)
        for m in (*RIVALS, "mean")
    ),
    *(
        Claim(f"{m}_no_better_than_ols", f"{name} is no better than OLS", "not_lower", m, "ols")
        for m, name in (("anchor", "Anchor regression"), ("drig", "DRIG"))
    ),
    *(
        Claim(f"gap_grows_{m}", LEAD_GROWS.format(_name_in_prose(m)), "grows", m, "rob_id")
        for m in RIVALS
    ),
]


def tabulate(measurements: StudyMeasurements) -> dict[str, Table]:
    """Return the verdicts on all claims, under the study's selection rule and under every rule."""
    names_by_role = names_by_built_in(measurements.about.methods)
    no_span = no_span_share(measurements.frame("draws"))
    by_rule = {}
    for rule in measurements.about.settings.rules:
        errors = measurements.frame("errors", selection=rule)
        by_rule[rule] = judge_claims(errors, names_by_role, no_span).assign(selection=rule)
    return {
        "claims.tsv": by_rule[measurements.about.settings.selection],
        "claims_by_selection.tsv": pd.concat(by_rule.values()),
    }


def judge_claims(
    errors: pd.DataFrame, names_by_built_in: Mapping[str, str], no_span: float
) -> pd.DataFrame:
    """Return a table with the verdict on each claim under each kind of shift.

    `errors` has each target's mean errors. A role is a built-in method that a claim speaks of, and
    `names_by_built_in` names the configured method that stands for each. `no_span` is the share
    of the draws in which training showed no shift.
    """
    rows: list[dict[str, object]] = []
    for kind in KINDS:
        of_kind = rows_where(errors, kind=kind)
        by_role = _arrange_by_role(of_kind, names_by_built_in)
        present = set(of_kind["method"])
        unranked = {
            role for role in ROLES if present and names_by_built_in.get(role) not in present
        }
        for claim in CLAIMS:
            name = claim.name if kind == "predictor" else f"{claim.name}_under_{kind}"
            judgement = _judge_claim(claim, by_role, unranked, no_span)
            description = {key: value for key, value in vars(claim).items() if key != "name"}
            rows.append({"claim": name, **judgement, "kind": kind, **description})
    return pd.DataFrame(rows)


def _arrange_by_role(
    errors: pd.DataFrame, names_by_built_in: Mapping[str, str]
) -> dict[str, Array]:
    """Return for each role an array (regime, target, 2) of its `mse` and its `definite_mse`.

    A value is NaN where the target has no such shifts, or where no method has the role.
    """
    names = [names_by_built_in.get(role, f" no {role}") for role in ROLES]
    axes = {"method": names, "regime": MAIN_REGIMES, "target": errors["target"].unique()}
    places = np.array([pd.Index(axis).get_indexer(errors[key]) for key, axis in axes.items()])
    known = (places >= 0).all(0)
    values = np.full((*map(len, axes.values()), 2), np.nan)
    values[*places[:, known]] = errors[["mse", "definite_mse"]].to_numpy(float)[known]
    return dict(zip(ROLES, values, strict=True))


def _judge_claim(
    claim: Claim, errors: Mapping[str, Array], unranked: set[str], no_span: float
) -> dict[str, object]:
    """Return the verdict on one claim, with its estimate, interval and reason, as a table's row.

    `errors` comes from `_arrange_by_role`. The verdict is inconclusive if the interval decides
    nothing, if one of the two methods is `unranked`, if too few targets can be compared, or if
    `no_span`, the share of the draws that showed no shift, is too large.
    """
    mse, definite_mse = np.moveaxis(log_ratio(errors[claim.first], errors[claim.second]), -1, 0)
    # No claim about DRIG rests on its indefinite fits: both methods lose those draws.
    seen, unseen = definite_mse if "drig" in (claim.first, claim.second) else mse
    changes = claim.test in ("grows", "flips")
    comparable = ~np.isnan(unseen)
    if changes:
        comparable &= ~np.isnan(seen)
    seen, unseen = seen[comparable], unseen[comparable]
    values = unseen - seen if changes else unseen
    by_regime: dict[str, float] = {}
    if changes:
        for regime, log_ratios in zip(MAIN_REGIMES, (seen, unseen), strict=True):
            ratio = Estimate.over_targets(log_ratios)
            by_regime[regime] = ratio.mean
            by_regime |= {f"{regime}_low": ratio.low, f"{regime}_high": ratio.high}
    estimate = Estimate.over_targets(values)

    # `side` is 1 if the interval supports the claim, −1 if it contradicts it, and otherwise 0.
    # `holds` says for each target whether the claim is true of it.
    unclear = "the interval includes no difference"
    if claim.test == "lower":
        side, holds = -estimate.side, values < 0
    elif claim.test == "not_lower":
        side = 1 if estimate.low >= 0 else estimate.side
        holds = values >= 0
    elif claim.test == "grows":
        side, holds = estimate.side, values > 0
    else:
        side = -Estimate.over_targets(seen).side * Estimate.over_targets(unseen).side
        holds = seen * unseen < 0
        unclear = "in at least one regime the order is not clear"

    absent = [m for m in (claim.first, claim.second) if m in unranked]
    if no_span > MAX_NO_SPAN_SHARE:
        reason = f"training showed no shift in {no_span:.0%} of the draws"
    elif absent:
        reason = f"{_name_in_prose(absent[0])} was not ranked"
    elif len(values) < MIN_TARGETS:
        reason = f"only {len(values)} targets can be compared, and {MIN_TARGETS} are needed"
    else:
        reason = "" if side else unclear
    if reason:
        verdict = INCONCLUSIVE
    else:
        verdict = SUPPORTED if side > 0 else CONTRADICTED
    return {
        "estimate": estimate.mean,
        "low": estimate.low,
        "high": estimate.high,
        "verdict": verdict,
        "reason": reason,
        "n_targets": len(values),
        "targets_won": int(holds.sum()),
        **by_regime,
    }


def compute_held_out_share(results: ResultTables) -> float:
    """Return the share of the identifiable predictor shifts whose perturbation was trained on.

    Their test cells are merely further cells of a training perturbation.
    """
    rows = results.table_or_empty("rankings_by_training", kind="predictor", regime="identifiable")
    if rows.empty:
        return 0.0
    shifts = rows.groupby("shifts")["n_shifts"].max()
    return float(shifts["seen"] / shifts.sum()) if shifts.any() else 0.0


def list_empty_regimes(results: ResultTables, kinds: Sequence[str] = KINDS) -> list[str]:
    """Return a phrase for each kind and regime without shifts, like "identifiable other shifts"."""
    targets = results.ranking.groupby(["kind", "regime"])["n_targets"].max()
    empty = [(kind, regime) for kind, regime in MAIN_ROWS if not targets[kind, regime]]
    return [f"{REGIME_TITLES[regime]} {kind} shifts" for kind, regime in empty if kind in kinds]


def section(results: ResultTables) -> Section:
    """Return the page's section with each claim's verdict and ratio, and the caveats on them."""
    table = results.table("claims")
    factors = np.exp(table[["estimate", "low", "high"]].astype(float).clip(-50, 50))
    table["ratio"] = [format_interval(*row) for row in factors.itertuples(index=False)]
    compared = table.groupby("statement", sort=False)["n_targets"].transform("max") > 0
    columns = {"Claim": table["statement"][compared].unique()}
    for kind, title in KIND_TITLES.items():
        rows = rows_where(table[compared], kind=kind)
        columns |= {title: rows["verdict"].to_numpy(), f"Ratio, {kind}": rows["ratio"].to_numpy()}

    caveats = []
    if share := compute_held_out_share(results):
        caveats.append(
            f"Of the identifiable predictor shifts, {share:.0%} are held-out cells of the very "
            "perturbation trained on, so a win there need not carry over to new perturbations."
        )
    if empty := list_empty_regimes(results):
        caveats.append(f"Nothing can be said of {join_names(empty)}, since there are none.")
    too_little = (table["n_targets"] < MIN_TARGETS) | (results.no_span_share > MAX_NO_SPAN_SHARE)
    general = table["reason"][compared & too_little].dropna().unique()
    if len(general):
        caveats.append(f"Some claims get no verdict because {general[0]}.")
    text = (
        "The poster's claims are about non-identifiable shifts. A claim's ratio is the first "
        "method's error over the second's; for a change between the regimes, it is the factor by "
        "which the rival's error relative to Rob-ID's changes. Claims about DRIG leave out its "
        "indefinite fits."
    )
    undecided = bool((table["verdict"] == INCONCLUSIVE).all())
    title = "The poster's claims" + (", none of them decided" if undecided else "")
    grids = [Grid.of("", pd.DataFrame(columns))]
    return Section(title, [text], caveats, grids=grids, folded=True)
