"""`train_on` and `training_cells: all`, against estimators that are fitted directly."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from robid import run_study
from robid.errors import ScreenWarning
from robid.methods import AnchorRegression, GatedRobID, RobID
from robid.report.headline import advise_on_training_cells
from robid.wiring.plan import Invocation, Plan
from tests.analyses.example import CELLS, ID, SYMBOL, TARGETS, example_study
from tests.study.simulated import GENES, batch_screen
from tests.study.studies import study
from tests.support import DATA, needs_data

QUICK = {
    "methods": ["ols"],
    "method_settings": {},
    "coverage": None,
    "sensitivity": None,
    "planted": None,
}
ONE_TARGET = {"panel": {"genes": GENES, "targets": ["Y"]}}


def errors_of(model, screen, predictors, trained_on):
    """The error under each other label, from a fit on all cells of the controls and of those."""
    values, labels = screen.to_df(), screen.obs.perturbation
    values, train = (
        values - values[labels == "control"].mean(),
        labels.isin(["control", *trained_on]),
    )
    x, y = values[predictors].to_numpy(), values.Y
    extras = [] if isinstance(model, LinearRegression) else [labels[train].to_numpy()]
    model.fit(x[train], y[train], *extras)
    return ((y - model.predict(x)) ** 2)[~train].groupby(labels[~train]).mean()


@needs_data
@pytest.mark.usefixtures("lean")
def test_the_published_experiment_is_reproduced(tmp_path):
    file, gammas = DATA / "rpe1_drig10_published.csv", [0, 1, 10, 70]
    genes = list(pd.read_csv(file, nrows=0).columns[:10])
    instances = {
        f"{method}_{gamma}": {"method": method, "gamma": gamma}
        for method in ("anchor", "drig")
        for gamma in gammas
    }
    config = {
        "panel": "eif1",
        "panels": {"eif1": {"genes": genes, "targets": ["ENSG00000173812"]}},
        "predictors": 9,
        "train_on": "predictors",
        "training_cells": "all",
        "methods": list(instances),
        "method_settings": instances,
        "coverage": None,
        "sensitivity": None,
        "planted": None,
    }
    results = run_study(file, **config)
    published = pd.read_csv(DATA / "rpe1_published_mse.csv").groupby(["method", "gamma"]).test_mse
    for name, own in instances.items():
        expected = published.get_group((own["method"], own["gamma"]))
        found = np.sort(results.table("errors", method=name).mse)
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5)

    plan = Plan.from_config(config | {"dataset": str(file)}, Invocation(tmp_path))
    assert plan.config.part(type(results.about.settings)) == results.about.settings
    assert [(m.name, m.fixed) for m in plan.methods] == [
        (m.name, m.fixed) for m in results.about.methods
    ]


@pytest.mark.filterwarnings("ignore:.*(were dropped|were skipped):robid.ScreenWarning")
def test_a_list_names_perturbations_by_symbol_or_id():
    """HIDDEN is no predictor, PKM has 15 cells, and RPL5 aims at one of the targets."""
    results = example_study(train_on=["rpl5", "HIDDEN", ID["PKM"], ID["RPL5"]], **QUICK)
    draws = results.draws
    assert list(draws.repeat) == [0, 1] * len(TARGETS)
    for row in draws.itertuples():
        expected = {"HIDDEN", "RPL5"} - {row.symbol}
        assert set(row.trained_on_symbol.split(",")) == expected
        assert (row.training_cells, row.available_cells) == (20 * len(expected), 45 * len(expected))
    assert set(results.skipped["item"]) == {f"training on {ID['PKM']}"}
    assert set(results.skipped.target) == set(TARGETS) - {ID["PKM"]}
    seen = results.shifts.query("seen")
    assert (set(seen.perturbation_symbol), set(seen.n_cells)) == ({"HIDDEN", "RPL5"}, {25})
    assert "non_identifiable" not in set(seen.regime)


@pytest.mark.usefixtures("lean")
@pytest.mark.filterwarnings("ignore:.*(were dropped|were skipped):robid.ScreenWarning")
def test_a_pair_may_be_named_in_any_order(monkeypatch):
    names = ["RPL5+ACTB", "actb+rpl5", f"{ID['ACTB']}+{ID['RPL5']}"]
    pair = CELLS.replace("HIDDEN", f"{ID['RPL5']}+{ID['ACTB']}")
    monkeypatch.setattr("tests.analyses.example.CELLS", pair)
    results = example_study(train_on=names, **QUICK)
    assert {SYMBOL[target] for target in set(TARGETS) - set(results.tasks.target)} == {
        "RPL5",
        "ACTB",
    }
    assert set(results.skipped.reason) == {"every perturbation in train_on aims at it"}


@pytest.mark.parametrize(
    ("train_on", "span"),
    [
        ("each", "mean"),
        ("each", "second_moment"),
        ("predictors", "second_moment"),
        (["idle1", "A"], "mean"),
    ],
    ids=str,
)
def test_all_cells_are_trained_on_and_not_tested(train_on, span):
    screen = batch_screen()[np.r_[:600, 615:1160]].copy()  # A has fewer cells than the others
    direct = {"anchor": AnchorRegression(50), "mine": LinearRegression(fit_intercept=False)}
    if span == "mean":  # the other span rests on random numbers
        direct |= {"rob_id": RobID(), "rob_id_gate": GatedRobID()}
    methods = [(name, direct[name]) if name == "mine" else name for name in direct]
    results = study(
        screen, methods, train_on=train_on, training_cells="all", span=span, **ONE_TARGET
    )

    predictors = results.tasks.predictors[0].split(",")
    sets = {"each": [[gene] for gene in predictors], "predictors": [predictors]}
    sets = sorted(map(sorted, sets.get(str(train_on), [train_on])))
    assert [sorted(own.split(",")) for own in results.draws.trained_on] == sets
    assert list(results.draws.span_rank) == list(map(len, sets))
    assert not results.shifts.seen.any()
    assert set(results.table("rankings_by_training", shifts="seen").note) == {"no shifts"}
    for name, model in direct.items():
        expected = pd.concat(errors_of(model, screen, predictors, own) for own in sets)
        found = results.table("errors", method=name).set_index("perturbation").mse
        assert dict(found) == pytest.approx(dict(expected.groupby(level=0).mean()))


@pytest.mark.usefixtures("lean")
def test_spans_of_several_perturbations_hold_their_mean_shifts():
    screen = batch_screen()
    spans = study(screen, ["ols"], train_on=["A", "B"], **ONE_TARGET).spans
    basis = spans.pivot(index="predictor", columns="direction", values="loading")
    means = screen.to_df()[list(basis.index)].groupby(screen.obs.perturbation).mean()
    shifts = (means.loc[["A", "B"]] - means.loc["control"]).to_numpy()
    np.testing.assert_allclose(basis.T @ basis, np.eye(2), atol=1e-12)
    np.testing.assert_allclose(shifts @ (basis @ basis.T), shifts, atol=1e-9)
    assert (shifts.sum(0) @ basis > 0).all()


@pytest.mark.usefixtures("lean")
def test_the_coverage_study_takes_all_cells_and_ignores_train_on():
    screen, coverage = batch_screen(), {"predictors": 4, "perturbations": [4], "repeats": 3}
    settings = {"train_on": ["idle0"], "training_cells": "all", "coverage": coverage}
    table = study(screen, ["anchor"], **settings, **ONE_TARGET).coverage.dropna(subset="mse")
    assert table[["kind", "shifts"]].values.tolist() == [
        ["other", "all"],
        ["other", "never_trained"],
    ]
    expected = errors_of(AnchorRegression(50), screen, GENES[:4], GENES[:4])
    np.testing.assert_allclose(table.mse, expected.mean())


@pytest.mark.usefixtures("lean")
def test_many_draws_without_a_span_bring_a_hint_that_helps():
    screen = batch_screen(effect=0)
    for k, gene in enumerate(GENES[:4]):
        screen.X[screen.obs.perturbation == gene, k] += 1.25
    settings = {"methods": ["ols"], "repeats": 10, **ONE_TARGET}
    with pytest.warns(ScreenWarning, match="did not visibly shift"):
        few = study(screen, training_cells=5, **settings)
    _, share, more = map(int, re.findall(r"\d+", advise_on_training_cells(few)))
    assert (share, more) == (round(100 * np.mean(few.draws.span_rank == 0)), 40)
    assert advise_on_training_cells(study(screen, training_cells=more, **settings)) is None

    scarce = screen[(screen.obs.perturbation == "control") | (np.arange(screen.n_obs) % 8 == 0)]
    results = study(scarce, training_cells=5, **settings)
    assert np.mean(results.draws.span_rank == 0) > 0.5
    assert "too few cells to train on more" in advise_on_training_cells(results)
