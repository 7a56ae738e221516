"""Figures and page say what is missing when there is little to show."""

import re

import numpy as np
import pytest

from tests.screens.files import small_table
from tests.study.studies import study


@pytest.mark.filterwarnings("error", "ignore::robid.errors.ScreenWarning")
@pytest.mark.parametrize(
    ("case", "sentence"),
    [
        ("no span", "No method has a result under an identifiable"),
        ("one target", "With 1 predicted gene, no comparison is firm"),
        ("nothing ranked", "mine is unranked"),
    ],
)
def test_thin_results(case, sentence, tmp_path):
    table, methods, panel = small_table(), ["ols"], "perturbed"
    if case == "no span":
        table["perturbation"] = np.random.default_rng(0).permutation(table.perturbation)
    elif case == "one target":
        panel = {"rule": "perturbed", "targets": ["ACTB"]}
    else:
        methods = {"mine": lambda training: None}
    results = study(table, methods, panel=panel)
    results.write(tmp_path, dpi=30, pdf=False, all=True)

    # The letters of an embedded image can spell anything.
    page = re.sub(r"base64,[\w+/=]+", "", (tmp_path / "report.html").read_text())
    assert sentence in page
    assert re.findall(r"(?i).{0,40}\bnan\b", page + repr(results)) == []
