"""No setting drops training draws without saying so."""

from collections import defaultdict

import numpy as np
import pytest

from robid import Results, ScreenWarning
from robid.report.headline import list_study_warnings
from robid.report.page import render_page
from robid.wiring.other_tags import COMPARED_TABLES
from tests.study.simulated import screen_of
from tests.study.studies import study
from tests.study.test_training_cells import GENES, screen

pytestmark = pytest.mark.filterwarnings("ignore::robid.ScreenWarning")


def with_sizes(table, **sizes):
    """The table with only so many cells of the named perturbations."""
    place = table.groupby("perturbation").cumcount()
    return table[place < table.perturbation.map(sizes).fillna(len(table))]


def printed(results):
    return " ".join(repr(results).split())


def test_auto_warns_when_it_drops_most_draws():
    """Most targets are predicted from GA and GB, which are too small for the number chosen."""
    table = screen(0, 200)
    for gene in GENES[2:]:
        table[gene] += 0.4 * (table.GA + table.GB)
    with pytest.warns(ScreenWarning, match="training draws") as warned:
        results = study(with_sizes(table, GA=30, GB=30), ["ols"])
    assert results.about.settings.training_cells == 100
    planned = len(GENES) * 3 * 2
    dropped = planned - len(results.draws)
    assert dropped >= 4 * 2 * 2
    sentence = f"{dropped} of {planned} training draws ({dropped / planned:.0%}) were dropped"
    assert any(sentence in str(warning.message) for warning in warned)
    assert f"Warning: {sentence}" in printed(results)


def test_a_small_loss_is_stated_without_a_warning():
    results = study(with_sizes(screen(2, 60), GA=10), ["ols"], predictors=5)
    assert "10 of 60 training draws (17%) were dropped" in printed(results)
    assert "Warning: 10 of 60" not in printed(results)


def test_the_draws_of_a_skipped_target_count_too():
    table = with_sizes(screen(2, 60), **dict.fromkeys(GENES[1:], 30))
    results = study(table, ["ols"], predictors=5, training_cells=40)
    assert "Warning: 50 of 60 training draws (83%) were dropped" in printed(results)
    assert "1 of 6 genes could not be predicted, and were skipped: GA." in printed(results)


def test_the_advice_works():
    table = with_sizes(screen(2, 60), GA=30)
    results = study(table, ["ols"], predictors=5, training_cells=40)
    assert "a lower `training_cells` keeps more" in printed(results)
    assert "dropped" not in printed(study(table, ["ols"], predictors=5, training_cells=25))


def test_draws_that_train_on_fewer_perturbations_are_named():
    table = with_sizes(screen(2, 60), GA=10)
    results = study(table, ["ols"], predictors=5, train_on="predictors")
    assert "Warning: For 5 of 6 genes, perturbations were dropped" in printed(results)


def test_adjusting_says_what_it_drops():
    table = screen(2, 60)
    cells = screen_of(
        table[GENES],
        GENES,
        perturbation=table.perturbation,
        batch=np.where(table.perturbation == "GA", "own", "shared"),
    )
    results = study(cells, ["ols"], predictors=5, adjust=["batch"])
    assert "10 of 60 training draws (17%) were dropped" in printed(results)
    assert "60 cells are left out, as their batch has under 10 controls" in printed(results)


def test_the_page_says_what_a_side_study_drops():
    levels = {"training_cells": [50], "scale": None, "weights": None, "predictors": None}
    table = with_sizes(screen(2, 60), GA=30, GB=30)
    results = study(table, ["ols", "anchor", "rob_id"], predictors=5, sensitivity=levels)
    assert results.sensitivity.dropped_share.to_numpy() == pytest.approx(1 / 3)
    assert "dropped is 33% with 50 training cells" in render_page(results, defaultdict(bytes))


def test_the_workflows_comparison_has_the_tables_for_these_warnings():
    results = study(with_sizes(screen(2, 60), GA=10, GB=10), ["ols"], predictors=5)
    given = Results(results.about, {name: results.files[name] for name in COMPARED_TABLES})
    assert any("were dropped" in warning for warning in list_study_warnings(given))
    assert list_study_warnings(given) == list_study_warnings(results)
