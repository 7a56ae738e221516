"""Users' methods that adapt to the test shift."""

import gc
import pickle
import types
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

from robid import InputError, Results
from robid.methods import rob_id_adapt
from robid.methods.registry import ConfiguredMethod
from robid.methods.user_code import load_user_code
from robid.study.cell_errors import training_rows
from robid.study.fitting import fit_all
from tests.screens.files import small_table
from tests.study.studies import cells_of, experiment_of, study
from tests.support import ROOT

EXAMPLE = ROOT / "config" / "examples" / "adapted.py"
OTHERS = ["ols", "rob_id", "rob_id_adapt"]
ONE_TARGET = {"panel": {"rule": "perturbed", "targets": ["ACTB"]}, "repeats": 1}
ADAPTED = "def fit_adapted(training, test):\n    return [0] * test.d\n"


def fit_adapted(training, test_x, c_ker=1):
    return rob_id_adapt.fit(training, test_x, c_ker).coef


def fit_once(function, experiment):
    method = load_user_code(ConfiguredMethod("mine", code=function, adapts=True))
    return fit_all([experiment], [method], [experiment.target])[experiment.name]["mine"]


def record_arguments(experiment):
    calls = []

    def recording(training, test):
        calls.append((training, test))
        return fit_adapted(training, test)

    return calls, fit_once(recording, experiment)


def list_reachable_arrays(root):
    seen, waiting = {}, [root]
    while waiting:
        item = waiting.pop()
        if id(item) not in seen and not isinstance(item, type | types.ModuleType):
            seen[id(item)] = item
            waiting += [*gc.get_referents(item), getattr(item, "base", None)]
    return [item for item in seen.values() if isinstance(item, np.ndarray)]


def study_with(code, tmp_path, others=("ols",), **settings):
    (tmp_path / "mine.py").write_text(code)
    return study(small_table(), [tmp_path / "mine.py", *others], **settings)


@pytest.fixture(scope="module")
def experiment():
    cells = cells_of(small_table())
    return experiment_of(cells, cells.panel.targets[0])


@pytest.fixture(scope="module")
def results():
    settings = {name: {"c_ker": 0.3} for name in ("adapted", "rob_id_adapt")}
    return study(
        small_table(),
        [EXAMPLE, *OTHERS],
        method_settings=settings,
        repeats=1,
        sample_targets=3,
        selection="training",
        sensitivity={"weights": ["uniform"]},
    )


@pytest.mark.parametrize("name", ["targets", "rankings_informed", "regret", "comparisons"])
def test_the_example_has_the_rows_of_the_built_in_method(name, results):
    table = results.table(name).drop(columns="abstain_share", errors="ignore")
    if "versus" in table:
        table = table[table.versus.isin(["ols", "rob_id"])]
    mine, built_in = (
        table[table.method == method].drop(columns="method").reset_index(drop=True)
        for method in ("adapted", "rob_id_adapt")
    )
    assert set(mine.extra_knowledge) == {"test_x"}
    pd.testing.assert_frame_equal(mine, built_in, rtol=1e-7)


@pytest.mark.parametrize("stored", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_it_is_marked_and_kept_apart(stored, results, tmp_path):
    if stored:
        results.write(tmp_path, dpi=40, pdf=False)
        assert "moments of the predictors, in" in (tmp_path / "report.html").read_text()
        results = Results.read(tmp_path)
    assert results.method("adapted").label == "adapted †"
    assert results.table("targets", method="adapted").target.nunique() == 3
    for name in ("rankings", "rankings_by_selection", "sensitivity"):
        assert set(results.table(name).method) == {"ols", "rob_id"}
    assert list(results.method_inputs.environments) == ["training"]


def test_it_gets_the_moments_of_each_shifts_held_out_cells(experiment):
    calls, fits = record_arguments(experiment)
    values = experiment.cells.of(experiment.genes)
    pairs = list(np.ndindex(fits.errors.shape[1:]))
    for (draw, shift), (training, test) in zip(pairs, calls, strict=True):
        rows = np.arange(len(values))[
            experiment.cells.perturbations.rows(experiment.shifts.labels[shift])
        ]
        held_out = values[np.setdiff1d(rows, np.concatenate(training_rows(experiment, draw)))]
        x, y = held_out[:, :-1], held_out[:, -1]
        assert (test.n, np.shape(test.n), test.d) == (len(x), (), 3)
        np.testing.assert_allclose(test.mean, x.mean(0), atol=1e-12)
        np.testing.assert_allclose(test.second, x.T @ x / len(x), atol=1e-12)
        error = np.mean((y - x @ fit_adapted(training, test)) ** 2)
        assert fits.errors[0, draw, shift] == pytest.approx(error)


def test_the_test_cells_y_changes_nothing_that_can_be_reached_from_the_arguments():
    cells = cells_of(small_table().drop(columns="MALAT1"))  # with totals known, Y would rescale X
    target = cells.panel.targets[0]
    before = experiment_of(cells, target, repeats=1)
    trained = [rows for draw in range(len(before.draws)) for rows in training_rows(before, draw)]
    only_tested = ~np.isin(np.arange(len(cells.stored(target))), np.concatenate(trained))
    changed = replace(cells, stored=lambda g: cells.stored(g) + 9 * only_tested * (g == target))
    after = experiment_of(changed, target, repeats=1)
    (calls, fits), (calls_after, fits_after) = map(record_arguments, (before, after))
    assert (fits_after.errors > fits.errors + 1).all()
    for call, call_after in zip(calls, calls_after, strict=True):
        reachable = [pickle.dumps(list_reachable_arrays(c)) for c in (call, call_after)]
        assert reachable[0] == reachable[1]
        np.testing.assert_array_equal(fit_adapted(*call), fit_adapted(*call_after))


def test_changing_its_arguments_spoils_no_later_fit(experiment):
    def spoiling(training, test):
        coef = fit_adapted(training, test)
        for array in list_reachable_arrays((training, test)):
            array[...] = 0
        return coef

    expected = fit_once(fit_adapted, experiment).errors
    for function in (spoiling, fit_adapted):
        np.testing.assert_array_equal(fit_once(function, experiment).errors, expected)


def test_a_shift_without_test_cells_is_not_asked_for():
    cells = cells_of(small_table())
    experiment = experiment_of(cells, cells.panel.targets[0], training_cells=45)
    calls, fits = record_arguments(experiment)
    assert len(calls) == np.count_nonzero(experiment.shifts.cells.n) < fits.errors.size
    assert fits.complete.all()


@pytest.mark.usefixtures("lean")
def test_which_functions_adapt():
    methods = {
        "named": fit_adapted,
        "partial": partial(fit_adapted, c_ker=1),
        "by_argument": lambda training, test: fit_adapted(training, test),
        "default": lambda training, test=0: [test] * 3,
        "setting": lambda training, test: [test] * 3,
    }
    settings = {"setting": {"test": 0}}
    found = study(small_table(), [methods, "rob_id_adapt"], method_settings=settings, **ONE_TARGET)
    assert found.failures.empty
    assert set(found.rankings.method) == {"default", "setting"}
    errors = found.targets.groupby("method").mse.mean()
    np.testing.assert_allclose(errors[["named", "partial", "by_argument"]], errors["rob_id_adapt"])


def test_one_failure_is_named_and_costs_every_target_and_no_other_method(tmp_path):
    code = "calls = iter(range(999))\n" + ADAPTED.replace("[0]", "[0 / (next(calls) - 7)]")
    found = study_with(code, tmp_path, OTHERS, repeats=1)
    without = study(small_table(), OTHERS, repeats=1)
    [row] = found.failures.itertuples()
    assert (row.method, row.n_fits) == ("mine", 1)
    assert "ZeroDivisionError" in row.message
    ranked = found.table("rankings_informed")
    mine = ranked.method == "mine"
    assert ranked.note[mine].str.contains(f"failed on {row.target}").all()
    assert ranked.mse[mine].isna().all()
    assert "mine † is unranked" in str(found)
    pd.testing.assert_frame_equal(ranked[~mine].reset_index(drop=True), without.rankings_informed)
    for name in ("targets", "comparisons", "regret"):
        pd.testing.assert_frame_equal(found.table(name), without.table(name))


@pytest.mark.parametrize(
    ("code", "settings", "message"),
    [
        (ADAPTED + "def fit(training): ...", {}, "both `fit` and `fit_adapted`"),
        (ADAPTED + "from os import sep as make_regressor", {}, "both `make_regressor` and"),
        (ADAPTED + "from robid.methods.ols import *", {}, "both `fit` and `fit_adapted`"),
        ("globals()['fit_adapted'] = print", {}, "has `fit_adapted` when it is run"),
        ("if False:\n    fit_adapted = print", {}, "lacks `fit_adapted` when it is run"),
        (ADAPTED, {"method_settings": {"mine": {"a": 1, "grid": {"a": [2]}}}}, "Remove `.*grid`"),
        (ADAPTED, {"focus": "mine"}, "Set it to one of: ols"),
        (ADAPTED, {"others": []}, "Add one without it"),
        (ADAPTED.replace("return", "import not_yet_written #"), {}, "Give it what it imports"),
    ],
)
def test_what_is_unclear_or_unfair_is_refused(code, settings, message, tmp_path):
    with pytest.raises(InputError, match=message):
        study_with(code, tmp_path, **settings)
