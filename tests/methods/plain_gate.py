"""Gated Rob-ID as docs/methods.md states it: a density and a linear solve for each component."""

import numpy as np
from scipy.special import softmax
from scipy.stats import multivariate_t

from robid.methods import RobID


def plain_gate(x, y, labels, new, spread=400, df=4):
    """The predictions and the weights for the rows `new`. Only the span is Rob-ID's."""
    fitted, control, d = RobID().fit(x, y, labels), labels == "control", x.shape[1]
    span, causal = fitted.span_, fitted.identified_coef_
    moments = np.cov(np.c_[x, y][control].T, bias=True)
    c, g, centre = moments[:d, :d], moments[:d, d], x[control].mean(0)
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
