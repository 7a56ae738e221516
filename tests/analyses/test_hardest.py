"""The worst case and the hardest perturbations rest on at least 20 test cells."""

from collections import defaultdict

import numpy as np
import pandas as pd
import pytest

from robid.report.page import render_page
from tests.study.studies import study

GENES = ["GA", "GB", "GC", "GD", "GY"]
pytestmark = pytest.mark.filterwarnings("ignore::robid.ScreenWarning")


def study_with_sizes(**sizes):
    """Study GY, which the perturbations in `sizes` move by 20 standard deviations."""
    cells = {"control": 300} | dict.fromkeys(GENES[:3], 60) | {"HIDDEN": 60} | sizes
    labels = np.repeat(list(cells), list(cells.values()))
    values = np.random.default_rng(0).normal(8, 0.25, (len(labels), len(GENES)))
    values -= 2 * (labels[:, None] == np.array(GENES))
    values[:, -1] += 5 * np.isin(labels, list(sizes))
    table = pd.DataFrame(values, columns=GENES).assign(perturbation=labels)
    panel = {"genes": GENES[:3], "targets": ["GY"]}
    return study(table, ["mean"], panel=panel, training_cells=20)


@pytest.mark.parametrize(("cells", "listed"), [(1, False), (19, False), (20, True)])
def test_a_perturbation_with_few_cells_is_not_among_the_hardest(cells, listed):
    results = study_with_sizes(RARE=cells)
    hardest = list(results.table("hardest", kind="other").perturbation)
    assert hardest == (["RARE", "HIDDEN"] if listed else ["HIDDEN"])
    assert "RARE" in set(results.errors.perturbation)


@pytest.mark.parametrize(("cells", "counted"), [(21, False), (39, False), (40, True)])
def test_training_cells_do_not_count_towards_the_worst_case(cells, counted):
    """GA is identifiable only in the draws that train on 20 of its cells."""
    rankings = study_with_sizes(GA=cells).table("rankings", kind="predictor").set_index("regime")
    assert (rankings.worst_mse["identifiable"] > 20) == counted
    assert rankings.worst_mse["non_identifiable"] > 20


def test_the_hardest_average_only_the_draws_that_leave_enough_cells():
    """The control mean has one error in all the draws that test all of GA's cells."""
    results = study_with_sizes(GA=21)
    on_all_cells = results.table("rankings", kind="predictor", regime="non_identifiable").worst_mse
    hardest = results.table("hardest", perturbation="GA")
    assert hardest.mse.item() == pytest.approx(on_all_cells.item(), rel=1e-9)
    assert results.table("errors", perturbation="GA").mse.item() != pytest.approx(
        hardest.mse.item()
    )


def test_a_study_without_any_large_perturbation_still_has_its_page():
    labels = np.repeat(["control", *GENES], [300] + [15] * len(GENES))
    values = np.random.default_rng(0).normal(8, 0.25, (len(labels), len(GENES)))
    values -= 2 * (labels[:, None] == np.array(GENES))
    table = pd.DataFrame(values, columns=GENES).assign(perturbation=labels)
    results = study(table, ["mean", "ols"], training_cells=5)
    assert results.hardest.empty
    assert results.rankings.worst_mse.isna().all()
    assert "The hardest perturbations" not in render_page(results, defaultdict(bytes))
