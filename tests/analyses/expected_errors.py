"""The tables that average errors over targets, from the protocol by hand."""

import math
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from scipy import stats

from tests.analyses.by_hand import (
    ALL_RULES,
    DRAW,
    GROUP,
    SAMPLE,
    TIE,
    centred_cells,
    errors_under,
    protocol,
)
from tests.analyses.example import (
    CELLS,
    COVERAGE,
    DESIGN,
    KNOWLEDGE,
    LINEAR,
    PLAIN,
    SENSITIVITY,
    STRENGTHS,
    UNSEEN_SHARES,
)

KINDS = ["predictor", "other"]
MAIN = ["identifiable", "non_identifiable"]
REGIMES = [*MAIN, "no_shift", "no_span"]


def interval(name, values, least=0, most=np.inf):
    """The mean of one value for each target, with its 95 % t interval."""
    values = np.array([value for value in values if not np.isnan(value)])
    n = len(values)
    mean = values.mean() if n else np.nan
    half = t_quantile(n) * standard_error(values) if n > 1 else np.nan
    low, high = np.clip([mean - half, mean + half], least, most)
    return {name: mean, f"{name}_low": low, f"{name}_high": high}


def standard_error(values):
    """The spread shows 95 % of each value's variance, and the other 5 % are shared by all."""
    own = values.var(ddof=1)
    return np.sqrt(own / len(values) + own * 5 / 95)


@cache
def t_quantile(n):
    return stats.t.ppf(0.975, n - 1)


def counted(n):
    return {"n_targets": n, "note": {0: "no shifts", 1: "one target, so no interval"}.get(n, "")}


def summary(subset):
    """The columns that most tables share, from one row for each target."""
    relative = interval("relative_mse", subset.mse.to_numpy() / subset.control_mean_mse.to_numpy())
    return interval("mse", subset.mse) | relative | counted(len(subset))


def cells_of(table, **axes):
    """Every combination of the axes, with the table's rows for it, which may be none."""
    groups, nothing = dict(list(table.groupby(list(axes)))), table[:0]
    for key in product(*axes.values()):
        yield dict(zip(axes, key, strict=True)), groups.get(key, nothing)


def places(mse):
    mse = mse.to_numpy()
    return [
        1 + np.sum(mse * (1 + TIE) < error) + (np.sum(abs(mse - error) <= TIE * error) - 1) / 2
        for error in mse
    ]


def by_target(errors):
    shifts = errors.assign(drig=(errors.method == "drig") & (errors.status == "indefinite"))
    shifts = shifts.groupby([*DRAW, "perturbation"])
    groups = errors.assign(
        rank=shifts.mse.transform(places),
        definite_mse=errors.mse.mask(shifts.drig.transform("any")),
        indefinite_share=errors.status == "indefinite",
        abstain_share=errors.status == "abstains",
    ).groupby([*GROUP, "method"])
    means = ["mse", "rank", "control_mean_mse", "definite_mse", "indefinite_share", "abstain_share"]
    large = errors[errors.n_cells >= 20]
    by_shift = large.groupby([*GROUP, "method", "perturbation"]).mse.mean()
    worst = by_shift.groupby([*GROUP, "method"]).max()
    return groups[means].mean().assign(n_shifts=groups.size(), worst_mse=worst).reset_index()


@cache
def targets_under(rule):
    table = by_target(errors_under(rule))
    if rule == "informed":
        table["rank"] = table["rank"].where(table.target.isin(SAMPLE))
    return table.assign(selection=rule, extra_knowledge=table.method.map(KNOWLEDGE))


def targets():
    return pd.concat(map(targets_under, [*ALL_RULES, "informed"]))


def ranking(table, methods, draws):
    return pd.DataFrame(
        key
        | summary(subset)
        | interval("worst_mse", subset.worst_mse)
        | interval("rank", subset["rank"], 1, len(methods))
        | {"n_shifts": subset.n_shifts.sum(), "no_span_share": np.mean(draws.span_rank == 0)}
        | {name: subset[name].mean() for name in ("indefinite_share", "abstain_share")}
        for key, subset in cells_of(table, kind=KINDS, regime=REGIMES, method=methods)
    )


def rankings(rule="fixed"):
    table = ranking(targets_under(rule), PLAIN, protocol().draws)
    return table.assign(selection=rule, extra_knowledge="none")


def rankings_by_selection():
    return pd.concat(map(rankings, ALL_RULES))


def rankings_by_training():
    errors = errors_under("fixed")
    return pd.concat(
        ranking(by_target(errors[errors.seen == seen]), PLAIN, protocol().draws).assign(shifts=name)
        for name, seen in {"seen": True, "never_trained": False}.items()
    ).drop(columns="no_span_share")


def rankings_informed():
    subset = targets_under("informed")
    table = ranking(subset[subset.target.isin(SAMPLE)], list(KNOWLEDGE), protocol().draws)
    return table.assign(selection="fixed", extra_knowledge=table.method.map(KNOWLEDGE))


def sensitivity():
    parts = []
    for factor, [level] in SENSITIVITY.items():
        side = protocol(**{factor: level})
        cells = centred_cells("log1p", level if factor == "adjust" else "none")
        errors = by_target(side.errors)
        table = ranking(errors, LINEAR, side.draws)
        left_out = len(CELLS) - len(cells)
        trained_on = side.draws.drop_duplicates(["target", "trained_on"])
        dropped = 1 - len(trained_on) / (len(SAMPLE) * (DESIGN | {factor: level})["predictors"])
        table = table.assign(cells_left_out=left_out, dropped_share=dropped)
        parts.append(table.assign(factor=factor, level=str(level)))
    return pd.concat(parts)


def curves(rule):
    errors = errors_under(rule)
    errors = errors[(errors.kind == "predictor") & errors.regime.isin(MAIN)]
    rows = []
    for method, subset in errors.groupby("method"):
        draws = {}
        for row in subset.itertuples():
            regimes = draws.setdefault((row.target, row.trained_on, row.repeat), {})
            regimes.setdefault(row.regime, []).append(row.squares)
        draws = {key: regimes for key, regimes in draws.items() if len(regimes) == 2}
        counts = {"n_draws": len(draws), "n_left_out": len(protocol().draws) - len(draws)}
        for unseen, strength in product(UNSEEN_SHARES, STRENGTHS):
            mixed = {}
            for (target, *_), regimes in draws.items():
                first, second = (pooled(regimes[regime], strength) for regime in MAIN)
                mixed.setdefault(target, []).append((1 - unseen) * first + unseen * second)
            key = {"unseen": unseen, "strength": strength, "method": method, "selection": rule}
            mse = interval("mse", map(np.mean, mixed.values()))
            logs = {target: np.log(np.mean(values)) for target, values in mixed.items()}
            rows.append(key | mse | counts | counted(len(mixed)) | {"logs": logs})
    return pd.concat(
        with_bands(rows) for _, rows in pd.DataFrame(rows).groupby(["unseen", "strength"])
    )


def with_bands(rows):
    logs = pd.DataFrame(list(rows.logs)).to_numpy()  # methods, targets
    methods, targets = logs.shape
    variance = (logs - logs.mean(0)).var(1, ddof=1) * methods / (methods - 1)
    factor = np.exp(t_quantile(targets) * np.sqrt(variance / targets + variance * 5 / 95))
    return rows.drop(columns="logs").assign(band_low=rows.mse / factor, band_high=rows.mse * factor)


def pooled(shifts, strength):
    return np.concatenate([cells[: math.ceil(strength * len(cells))] for cells in shifts]).mean()


def error_by_overlap(rule):
    errors = errors_under(rule)
    errors = errors[errors.regime.isin(MAIN)]
    middles = [min(math.floor(10 * overlap), 9) / 10 + 0.05 for overlap in errors.overlap]
    keys = ["kind", "overlap", "method"]
    groups = errors.assign(overlap=middles).groupby([*keys, "target"])
    return pd.DataFrame(
        dict(zip(keys, key, strict=True)) | summary(subset) | {"selection": rule}
        for key, subset in groups[["mse", "control_mean_mse"]].mean().groupby(keys)
    )


def coverage():
    ks, keys, parts = COVERAGE["perturbations"], ["target", "kind", "shifts", "method"], []
    for k in ks:
        errors = protocol(
            k=k, predictors=COVERAGE["predictors"], repeats=COVERAGE["repeats"]
        ).errors
        share = (errors.regime == "identifiable").astype(float).mask(errors.regime == "no_shift")
        for shifts in ("all", np.where(errors.seen, "trained", "never_trained")):
            groups = errors.assign(shifts=shifts, share=share).groupby(keys)
            parts.append(groups[["mse", "control_mean_mse", "share"]].mean().assign(k=k))
    table = pd.concat(parts).reset_index()
    first = table[table.k == min(ks)].set_index(keys).mse.rename("start")
    table = table.join(first, on=keys)
    subsets = ["all", "trained", "never_trained"]
    return pd.DataFrame(
        key
        | summary(subset)
        | interval("log_change", np.log(subset.mse / subset.start), least=-np.inf)
        | interval("identifiable_share", subset.share, most=1)
        for key, subset in cells_of(table, k=ks, kind=KINDS, shifts=subsets, method=LINEAR)
    )
