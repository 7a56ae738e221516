"""The protocol written out cell by cell, on the example.

Of the study's code it uses only the random numbers and the estimators, which have tests of their
own. The cached frames are shared, so copy one before changing it.
"""

from functools import cache, partial
from itertools import product
from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.linear_model import LassoCV

from robid import methods
from robid.methods.rob_id_adapt import bound_factor
from robid.shifts.moments import Moments
from robid.study.draws import pick_targets, rng_for
from tests.analyses.example import CELLS, DESIGN, GRIDS, LINEAR, PLAIN, SAMPLE_TARGETS, TARGETS

SAMPLE = sorted(pick_targets(TARGETS, SAMPLE_TARGETS, 0))
SIZES = CELLS.perturbation.value_counts()
DRAW = ["target", "trained_on", "repeat"]
GROUP = ["target", "kind", "regime"]
TIE = 1e-6
CLASSES = {
    "mean": methods.ControlMean,
    "ols": methods.OLS,
    "ridge": methods.Ridge,
    "anchor": methods.AnchorRegression,
    "drig": methods.DRIG,
    "icp": methods.ICP,
    "rob_id": methods.RobID,
    "rob_id_gate": partial(methods.GatedRobID, carry_over=0.5),
}


def regime_of(test_x, control_x, span, shown, seen):
    """`span` is a basis from the drawn cells, and `shown` from all cells of their perturbations."""
    if not span.size:
        return "no_span"
    if hotelling(test_x, control_x) >= 0.01:
        return "no_shift"
    return (
        "identifiable"
        if seen or overlap_of(test_x, control_x, shown) >= 0.9
        else "non_identifiable"
    )


def cross_target(errors, target, kind, regime):
    """The point of the grid for a group of shifts, from one method's errors on all targets."""
    by_target = errors[errors.target != target].groupby(["point", "kind", "target"]).mse.mean()
    return first_best(by_target.groupby(["point", "kind"]).mean().groupby("point").mean())


def oracle(errors, target, kind, regime):
    subset = errors[(errors.target == target) & (errors.kind == kind) & (errors.regime == regime)]
    return first_best(subset.groupby("point").mse.mean())


def first_best(mse):
    return mse.index[mse <= mse.min() * (1 + TIE)][0] if len(mse) else 0


RULES = {"fixed": lambda *_: 0, "cross_target": cross_target, "oracle": oracle}
ALL_RULES = [*RULES, "training"]


def overlap_of(test_x, control_x, span):
    shift = test_x.mean(0) - control_x.mean(0)
    return np.sum((span.T @ shift) ** 2) / np.sum(shift**2)


def hotelling(a, b):
    n, m, d = len(a), len(b), a.shape[1]
    pooled = ((n - 1) * np.cov(a.T) + (m - 1) * np.cov(b.T)) / (n + m - 2)
    gap = a.mean(0) - b.mean(0)
    t2 = n * m / (n + m) * gap @ np.linalg.solve(pooled, gap)
    return stats.f.sf(t2 * (n + m - d - 1) / (d * (n + m - 2)), d, n + m - d - 1)


@cache
def predictors_of(target):
    controls = CELLS.loc[CELLS.perturbation == "control", TARGETS]
    x, y = controls.drop(columns=target), controls[target]
    keys = pd.DataFrame({"size": abs(LassoCV(cv=5).fit(x, y).coef_), "r": x.corrwith(y).abs()})
    return list(keys.sort_values(["size", "r"], ascending=False).index)


@cache
def centred_cells(scale, adjust):
    """The cells in use, with the values that the methods get."""
    cells = CELLS
    if "batch" in adjust:
        cells = cells[cells.perturbation.eq("control").groupby(cells.batch).transform("sum") >= 10]
    values, control = cells[TARGETS], cells.perturbation == "control"
    if scale == "linear":
        values = np.expm1(values) * values[control].std() / np.expm1(values)[control].std()
    terms = [np.ones(len(cells))]
    terms += [pd.get_dummies(cells.batch, drop_first=True)] if "batch" in adjust else []
    terms += [np.log(cells.total_counts)] if "depth" in adjust else []
    terms = np.column_stack(terms)
    fit = np.linalg.lstsq(terms[control], values[control])[0]
    return cells.assign(**values - terms @ fit)


def draws_of(target, design, sizes):
    """The repeat and the training perturbations of each draw. `k` is for the coverage study."""
    genes = predictors_of(target)[: design.predictors]
    usable = sorted(gene for gene in genes if sizes[gene] >= design.training_cells)
    if not design.k:
        return [(repeat, [gene]) for gene in usable for repeat in range(design.repeats)]
    repeats = range(design.repeats if len(usable) >= design.k else 0)
    return [(r, rng_for(0, target, r).permutation(usable)[: design.k].tolist()) for r in repeats]


def fitted(method, point, train, design):
    """A model with `coef_` and `status_`, or None if the fit fails."""
    name, values = GRIDS.get(method, (None, None))
    if method == "flat":
        n, d = values[point], train[0].shape[1]
        return SimpleNamespace(coef_=np.full(d, 1 / n), status_="ok") if n else None
    model = CLASSES[method](**({name: values[point]} if name else {}))
    if "weights" in model.get_params():
        model.set_params(weights=design.weights)
    return model.fit(*train)


def status_of(model):
    return getattr(model, "status_", "ok") if model else "failed"


def cross_validated(method, x, y, labels, drawn, design):
    """The point of the grid that the rule `training` picks. `drawn` has each label's rows."""
    control, total = np.flatnonzero(labels == "control"), {}
    for point, fold in product(range(len(GRIDS[method][1])), range(5)):
        held = [rows[fold::5] for rows in drawn]
        used = np.setdiff1d(np.concatenate([control, *drawn]), np.concatenate(held))
        model = fitted(method, point, (x[used], y[used], labels[used]), design)
        squares = (y - x @ model.coef_) ** 2 if model else np.full(len(y), np.inf)
        total[point] = total.get(point, 0) + sum(squares[rows].mean() for rows in (control, *held))
    return first_best(pd.Series(total))


def shown_span(x, labels, trained_on):
    """The span of all cells of those perturbations. It is given no Y."""
    used = np.isin(labels, ["control", *trained_on])
    return methods.RobID().fit(x[used], np.zeros(used.sum()), labels[used]).span_


def informed_models(target, train, perturbed, test_x, control_x):
    bounds = {"rob_id_gene": 50.0 * np.diag(perturbed)}
    if target in SAMPLE:
        factor = bound_factor(Moments.of(control_x), Moments.of(test_x))
        bounds["rob_id_adapt"] = factor @ factor.T
    return {(name, 0): methods.RobID(shift_bound=m).fit(*train) for name, m in bounds.items()}


def one_draw(target, repeat, trained_on, cells, design, main):
    """Yields the name of a frame of `protocol`, and a row of it."""
    genes, labels = predictors_of(target)[: design.predictors], cells.perturbation.to_numpy()
    x, y = cells[genes].to_numpy(), cells[target].to_numpy()
    control, used = labels == "control", labels == "control"
    drawn = []
    for label in trained_on:
        picked = rng_for(0, target, label, repeat).permutation(sum(labels == label))
        drawn.append(np.flatnonzero(labels == label)[picked[: design.training_cells]])
        used[drawn[-1]] = True
    train = x[used], y[used], labels[used]
    models = {
        (method, point): fitted(method, point, train, design)
        for method in (PLAIN if main else LINEAR)
        for point in range(len(GRIDS[method][1]) if main and method in GRIDS else 1)
    }
    span = models["rob_id", 0].span_
    shown = shown_span(x, labels, trained_on)
    draw = {"target": target, "trained_on": ",".join(trained_on), "repeat": repeat}
    counts = {
        "training_cells": sum(used & ~control),
        "available_cells": np.isin(labels, trained_on).sum(),
    }
    yield "draws", draw | counts | {"span_rank": span.shape[1]}
    yield "spans", draw | {"basis": shown, "moved": x[np.isin(labels, trained_on)].mean(0)}
    for method in PLAIN if main else ():
        point = cross_validated(method, x, y, labels, drawn, design) if method in GRIDS else 0
        yield "chosen", draw | {"method": method, "point": point}
    for (method, point), model in models.items():
        fit = {"status": status_of(model), "coef": getattr(model, "coef_", None)}
        yield "fits", draw | {"method": method, "point": point} | fit

    for label in sorted(set(labels) - {"control", target}):
        test = np.flatnonzero((labels == label) & ~used)
        if label in genes:
            test = test[np.argsort(abs(x[test, genes.index(label)]), kind="stable")]
        shift = draw | {
            "perturbation": label,
            "seen": label in trained_on,
            "kind": "predictor" if label in genes else "other",
            "regime": regime_of(x[test], x[control], span, shown, label in trained_on),
            "overlap": overlap_of(x[test], x[control], shown),
            "n_cells": len(test),
        }
        yield "shifts", shift
        perturbed = [gene == label for gene in genes]
        told = informed_models(target, train, perturbed, x[test], x[control]) if main else {}
        for (method, point), model in (models | told).items():
            if model:
                linear = hasattr(model, "coef_")
                squares = (
                    y[test] - (x[test] @ model.coef_ if linear else model.predict(x[test]))
                ) ** 2
                fit = {"method": method, "point": point, "status": status_of(model)}
                errors = {"mse": squares.mean(), "control_mean_mse": np.mean(y[test] ** 2)}
                yield "errors", shift | fit | errors | {"squares": squares}


@cache
def protocol(**changes):
    """The frames `draws`, `spans`, `fits`, `chosen`, `shifts` and `errors`, or a side study's.

    `errors` has a row for each draw, shift, method and `point` of its grid. Its `squares` are the
    test cells' squared errors, and under a predictor's shift the weakest cell comes first.
    """
    design = SimpleNamespace(**DESIGN | {"k": 0} | changes)
    cells, rows = centred_cells(design.scale, design.adjust), {}
    for target in SAMPLE if changes else TARGETS:
        for repeat, trained_on in draws_of(target, design, cells.perturbation.value_counts()):
            for name, row in one_draw(target, repeat, trained_on, cells, design, not changes):
                rows.setdefault(name, []).append(row)
    return SimpleNamespace(**{name: pd.DataFrame(subset) for name, subset in rows.items()})


@cache
def choices(rule):
    """The `point` of each method for each target, kind and regime."""
    errors = protocol().errors[[*GROUP, "method", "point", "mse"]]
    groups = errors[GROUP].drop_duplicates().to_numpy()
    rows = [
        (*group, method, RULES[rule](subset, *group) if method in GRIDS else 0)
        for method, subset in errors[errors.method.isin(PLAIN)].groupby("method")
        for group in groups
    ]
    return pd.DataFrame(rows, columns=[*GROUP, "method", "point"])


@cache
def errors_under(rule):
    """The errors at the points that a rule chooses. "informed" has every method, at point 0."""
    errors = protocol().errors
    if rule == "training":
        return errors.merge(protocol().chosen)
    return errors[errors.point == 0] if rule == "informed" else errors.merge(choices(rule))
