"""The same estimators from other libraries, on control-centred cells."""

import causalicp
import cvxpy as cp
import numpy as np
import scipy.linalg
from ivmodels.models.anchor_regression import AnchorRegression


def ivmodels_anchor(x, y, labels, gamma):
    anchors = (labels[:, None] == np.unique(labels)).astype(float)
    return AnchorRegression(gamma=gamma, fit_intercept=False).fit(x, y, anchors).coef_


def causalicp_fit(x, y, labels, verbose=False):
    cells = np.column_stack([x, y])
    environments = [cells[labels == e] for e in np.unique(labels)]
    return causalicp.fit(environments, x.shape[1], verbose=verbose, color=False)


def square_root(matrix):
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * np.sqrt(np.maximum(values, 0))).T


def cvxpy_isotropic(reference, basis, identified, gamma, c_ker):
    """Rob-ID under γI as a second-order cone program. Returns the minimiser and the minimum."""
    beta = cp.Variable(len(identified))
    risk = cp.sum_squares(square_root(reference) @ cp.hstack([-beta, np.ones(1)]))
    if basis.shape[1]:
        risk += gamma * cp.sum_squares(basis.T @ (beta - identified))
    if basis.shape[1] < len(identified):
        complement = scipy.linalg.null_space(basis @ basis.T)
        risk += gamma * cp.square(c_ker + cp.norm(complement.T @ beta))
    problem = cp.Problem(cp.Minimize(risk))
    problem.solve(solver=cp.CLARABEL)
    return beta.value, problem.value


def cvxpy_minimax_risk(models, bound):
    """The minimax risk under any bound, as the semidefinite program of the S-lemma."""
    d, complement = models.d, models.span.complement
    k = complement.shape[1]
    beta, worst, multiplier = cp.Variable(d), cp.Variable((1, 1)), cp.Variable(nonneg=True)
    root = square_root(bound)
    miss = cp.reshape(root @ (models.span.identified - beta), (d, 1), order="C")
    block = cp.bmat(
        [
            [worst - multiplier * models.c_ker**2, np.zeros((1, k)), miss.T],
            [np.zeros((k, 1)), multiplier * np.eye(k), (root @ complement).T],
            [miss, root @ complement, np.eye(d)],
        ]
    )
    loss = cp.sum_squares(square_root(models.reference.second) @ cp.hstack([-beta, np.ones(1)]))
    problem = cp.Problem(cp.Minimize(loss + worst[0, 0]), [block >> 0])
    return problem.solve(solver=cp.CLARABEL)
