"""The tables that compare methods, perturbations and placebos, from the protocol by hand."""

from itertools import product

import numpy as np
import pandas as pd
from scipy import stats

from tests.analyses.by_hand import SIZES, TIE, centred_cells, errors_under, hotelling
from tests.analyses.example import KNOWLEDGE, PLAIN
from tests.analyses.expected_errors import interval, targets_under
from tests.analyses.expected_records import chosen_predictors

MAIN_ROWS = [
    ("predictor", "identifiable"),
    ("predictor", "non_identifiable"),
    ("other", "identifiable"),
    ("other", "non_identifiable"),
]


def errors_by_group(rule, column="mse"):
    """For each kind, regime and method, the error of each target."""
    informed = targets_under("informed").query("extra_knowledge != 'none'")
    table = pd.concat([targets_under(rule), informed]).set_index("target")
    return dict(list(table.groupby(["kind", "regime", "method"])[column]))


def marked(rows, rule):
    table = pd.DataFrame(rows)
    return table.assign(selection=rule, extra_knowledge=table.method.map(KNOWLEDGE))


def paired(name, errors, versus):
    logs = np.log(errors / versus).dropna().to_numpy()
    logs = np.where(abs(logs) <= TIE, 0, logs)
    return logs, {k: np.exp(v) for k, v in interval(name, logs, least=-np.inf).items()}


def comparisons(rule):
    rows, mean, worst = [], errors_by_group(rule), errors_by_group(rule, "worst_mse")
    for ours, versus in product(mean, KNOWLEDGE):
        kind, regime, method = ours
        if method != versus and (theirs := (kind, regime, versus)) in mean:
            logs, ratio = paired("ratio", mean[ours], mean[theirs])
            ratio |= paired("worst_ratio", worst[ours], worst[theirs])[1]
            key = {"kind": kind, "regime": regime, "method": method, "versus": versus}
            rows.append(key | ratio | {"n_targets": len(logs), "targets_won": sum(logs < 0)})
    return marked(rows, rule)


def regret(rule):
    rows, by_group = [], errors_by_group(rule)
    for method in KNOWLEDGE:
        behind = []
        for row in MAIN_ROWS:
            mse = by_group[*row, method]
            best = min(by_group[*row, rival][mse.index].mean() for rival in PLAIN)
            behind.append((mse.mean() / best, *row))
        worst = dict(zip(["regret", "kind", "regime"], max(behind), strict=True))
        rows.append(worst | {"method": method, "note": ""})
    return marked(rows, rule)


def errors(fewest_test_cells=1):
    tested = errors_under("informed").query("n_cells >= @fewest_test_cells")
    groups = tested.groupby(["target", "perturbation", "method", "kind"])
    table = groups[["mse", "overlap"]].mean().reset_index()
    return table.assign(n_cells=table.perturbation.map(SIZES))


def hardest():
    groups = errors(fewest_test_cells=20).groupby(["kind", "method", "perturbation"])
    table = groups[["mse", "overlap", "n_cells"]].mean().assign(n_targets=groups.size())
    place = table.groupby(["kind", "method"]).mse.rank(ascending=False)
    return table.assign(place=place).reset_index()


def placebo():
    rows = []
    for grouping, adjust in product(["guide", "batch"], ["none", "batch", "depth", "batch+depth"]):
        controls = centred_cells("log1p", adjust).query("perturbation == 'control'")
        groups = [controls[grouping] == level for level in set(controls[grouping])]
        rejected = [
            hotelling(controls[genes][in_group].to_numpy(), controls[genes][~in_group].to_numpy())
            < 0.01
            for genes, in_group in product(chosen_predictors().values(), groups)
            if in_group.sum() >= 20
        ]
        key = {"grouping": grouping, "adjustment": adjust, "in_use": adjust == "none"}
        counts = {"false_shift_share": np.mean(rejected), "n_tests": len(rejected)}
        rows.append(key | counts | {"nominal_share": 0.01} | remark(grouping, adjust, rejected))
    return pd.DataFrame(rows)


def remark(grouping, adjust, rejected):
    if grouping == "batch" and "batch" in adjust:
        return {"level": "note", "message": "This is zero by construction, and no evidence."}
    chance = stats.binomtest(int(sum(rejected)), len(rejected), 0.01, "greater").pvalue
    if np.mean(rejected) < 0.03 or chance > 0.001:
        return {"level": "ok", "message": ""}
    message = (
        f"The control cells differ between {'batches' if grouping == 'batch' else 'control guides'}"
        f" (in {np.mean(rejected):.0%} of the tests, where chance gives 1%), so a {grouping} can "
        "look like a perturbation."
    )
    if adjust == "none":
        return {"level": "warning", "message": f"{message} Set `adjust: [batch]`."}
    return {"level": "note", "message": message}


def gains(rule):
    rule = "fixed" if rule == "oracle" else rule
    keys = ["target", "method", "perturbation"]
    means = errors_under(rule).groupby(keys)[["mse", "control_mean_mse"]].mean()
    rows = []
    for (target, method), subset in means.groupby(keys[:2]):
        ours, baseline = subset.to_numpy().T
        ratio = ours.sum() / baseline.sum()
        test = stats.ttest_1samp((ours - ratio * baseline) / baseline.mean(), 0)
        low, high = ratio + np.array(test.confidence_interval())
        row = {"ratio": ratio, "ratio_low": max(low, 0), "ratio_high": high, "clear": high < 0.98}
        rows.append(row | {"target": target, "method": method, "n_perturbations": len(subset)})
    return pd.DataFrame(rows).assign(selection=rule)
