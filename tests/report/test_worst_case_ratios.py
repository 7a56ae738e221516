"""The ratios of worst-case errors, on hand-made tables in which they differ from the mean's."""

import re
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest

import robid
from robid.analyses import worst_case
from robid.report.comparison.words import ComparisonWords
from tests.report.tables import encoded, made

GROUP = {"kind": "predictor", "regime": "identifiable"}


def make_study(worst_ratio, targets_with_worst_case=6):
    """Return a study of six targets, in which OLS has 1.5 times the mean error of Rob-ID."""
    has_worst_case = np.arange(6) < targets_with_worst_case
    rob_id = pd.DataFrame(
        GROUP
        | {"selection": "fixed", "method": "rob_id", "target": [f"g{i}" for i in range(6)]}
        | {"mse": 1.0, "worst_mse": np.where(has_worst_case, 2.0, np.nan)}
    )
    ols = rob_id.assign(method="ols", mse=1.5, worst_mse=worst_ratio * rob_id["worst_mse"])
    study = made({"ols": (1.5, 1.5, 1.5), "rob_id": (1.0, 1.0, 1.0)})
    targets = pd.concat([ols, rob_id])
    tables = encoded({"targets": targets.assign(definite_mse=targets["mse"], indefinite_share=0)})
    return robid.Results(study.about, study.files | tables)


def test_a_studys_table_shows_the_worst_case_ratio():
    ratios = {"ratio": 1.5, "ratio_low": 1.4, "ratio_high": 1.6}
    ratios |= {"worst_ratio": 3.0, "worst_ratio_low": 2.5, "worst_ratio_high": 3.6}
    study = made(
        comparisons=[GROUP | {"method": "ols", "versus": "rob_id"} | ratios],
        rankings_by_selection=made().ranking.assign(worst_mse=1.0),
    )
    [table] = worst_case.section(study).grids
    assert table.rows == [["OLS", "3.00 (2.50 to 3.60)"]]


def test_the_comparisons_table_shows_the_worst_case_ratio():
    study = make_study(3.0)
    methods = {method.name: method for method in study.about.methods}
    ratios = robid.compare([study], "rob_id").ratios
    no_figures = defaultdict(bytes)  # drawing them would take seconds
    page = ComparisonWords([study], ["fixed"], methods, "rob_id", ratios).page(no_figures)
    table = re.search(r">The worst case<.*?(<table.*?</table>)", page, re.DOTALL)[1]
    assert "3.00 (3.00 to 3.00)" in table
    assert "1.50" not in table


@pytest.mark.parametrize(("targets", "expected"), [(2, 2.0), (4, 2.0), (5, np.sqrt(2 * 8))])
def test_a_worst_case_is_pooled_from_five_targets_on(targets, expected):
    studies = {"whole": make_study(2.0), "patchy": make_study(8.0, targets)}
    ratios = robid.compare(studies, "rob_id").ratios.set_index(["dataset", "method", *GROUP])
    pooled = ratios.loc["pooled", "ols", *GROUP.values()]
    assert pooled["n_screens"] == 2
    assert pooled["worst_ratio"] == pytest.approx(expected)
    assert ("patchy" in pooled["note"]) == (targets < 5)
