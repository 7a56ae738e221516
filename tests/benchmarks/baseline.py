"""The same study on cells, with the tools that a user would otherwise pick."""

import numpy as np
from sklearn.linear_model import LassoCV, LinearRegression, Ridge

from tests import peers

GAMMA = 50
METHODS = ("mean", "ols", "ridge", "anchor", "drig", "icp", "rob_id")


def predictors(controls, target, count=3):
    others = controls.drop(columns=target)
    size = np.abs(LassoCV(cv=5).fit(others.to_numpy(), controls[target]).coef_)
    order = np.lexsort((-others.corrwith(controls[target]).abs(), -size))
    return list(others.columns[order[:count]])


def fit(x, y, labels, span):
    """The seven methods at their fixed settings. No library estimates the span, so it is given."""
    control = np.column_stack([x, y])[labels == 0]
    reference = control.T @ control / len(control)
    chosen, icp = sorted(peers.causalicp_fit(x, y, labels).estimate or ()), np.zeros(x.shape[1])
    if chosen:
        icp[chosen] = LinearRegression(fit_intercept=False).fit(x[:, chosen], y).coef_
    weight = GAMMA / len(y) + (1 - GAMMA) * (labels == 0) / len(control)
    return {
        "mean": np.zeros(x.shape[1]),
        "ols": LinearRegression(fit_intercept=False).fit(x, y).coef_,
        "ridge": Ridge(len(y), fit_intercept=False).fit(x, y).coef_,
        "anchor": peers.ivmodels_anchor(x, y, labels, GAMMA),
        "drig": np.linalg.solve((x.T * weight) @ x, (x.T * weight) @ y),
        "icp": icp,
        "rob_id": peers.cvxpy_isotropic(reference, span.basis, span.identified, GAMMA, 1)[0],
    }


def errors(experiment):
    """The error (methods, draws, shifts) of one task, on the cells that each draw leaves over."""
    values, draws = experiment.cells.of(experiment.genes), experiment.draws
    counts = experiment.cells.perturbations.sizes
    label, starts = np.repeat(np.arange(len(counts)), counts), np.cumsum([0, *counts])
    x, y, found = values[:, :-1], values[:, -1], []
    for i, ([trained_on], [rows]) in enumerate(zip(draws.trained_on, draws.rows, strict=True)):
        train = np.r_[: starts[1], starts[trained_on] + rows]
        test = np.ones(len(y))
        test[train] = 0
        sizes = np.maximum(np.bincount(label, test), 1)
        coefs = fit(x[train], y[train], label[train], draws.training[i].span)
        found.append([np.bincount(label, test * (y - x @ c) ** 2) / sizes for c in coefs.values()])
    return np.swapaxes(found, 0, 1)[..., experiment.shifts.labels]
