"""`auto`, `gamma_unseen`, anchor regression's `penalty` and `carry_over`, from config to report."""

import numpy as np
import pandas as pd
import pytest

from robid import InputError, Results
from robid.analyses.selection import describe_unseen_term_off
from robid.analyses.shared.words import ADDITIONS_ORIGIN, describe_origins
from robid.methods import AnchorRegression, GatedRobID, RobID
from robid.methods.registry import METHODS, load_fit_function
from robid.report.methods_text import write_methods_paragraph
from robid.settings.layers import load_config
from robid.settings.methods import resolve_methods
from robid.study.fitting import fit_all
from tests.screens.files import small_table
from tests.study.simulated import batch_screen
from tests.study.studies import cells_of, experiment_of, study
from tests.study.test_training_sets import ONE_TARGET, errors_of
from tests.support import ROOT


def configured(name, **settings):
    config = load_config({"methods": [name], "method_settings": {name: settings}})
    return resolve_methods(config, ROOT)[0]


@pytest.mark.parametrize(
    ("name", "settings", "text"),
    [
        ("anchor", {}, "gamma=50"),
        ("anchor", {"penalty": 0}, "gamma=50"),
        ("anchor", {"penalty": 1}, "gamma=50, penalty=1"),
        ("anchor", {"grid": {"penalty": [0, 1]}}, "gamma=50, penalty=0"),
        ("rob_id", {"gamma_unseen": None}, "c_ker=1, gamma=50"),
        ("rob_id", {"gamma": "auto", "gamma_unseen": 0}, "c_ker=1, gamma=auto, gamma_unseen=0"),
        ("rob_id_auto", {}, "c_ker=auto, gamma=auto"),
        ("rob_id_gate", {"carry_over": "auto"}, "carry_over=auto, df=4, spread=400"),
        ("rob_id_gate", {"carry_over": "0.5"}, "carry_over=0.5, df=4, spread=400"),
    ],
)
def test_a_setting_is_in_the_text_unless_it_is_off(name, settings, text):
    method = configured(name, **settings)
    assert method.describe(method.fixed) == text


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("rob_id", {"gamma": "Auto"}, r"rob_id.gamma` \(Auto\): a number or `auto` is needed"),
        ("rob_id", {"grid": {"c_ker": [1, "a"]}}, "grid.c_ker` .a.: a number or `auto`"),
        ("rob_id", {"c_ker": -1}, "rob_id.c_ker` .-1.: it should be greater than or equal to 0"),
        ("rob_id", {"gamma_unseen": "auto"}, "rob_id.gamma_unseen` .auto.: .* valid number"),
        ("rob_id_gene", {"gamma": "auto"}, "rob_id_gene.gamma` .auto.: .* valid number"),
        ("anchor", {"penalty": -1}, "anchor.penalty` .-1."),
        ("rob_id_gate", {"carry_over": 1.5}, "carry_over` .1.5.: .* less than or equal to 1"),
        ("rob_id_gate", {"carry_over": True}, "carry_over` .True.: a number is needed"),
    ],
)
def test_a_bad_value_is_named(name, settings, message):
    with pytest.raises(InputError, match=message):
        configured(name, **settings)


@pytest.mark.parametrize(
    ("name", "settings", "count"),
    [
        ("rob_id", {"gamma": "auto", "grid": {"gamma": None, "c_ker": [0, 0.1]}}, 3),
        ("rob_id_auto", {"grid": {"gamma": [0.1, "auto", np.inf], "c_ker": [0.1, "auto"]}}, 6),
        ("rob_id_auto", {"grid": {"gamma_unseen": [0, 0.1, np.inf], "gamma": [1, np.inf]}}, 7),
        ("anchor", {"grid": {"gamma": [0, 1e6, np.inf], "penalty": [0, 1, np.inf]}}, 10),
    ],
)
def test_a_grid_equals_single_fits(name, settings, count):
    method, experiment = (
        configured(name, **settings),
        experiment_of(cells_of(small_table()), "RPL5"),
    )
    [fits] = fit_all([experiment], [method], ()).values()
    assert len(method.settings) == count
    for setting, draw in np.ndindex(count, len(experiment.draws)):
        alone = load_fit_function(name)(experiment.draws.training[draw], **method.settings[setting])
        np.testing.assert_allclose(fits[name].coef[setting, draw], alone.coef, atol=1e-9)


@pytest.mark.parametrize(
    ("train_on", "span"), [("each", "mean"), (["A", "B"], "mean"), ("each", "second_moment")]
)
def test_a_study_gives_the_estimators_errors(train_on, span):
    estimators = {
        "rob_id_auto": RobID("auto", "auto", span=span),
        "rob_id": RobID(np.inf, "auto", gamma_unseen=0.01, span=span),
        "anchor": AnchorRegression(5, penalty=0.3),
        "rob_id_gate": GatedRobID(carry_over="auto", span=span),
    }
    settings = {
        "rob_id": {"gamma": np.inf, "c_ker": "auto", "gamma_unseen": 0.01},
        "anchor": {"gamma": 5, "penalty": 0.3},
        "rob_id_gate": {"carry_over": "auto"},
    }
    screen, design = batch_screen(), {"train_on": train_on, "span": span, "training_cells": "all"}
    results = study(screen, list(estimators), method_settings=settings, **design, **ONE_TARGET)
    predictors = results.tasks.predictors[0].split(",")
    sets = [own.split(",") for own in results.draws.trained_on]
    for name, model in estimators.items():
        expected = pd.concat(errors_of(model, screen, predictors, own) for own in sets)
        found = results.table("errors", method=name).set_index("perturbation").mse
        assert dict(found) == pytest.approx(dict(expected.groupby(level=0).mean()))


def test_experiments_with_different_kinds_of_span_are_not_fitted_as_one_batch():
    cells, method = cells_of(small_table()), configured("rob_id_auto")
    pair = [experiment_of(cells, "RPL5"), experiment_of(cells, "RPS3", span="second_moment")]
    for experiment, fits in zip(pair, fit_all(pair, [method], ()).values(), strict=True):
        alone = load_fit_function("rob_id_auto")(experiment.draws.training)
        np.testing.assert_allclose(fits["rob_id_auto"].coef[0], alone.coef, atol=1e-12)


def test_no_claim_is_judged_on_rob_id_auto():
    with_it, without = (study(small_table(), ["anchor", *m]) for m in (["rob_id_auto"], ["ols"]))
    about_rob_id = with_it.claims.claim.isin(["ranking_changes", "rob_id_beats_anchor"])
    pd.testing.assert_series_equal(
        with_it.claims.verdict[about_rob_id], without.claims.verdict[about_rob_id]
    )
    assert with_it.method("rob_id_auto").label == "Rob-ID auto*"
    text = write_methods_paragraph(with_it)
    assert "Rob-ID auto (c_ker=auto, gamma=auto; an addition of robid)" in text
    assert "a new shift is no larger" in text
    assert "unseen effects are as large as seen ones" in text
    assert "auto" not in write_methods_paragraph(without)
    assert [describe_origins(r.about.methods) for r in (with_it, without)] == [
        [ADDITIONS_ORIGIN],
        [],
    ]


@pytest.fixture(scope="module")
def tuned():
    settings = {
        "rob_id": {"gamma": "auto", "grid": {"gamma": [0, "auto", 0.01], "c_ker": ["auto"]}},
        "rob_id_auto": {"gamma_unseen": 0, "grid": {"gamma": [0.001, 0.01]}},
        "rob_id_gate": {"carry_over": 0, "grid": {"carry_over": ["auto", 1]}},
    }
    return study(small_table(), list(settings), method_settings=settings, selection="training")


@pytest.mark.slow
def test_such_a_study_is_drawn_written_and_read_again(tuned, tmp_path):
    tuned.write(tmp_path)
    assert Results.read(tmp_path).about.methods == tuned.about.methods


def test_auto_among_numbers_is_tuned_on_the_training_cells_and_reported(tuned):
    chosen = tuned.table("selected", selection="training", method="rob_id")
    edges = dict(zip(chosen.setting, chosen.at_grid_edge, strict=True))
    assert edges.pop("c_ker=auto, gamma=0.01")
    assert "c_ker=auto, gamma=auto" in edges
    assert not any(edges.values())
    paths = tuned.table("paths", method="rob_id", kind="predictor")
    assert sorted(paths.groupby("line").size()) == [1, 1, 2]
    off = chosen.share[chosen.setting == "c_ker=auto, gamma=0"].sum() / chosen.share.sum()
    first, second = describe_unseen_term_off({"": tuned}, "training")
    assert f" {off:.0%} of the choices" in first
    assert " 100% of the choices" in second


def test_rob_id_auto_has_a_look_of_its_own():
    others = [method.look for name, method in METHODS.items() if name != "rob_id_auto"]
    for part in (0, 1):
        assert METHODS["rob_id_auto"].look[part] not in {look[part] for look in others}
