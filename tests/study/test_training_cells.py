"""`training_cells: auto`, on screens whose knock-downs have a known strength."""

import numpy as np
import pandas as pd
import pytest

from robid import ScreenWarning
from robid.settings.study import Design
from robid.study.tasks import list_tasks
from tests.study.studies import cells_of, study

GENES = [f"G{letter}" for letter in "ABCDEF"]
ORDERS = {target: [gene for gene in GENES if gene != target] for target in GENES}


def screen(strength, cells, seed=0):
    """Independent genes. Each knock-down lowers its own by `strength` standard deviations.

    `cells` is the size of every knock-down, or a list with the size of each.
    """
    labels = np.repeat(["control", *GENES], [2000, *np.broadcast_to(cells, len(GENES))])
    values = np.random.default_rng(seed).normal(4, 0.5, (len(labels), len(GENES)))
    values -= 0.5 * strength * (labels[:, None] == np.array(GENES))
    return pd.DataFrame(values, columns=GENES).assign(perturbation=labels)


def chosen(table, orders=ORDERS, **design):
    return list_tasks(cells_of(table), orders, Design(**design)).training_cells


# A test of three means at level 0.01 has a power of 80 % from n · strength² = 15.5 on.
@pytest.mark.parametrize(
    ("strength", "cells", "expected"),
    [(2, 500, 20), (0.7, 500, 50), (0.47, 500, 100), (0.3, 500, 200)],
)
def test_the_least_number_that_shows_the_shift(strength, cells, expected):
    assert chosen(screen(strength, cells)) == expected


@pytest.mark.parametrize(("cells", "expected"), [(25, 20), (99, 20), (100, 50), (399, 100)])
def test_without_any_shift_half_of_the_cells_stay_for_the_test(cells, expected):
    assert chosen(screen(0, cells)) == expected


def test_the_median_perturbation_limits_the_number():
    """Only the first four knock-downs are trained on, and their median size is 120.

    Their smallest size would allow 20 cells, their mean 100 and their largest 200.
    """
    assert chosen(screen(0, [60, 110, 130, 900, 900, 900])) == 50


def test_it_rests_on_no_response_and_on_no_number_of_repeats():
    table, one = screen(0.7, 500), {"GA": ORDERS["GA"]}
    moved = table.assign(GA=table.GA + 3 * (table.perturbation != "control"))
    assert chosen(table, one) == chosen(moved, one) == chosen(table, one, repeats=1) == 50


def test_the_results_give_the_number_and_equal_those_at_that_number():
    table = screen(0.7, 300)
    auto, given = study(table, ["ols"]), study(table, ["ols"], training_cells=50)
    assert "training_cells: 50" in auto.about.text
    assert "and 50 cells of one perturbation" in repr(auto)
    assert auto.files == given.files


def test_the_run_says_why_no_number_would_do():
    with pytest.warns(ScreenWarning, match="With 50 training cells.* too few cells to train on"):
        study(screen(0, 110), ["ols"])
