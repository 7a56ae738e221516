"""Group DRO, V-REx and IRM against general optimisers, and their place in a study."""

import cvxpy as cp
import numpy as np
import pytest
import yaml
from scipy.optimize import minimize
from sklearn.ensemble import HistGradientBoostingRegressor

from robid.methods import IRM, OLS, GroupDRO, VREx
from robid.methods.registry import METHODS
from robid.settings.layers import load_config
from robid.settings.methods import resolve_methods
from tests.screens.files import small_table
from tests.study.studies import study
from tests.support import ROOT, centred, random_cells


def problem(seed):
    """The cells, and each environment's rows of centred (X, y)."""
    x, y, labels = random_cells(seed, 1 + seed % 4, 1 + seed % 5)
    y = y * (1 + 0.2 * np.unique(labels, return_inverse=True)[1])  # so that the errors differ
    rows = np.column_stack(centred(x, y, labels))
    return (x, y, labels), [rows[labels == name] for name in np.unique(labels)]


@pytest.mark.parametrize("seed", range(20))
def test_group_dro_is_the_solution_of_cvxpy(seed):
    data, environments = problem(seed)
    coef = cp.Variable(data[0].shape[1])
    errors = [cp.norm(z[:, -1] - z[:, :-1] @ coef) / len(z) ** 0.5 for z in environments]
    least = cp.Problem(cp.Minimize(cp.max(cp.hstack(errors)))).solve(solver="CLARABEL") ** 2
    ours = GroupDRO().fit(*data).coef_
    largest = max(np.mean((z[:, -1] - z[:, :-1] @ ours) ** 2) for z in environments)
    assert largest == pytest.approx(least, rel=1e-7)
    np.testing.assert_allclose(ours, coef.value, atol=1e-3)


def objective(coef, estimator, environments, penalty):
    residuals = [z[:, -1] - z[:, :-1] @ coef for z in environments]
    errors = [np.mean(r**2) for r in residuals]
    pairs = zip(residuals, environments, strict=True)
    slopes = np.array([-2 * np.mean(r * (z[:, :-1] @ coef)) for r, z in pairs])
    term = np.var(errors) if estimator is VREx else np.mean(slopes**2)
    return np.mean(errors) + penalty / np.mean(environments[0][:, -1] ** 2) * term


@pytest.mark.parametrize(
    ("problems", "starts"), [(8, 4), pytest.param(100, 20, marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("estimator", [VREx, IRM])
def test_no_random_start_finds_a_lower_minimum(estimator, problems, starts):
    as_low = []
    for seed in range(problems):
        (data, environments), rng = problem(seed), np.random.default_rng(seed)
        arguments = (estimator, environments, (10, 1, 100, 1000)[seed // 4 % 4])
        ours = estimator(arguments[-1]).fit(*data).coef_
        best = min(
            minimize(objective, b, arguments).fun for b in rng.normal(0, 2, (starts, len(ours)))
        )
        as_low.append(objective(ours, *arguments) <= best * (1 + 1e-6))
    print(np.mean(as_low))
    assert np.mean(as_low) >= 0.95


@pytest.mark.parametrize("estimator", [VREx, IRM])
def test_without_a_penalty_it_is_uniformly_weighted_ols(estimator):
    data, _ = problem(7)
    np.testing.assert_allclose(estimator(0).fit(*data).coef_, OLS("uniform").fit(*data).coef_, 1e-6)


@pytest.mark.parametrize("estimator", [GroupDRO, VREx, IRM])
def test_units_and_idle_columns_change_no_prediction(estimator):
    (x, y, labels), _ = problem(7)
    other = np.column_stack([x * [1e6, 1, 1e-6, 1], x[:, 0], np.ones(len(x))])
    fitted = estimator().fit(other, 1e3 * y, labels)
    expected = estimator().fit(x, y, labels).predict(x)
    np.testing.assert_allclose(fitted.predict(other) / 1e3, expected, atol=1e-4)
    assert fitted.status_ == "singular"


def test_in_a_study_they_are_tuned_and_boosting_is_a_regressor():
    same = ("same", HistGradientBoostingRegressor(max_depth=3))
    example = ROOT / "config/examples/anchor_boosting.py"
    methods = ["group_dro", "vrex", "irm", "boosting", same, example]
    panel = {"rule": "perturbed", "targets": ["RPL5", "PKM"]}
    results = study(small_table(), methods, repeats=1, panel=panel)
    errors = results.rankings.dropna(subset="mse").pivot(index=["kind", "regime"], columns="method")
    assert results.failures.empty and errors.mse.notna().all(axis=None)
    assert list(errors.mse.boosting) == list(errors.mse.same)
    assert results.table("selected", method="irm", selection="oracle").setting.nunique() > 1


@pytest.mark.parametrize(
    "config",
    [
        {"methods": ["irm.py"], "method_settings": {"irm": {"steps": 3}}},
        {"methods": ["irm"], "method_settings": {"irm": {"file": "irm.py", "steps": 3}}},
        {"methods": ["irm"], "method_settings": {"irm": {"method": "anchor"}}},
    ],
)
def test_a_users_method_of_such_a_name_takes_precedence(config, tmp_path):
    (tmp_path / "irm.py").touch()
    [method] = resolve_methods(load_config(config), tmp_path)
    assert (method.name, method.label, method.grid) == ("irm", "irm", {})
    assert method.method != "irm"


def test_they_are_off_by_default_and_all_in_the_benchmark():
    assert METHODS.keys() - {*load_config().methods} == {"group_dro", "vrex", "irm", "boosting"}
    benchmark = load_config(yaml.safe_load((ROOT / "config/examples/benchmark.yaml").read_text()))
    assert set(benchmark.methods) == {*METHODS, "anchor_ridge", "gate_0"}
