"""The choice of predictors against scikit-learn's `LassoCV`."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LassoCV, lasso_path

from robid.study import lasso
from robid.study.lasso import order_predictors
from tests.study.studies import cells_of
from tests.support import DATA, needs_data

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def by_lasso_cv(controls, target):
    x, y = controls.drop(columns=target), controls[target]
    size = np.abs(LassoCV(cv=5).fit(x.to_numpy(), y).coef_)
    covariance = np.abs((y - y.mean()) @ x)
    return list(x.columns[np.lexsort((-covariance / x.std().replace(0, np.inf), -size))])


def correlated(cells, genes):
    """With a drift, so that the folds' means differ."""
    rng = np.random.default_rng(0)
    values = rng.normal(0, 0.2, (cells, 3)) @ rng.normal(0, 1, (3, genes))
    values += rng.normal(5, 0.4, values.shape) + np.linspace(0, rng.normal(0, 0.5, genes), cells)
    return pd.DataFrame(values, columns=[f"G{i:02d}" for i in range(genes)])


def with_perturbations(controls, **panel):
    genes = list(controls)
    table = pd.concat([controls, controls.sample(len(genes), replace=True, random_state=0)])
    labels = ["control"] * len(controls) + genes
    return cells_of(table.reset_index(drop=True).assign(perturbation=labels), **panel)


@pytest.mark.parametrize(("cells", "genes"), [(403, 60), (32, 40)])
def test_many_candidates_even_more_than_cells(cells, genes):
    controls = correlated(cells, genes)
    for target, order in order_predictors(
        with_perturbations(controls), controls.columns[:3]
    ).items():
        assert order[:8] == by_lasso_cv(controls, target)[:8]


def test_a_candidate_that_only_helps_beside_another_joins_the_working_set():
    rng = np.random.default_rng(0)
    signal, noise, *others = np.linalg.qr(np.c_[np.ones(300), rng.normal(size=(300, 5))]).Q.T[1:]
    x, y = np.column_stack([signal + noise, noise, *others[1:]]), signal + others[0]
    penalties = np.geomspace(1, 0.01, lasso.STRIDE) / len(y)
    sums = lasso._Sums(len(y), x.T @ x, y @ x, y @ y)
    [coefs] = lasso._path(sums, np.ones(4, bool), penalties)
    assert sums.xy[1] == pytest.approx(0)
    assert coefs[1, -1] < -0.9
    np.testing.assert_allclose(coefs, lasso_path(x, y, alphas=penalties)[1], atol=1e-3)


@pytest.mark.parametrize("rows", [3, 50])
def test_the_solvers_rows_have_the_sums_of_the_cells(rows):
    x = np.random.default_rng(0).normal(size=(rows, 5))[:, [0, 1, 1, 2, 3, 4]]
    y = x[:, 0] - x[:, 3]
    ours, theirs = np.c_[lasso._Sums(rows, x.T @ x, y @ x, y @ y).rows()], np.c_[x, y]
    np.testing.assert_allclose(ours.T @ ours, theirs.T @ theirs, atol=1e-10)


def test_genes_that_are_constant_in_a_fold_or_throughout():
    controls = correlated(200, 6).assign(FLAT=1.0, RARE=np.r_[3.0, 2.0, np.zeros(198)])
    orders = order_predictors(with_perturbations(controls), controls.columns)
    assert orders.pop("FLAT") is None
    assert orders == {target: by_lasso_cv(controls, target) for target in orders}


def test_the_path_ends_soon_after_the_best_penalty(monkeypatch):
    controls, solved, solve = correlated(403, 60), [], lasso._solve

    def spy(sums, penalties, start):
        solved.append(penalties[-1])
        return solve(sums, penalties, start)

    monkeypatch.setattr(lasso, "_solve", spy)
    order_predictors(with_perturbations(controls), ["G00"])
    model = LassoCV(cv=5).fit(controls.drop(columns="G00"), controls.G00)
    best, last = (np.abs(model.alphas_ - at).argmin() for at in (model.alpha_, min(solved)))
    assert solved[-1] == pytest.approx(model.alpha_)
    assert lasso.PATIENCE <= last - best < lasso.PATIENCE + lasso.STRIDE


@needs_data
@pytest.mark.filterwarnings("ignore::robid.errors.ScreenWarning")
@pytest.mark.parametrize(
    ("file", "panel"),
    [
        ("rpe1_drig10.csv", {"most_expressed": 10}),
        ("tapseq.h5ad", {"rule": "perturbed"}),
        ("papalexi.h5ad", {"rule": "perturbed"}),
    ],
)
def test_every_target_of_the_real_screens(file, panel):
    cells = cells_of(DATA / file, **panel)
    targets, candidates = cells.panel.targets, cells.panel.candidates
    assert len(targets) >= 9
    for target, order in order_predictors(cells, targets).items():
        genes = list(dict.fromkeys([*candidates, target]))
        controls = pd.DataFrame(cells.for_target(target).of(genes, 0), columns=genes)
        assert order[:3] == by_lasso_cv(controls, target)[:3]
