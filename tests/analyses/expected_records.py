"""The tables that record tasks, shifts, fits and settings, from the protocol by hand."""

import numpy as np
import pandas as pd

from tests.analyses.by_hand import DRAW, RULES, SIZES, choices, predictors_of, protocol
from tests.analyses.example import DESIGN, GRIDS, KNOWLEDGE, PLAIN, SYMBOL, TARGETS
from tests.analyses.expected_errors import KINDS, MAIN

# The ends of the example's grids that fall short of the setting's own range.
EDGES = {"ridge": [0.01], "anchor": [50], "drig": [2, 50], "rob_id": [0.03, 50], "flat": [30]}


def chosen_predictors():
    return {target: predictors_of(target)[: DESIGN["predictors"]] for target in TARGETS}


def tasks():
    """The example's cells add up to no common total, so no share of the counts is known."""
    return pd.DataFrame(
        [
            (target, ",".join(genes), ",".join(map(SYMBOL.get, genes)))
            for target, genes in chosen_predictors().items()
        ],
        columns=["target", "predictors", "predictor_symbols"],
    ).assign(count_share=np.nan, leak_corrected=False)


def skipped():
    needed = DESIGN["training_cells"]
    return pd.DataFrame(
        {
            "target": target,
            "item": f"training on {gene}",
            "reason": f"it has {SIZES[gene]} cells, and training_cells is {needed}",
        }
        for target, genes in chosen_predictors().items()
        for gene in genes
        if SIZES[gene] < needed
    )


def draws():
    return protocol().draws


def shifts():
    return protocol().shifts


def overlaps():
    rows, all_shifts = [], shifts()
    for kind in KINDS:
        values = all_shifts.overlap[(all_shifts.kind == kind) & all_shifts.regime.isin(MAIN)]
        for step in range(50):
            low, high = step / 50, (step + 1) / 50
            n = sum(low <= value and (value < high or high == 1) for value in values)
            rows.append({"kind": kind, "overlap_from": low, "overlap_to": high, "n_shifts": n})
    return pd.DataFrame(rows)


def spans():
    """With one perturbation the span is its mean shift, scaled to length 1, or nothing."""
    rows = []
    for row in protocol().spans.drop_duplicates(["target", "trained_on"]).itertuples():
        loadings = row.moved / np.linalg.norm(row.moved)
        if row.basis.size:
            key = {"target": row.target, "trained_on": row.trained_on, "direction": 1}
            for gene, loading in zip(chosen_predictors()[row.target], loadings, strict=True):
                rows.append(key | {"predictor": gene, "loading": loading})
    return pd.DataFrame(rows)


def fixed_fits():
    return protocol().fits.query("point == 0").drop(columns="point")


def coefficients():
    return fixed_fits().dropna(subset="coef")


def statuses():
    """rob_id_gene has one fit for all `other` shifts of a draw, and rob_id_adapt one for each."""
    errors = protocol().errors
    told = errors.assign(told=errors.perturbation.where(errors.kind == "predictor", ""))
    gene = told[told.method == "rob_id_gene"].drop_duplicates([*DRAW, "told"])
    fits = pd.concat([fixed_fits(), gene, errors[errors.method == "rob_id_adapt"]])
    return pd.DataFrame(
        {
            "method": method,
            "status": status,
            "n_fits": len(subset),
            "share": len(subset) / sum(fits.method == method),
            "extra_knowledge": KNOWLEDGE[method],
        }
        for (method, status), subset in fits.groupby(["method", "status"])
    )


def failures():
    counts = protocol().fits.query("status == 'failed'").groupby(["target", "method"]).size()
    table = counts.reset_index(name="n_fits")
    return table.assign(status="failed_in_grid", message="ValueError: n is zero")


def method_inputs():
    return pd.DataFrame([{"method": "flat", "environments": "training", "weights": "training"}])


def setting_text(method, value):
    if method not in GRIDS:
        texts = {"icp": "alpha=0.05", "rob_id_gate": "carry_over=0.5, df=4, spread=400"}
        return texts.get(method, "")
    return f"{'c_ker=1, ' if method == 'rob_id' else ''}{GRIDS[method][0]}={value}"


def value_at(method, point):
    return GRIDS[method][1][point] if method in GRIDS else None


def selected():
    rows = []
    chosen = protocol().chosen.groupby(["target", "method"]).point
    shares = chosen.value_counts(normalize=True).rename("share").reset_index()
    by_rule = {rule: choices(rule).assign(share=1) for rule in RULES}
    by_rule["training"] = choices("fixed").drop(columns="point").merge(shares)
    for rule, points in by_rule.items():
        for row in points.to_dict("records"):
            method, value = row["method"], value_at(row["method"], row.pop("point"))
            edge = rule != "fixed" and value in EDGES.get(method, [])
            setting = setting_text(method, value)
            rows.append(row | {"selection": rule, "setting": setting, "at_grid_edge": edge})
    return pd.DataFrame(rows)


def paths():
    errors, keys, rows = protocol().errors, ["method", "kind", "point"], []
    errors = errors[errors.method.isin(PLAIN)]
    both = errors.groupby([*keys, "target", "regime"]).mse.mean().unstack()[MAIN].dropna()
    for (method, kind, point), subset in both.groupby(keys):
        value, varied = value_at(method, point), method in GRIDS
        row = {
            "method": method,
            "kind": kind,
            "setting": setting_text(method, value),
            "fixed": point == 0,
            "n_targets": len(subset),
            "line": setting_text(method, "any") if varied else "fixed",
            "step": sorted(GRIDS[method][1]).index(value) if varied else 0,
        }
        rows.append(row | dict(subset.mean()))
    return pd.DataFrame(rows)
