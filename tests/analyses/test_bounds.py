"""bounds.tsv and the gate's errors, against a loop over the estimators and the cells."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from robid.analyses.bounds import _calibrate_across_targets, _cross_calibrate
from robid.methods import OLS, GatedRobID, RobID
from robid.study.draws import rng_for
from robid.theory import minimax, risk_interval
from tests.study.studies import study

pytestmark = [
    pytest.mark.xdist_group("bounds"),
    pytest.mark.filterwarnings("ignore::robid.errors.ScreenWarning"),
]

GENES = ["RPL5", "RPS3", "ACTB", "TPT1", "PKM"]
CLASSES = {"ols": OLS, "rob_id": RobID, "rob_id_gate": GatedRobID}
LEVEL, NEEDED = 0.875, 7
VALUES = ["bound", "mse", "coverage", "gamma", "c_ker", "minimax_risk"]
DRAW = ["target", "method", "trained_on", "repeat"]


def _cells():
    """Ten perturbations move a confounder. The last gene's knock-down does nothing."""
    rng = np.random.default_rng(0)
    names = ["control", *GENES, *(f"HIDDEN{letter}" for letter in "ABCDEFGHIJ")]
    which = np.repeat(np.arange(len(names)), [300] + [40] * (len(names) - 1))
    hidden = rng.normal(np.r_[np.zeros(6), rng.normal(0, 2, 10)][which])
    values = 5 + 0.2 * (hidden[:, None] + rng.standard_normal((len(which), 5)))
    values[:, :4] -= (which[:, None] == np.arange(1, 5)) * [2, 1.5, 1, 2.5]
    return pd.DataFrame(values, columns=GENES).assign(perturbation=np.array(names)[which])


CELLS = _cells()


@cache
def results(methods=tuple(CLASSES), **settings):
    usual = {"bound_level": LEVEL, "values": "normalised"}
    return study(CELLS, list(methods), **usual | settings)


def order_statistic(scores):
    rank = math.ceil((len(scores) + 1) * LEVEL)
    return sorted(scores)[rank - 1] if rank <= len(scores) else np.nan


@cache
def by_hand():
    """A row for each draw, method and shift, and the fitted models."""
    rows, models, labels = [], {}, CELLS.perturbation.to_numpy()
    control = labels == "control"
    for target, predictors in results().tasks[["target", "predictors"]].to_numpy():
        genes = predictors.split(",")
        x, y = CELLS[genes].to_numpy(), CELLS[target].to_numpy()
        for draw in [(target, m, gene, r) for m in CLASSES for gene in genes for r in range(2)]:
            _, method, gene, repeat = draw
            used, picked = control.copy(), rng_for(0, target, gene, repeat).permutation(40)[:20]
            used[np.flatnonzero(labels == gene)[picked]] = True
            models[draw] = CLASSES[method]().fit(x[used], y[used], labels[used])
            squares = (y - models[draw].predict(x)) ** 2
            for label in sorted(set(labels) - {"control", target}):
                test = (labels == label) & ~used
                length = np.sum((x[test].mean(0) - x[control].mean(0)) ** 2)
                kind = "predictor" if label in genes else "other"
                errors = squares[test].mean(), squares[control].mean()
                rows.append((*draw, label, kind, *errors, length))
    columns = [*DRAW, "perturbation", "kind", "mse", "on_controls", "length"]
    return pd.DataFrame(rows, columns=columns), models


def bounded_shifts():
    shifts = by_hand()[0].query("perturbation != trained_on")
    for (target, *_), rows in shifts.query("kind == 'other'").groupby(DRAW):
        rows, n = rows.iloc[rng_for(0, target, "calibration").permutation(len(rows))], len(rows)
        folds = next(k for k in range(2, n + 1) if n - math.ceil(n / k) >= NEEDED)
        for i, row in enumerate(rows.to_dict("records")):
            rest = np.arange(n) % folds != i % folds
            bound, gamma = (order_statistic(rows[c].to_numpy()[rest]) for c in ("mse", "length"))
            yield row | {"bound": bound, "gamma": gamma}
    for _, rows in shifts.query("kind == 'predictor'").groupby("method"):
        scored = rows.assign(score=rows.mse / rows.on_controls)
        pairs = scored.groupby(["target", "perturbation"])[["score", "length"]].mean().reset_index()
        for row in rows.to_dict("records"):
            rest = pairs[
                (pairs.target != row["target"]) & (pairs.perturbation != row["perturbation"])
            ]
            bound = order_statistic(rest.score) * row["on_controls"]
            yield row | {"bound": bound, "gamma": order_statistic(rest.length)}


def posters_terms(model, bound, gamma):
    """C_ker by bisection on the upper end of the risk."""
    low, high, shift_bound = 0, 8, gamma * np.eye(3)
    for _ in range(36):
        models = replace(model.models_, c_ker=(low + high) / 2)
        reaches = risk_interval(models, model.coef_, shift_bound).upper >= bound
        low, high = (low, models.c_ker) if reaches else (models.c_ker, high)
    return models.c_ker, minimax(models, shift_bound).risk


def test_the_workflows_errors_are_the_estimators():
    keys = ["target", "perturbation", "method"]
    expected = by_hand()[0].groupby(keys).mse.mean()
    actual = results().errors.astype(dict.fromkeys(keys, str)).set_index(keys).mse
    assert len(actual) == len(expected)
    np.testing.assert_allclose(actual[expected.index], expected, rtol=1e-6)


def test_every_column():
    shifts = pd.DataFrame(bounded_shifts()).eval("coverage = mse <= bound")
    assert shifts.bound.notna().all()
    draws = shifts.groupby(["kind", *DRAW])[VALUES[:4]].mean().assign(c_ker=0.0, minimax_risk=0.0)
    for (kind, *draw), row in draws.iterrows():
        terms = [np.nan] * 3
        if draw[1] == "rob_id":
            terms = row.gamma, *posters_terms(by_hand()[1][*draw], row.bound, row.gamma)
        draws.loc[(kind, *draw), VALUES[3:]] = terms
    keys = ["target", "kind", "method"]
    expected, actual = draws.groupby(keys).mean(), results().bounds.set_index(keys).sort_index()
    pd.testing.assert_frame_equal(
        actual[VALUES], expected, check_index_type=False, rtol=1e-6, atol=1e-9
    )
    assert (expected.c_ker > 0.01).any()
    assert set(actual.level) == {LEVEL}
    assert actual.note.isna().all()


@pytest.mark.parametrize(
    ("settings", "kind", "blank", "note"),
    [
        ({"bound_level": 0.95}, "other", "bound", "19 perturbations and one more .* there are 11"),
        ({"bound_level": 0.95}, "predictor", "bound", "it needs 19 pairs"),
        ({"train_on": "predictors"}, "predictor", "bound", "no shift of this kind is left"),
        ({"predictors": 1}, "other", "c_ker", "no effect at full rank"),
    ],
)
def test_what_is_blank_has_its_reason(settings, kind, blank, note):
    bounds = results(("rob_id",), **settings).bounds
    lacking = bounds[(bounds.kind == kind) & bounds[blank].isna()]
    assert len(lacking) >= 3
    assert lacking.note.str.contains(note).all()


@pytest.mark.parametrize("n", [10, 11, 17, 18, 50])
def test_other_shifts_are_covered_and_never_set_their_own_bound(n):
    errors = np.random.default_rng(n).exponential(size=(1, 4000, n))
    coverage = _cross_calibrate(errors, np.ones(n), 0.9)["coverage"]
    assert coverage.mean() >= 0.9 - 3 * coverage.std() / np.sqrt(4000)
    # Each draw has one outlier. It would be covered if it were among its own calibration errors.
    outliers = 1 + 1e6 * np.eye(n)[None]
    np.testing.assert_allclose(_cross_calibrate(outliers, np.ones(n), 0.9)["coverage"], 1 - 1 / n)


@pytest.mark.parametrize("key", ["target", "perturbation"])
def test_predictor_shifts_never_set_their_own_bound(key):
    pairs = pd.MultiIndex.from_product([range(5)] * 2, names=["target", "perturbation"])
    rows = pairs.to_frame(index=False).assign(mse=1.0, on_controls=0.5, length=1.0)
    rows["draw"] = rows.perturbation  # so that each pair keeps a row
    rows.loc[rows[key] == 2, "mse"] = 1e6
    actual = _calibrate_across_targets(rows, 0.9)
    np.testing.assert_array_equal(actual.bound, np.where(rows[key] == 2, 1, 1e6))
