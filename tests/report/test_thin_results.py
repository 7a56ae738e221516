"""Figures and page say what is missing when there is little to show."""

import numpy as np
import pandas as pd
import pytest

from robid.report.catalogue import FIGURES
from robid.report.figures import draw_all
from robid.report.page import write_report
from robid.report.results import Results
from robid.report.style import Style
from robid.study.instances import Instance
from robid.study.variants import summarise_variants
from robid.tables import write_tsv
from tests.screens.files import small_table
from tests.study.pipeline import Files, run_study

OLS = Instance("ols", "ols")


class WithFigures(Files):
    def __getitem__(self, name):
        if name == "figures":
            return [str(self.folder / f"{figure}.png") for figure in FIGURES]
        return super().__getitem__(name)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("case", "sentence"),
    [
        ("no span", "There are no identifiable shifts"),
        ("one target", "one target, so no interval"),
        ("nothing ranked", "mine is unranked"),
    ],
)
def test_thin_results(case, sentence, tmp_path):
    table, methods, definition = small_table(), [OLS], None
    if case == "no span":
        table["perturbation"] = np.random.default_rng(0).permutation(table.perturbation)
    elif case == "one target":
        definition = {"rule": "perturbed", "targets": ["ACTB"]}
    else:
        (tmp_path / "mine.py").write_text("def fit(training): pass")
        methods = [(Instance("mine"), tmp_path / "mine.py")]
    run_study(table, tmp_path, methods, definition)
    files, method = WithFigures(tmp_path), Instance("mine") if case == "nothing ranked" else OLS
    summarise_variants([], [method.name], [], False, files)
    for name in ("steps", "known", "inputs"):
        write_tsv(files[name], pd.DataFrame(columns=["figure", "outcome"]))

    results = Results("d", "p", files, [method], "fixed", 0.9)
    draw_all(results, Style(dpi=30), files["figures"])
    settings = {"sample_targets": 30, "predictors": 3, "overlap_threshold": 0.9, "seed": 0}
    write_report(results, settings, files["page"], files["headline"])
    page = files["page"].read_text()
    assert sentence in page
    assert " nan" not in page + files["headline"].read_text()
