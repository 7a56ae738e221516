"""Gated Rob-ID as docs/methods.md states it: a density and a linear solve for each component."""

import numpy as np
from scipy.special import softmax
from scipy.stats import multivariate_t

from robid.methods import RobID


def plain_carry_over(x, y, labels, span="mean", weights="cells"):
    """The rule `auto`, with a loop over the perturbations. Only the span is Rob-ID's."""
    s, control = RobID(span=span, weights=weights).fit(x, y, labels).span_, labels == "control"
    if not s.size:
        return 0
    x, y = x - x[control].mean(0), y - y[control].mean()
    x0, y0, from_means = x[control], y[control], isinstance(span, str) and span == "mean"
    groups = [labels == name for name in set(labels) - {"control"}]
    shares = [rows.mean() if weights == "cells" else 1 / (len(groups) + 1) for rows in groups]
    xx, xy = 0, 0
    for rows, w in zip(groups, shares, strict=True):
        if from_means:
            xx += w * np.outer(x[rows].mean(0), x[rows].mean(0))
            xy += w * x[rows].mean(0) * y[rows].mean()
        else:
            xx += w * (x[rows].T @ x[rows] / rows.sum() - x0.T @ x0 / len(x0))
            xy += w * (x[rows].T @ y[rows] / rows.sum() - x0.T @ y0 / len(x0))
    p = s @ np.linalg.inv(s.T @ xx @ s) @ s.T
    causal, v = p @ xy, 0
    residual = y0 - x0 @ causal
    for rows, w in zip(groups, shares, strict=True):
        if from_means:
            spread = residual.var() * np.sum((p @ x[rows].mean(0)) ** 2)
        else:
            spread = residual.var() * np.sum((x[rows] @ p) ** 2) / rows.sum()
            spread += np.sum((p @ x0.T @ residual / len(x0)) ** 2)
        v += w**2 * spread / rows.sum()
    real = max(0, causal @ causal - v)
    return real / (real + np.sum((s @ s.T @ np.linalg.lstsq(x0, y0)[0] - causal) ** 2))


def plain_gate(x, y, labels, new, carry_over=0, spread=400, df=4):
    """The predictions and the weights for the rows `new`. Only the span is Rob-ID's."""
    fitted, control, d = RobID().fit(x, y, labels), labels == "control", x.shape[1]
    span, causal = fitted.span_, fitted.identified_coef_
    moments = np.cov(np.c_[x, y][control].T, bias=True)
    c, g, centre = moments[:d, :d], moments[:d, d], x[control].mean(0)
    w = plain_carry_over(x, y, labels) if carry_over == "auto" else carry_over
    causal = causal + w * (np.eye(d) - span @ span.T) @ np.linalg.solve(c, g)
    components = [(np.zeros(d), np.zeros((d, d)))]
    components += [(np.zeros(d), np.diag(spread * c[k, k] * np.eye(d)[k])) for k in range(d)]
    for name in dict.fromkeys(labels[~control] if span.size else []):
        a = span @ span.T @ (x[labels == name].mean(0) - centre)
        components.append((a, np.outer(a, a) / 4))
    priors = [0.5] + [0.5 / (len(components) - 1)] * (len(components) - 1)
    new, logs, predictions = new - centre, [], []
    for prior, (a, m) in zip(priors, components, strict=True):
        logs.append(np.log(prior) + multivariate_t(a, c + m, df).logpdf(new))
        predictions.append(causal @ a + (new - a) @ np.linalg.solve(c + m, g + m @ causal))
    weights = softmax(np.transpose(logs), axis=1)
    return y[control].mean() + (weights * np.transpose(predictions)).sum(1), weights
