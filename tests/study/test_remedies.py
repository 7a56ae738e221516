"""Whoever does what a study's refusal says gets a ranking."""

import re

import numpy as np
import pandas as pd
import pytest

import robid
from robid import analyses
from robid.errors import InputError
from robid.methods import AnchorRegression
from tests.advice import catch_refusal
from tests.screens.files import small_screen
from tests.study.simulated import GENES, batch_screen, screen_of
from tests.study.studies import study

SCREEN = batch_screen()


@pytest.fixture(autouse=True)
def _only_the_ranking(monkeypatch):
    """Leave out the tables that neither these tests nor the warnings of `run_study` read."""
    monkeypatch.setattr(analyses, "ANALYSES", ["rankings", "tasks", "statuses"])


def panel(genes=GENES, target="Y"):
    return {"panel": {"genes": list(genes), "targets": [target]}}


def rank(data=SCREEN, methods=("ols",), **settings):
    """Run a small study, and check that each method got an error."""
    results = study(data, methods, **panel() | settings)
    errors = results.rankings.groupby("method").mse.max()
    assert len(errors) == len(methods)
    assert (errors > 0).all()
    return results


def refusal(data=SCREEN, **settings):
    return catch_refusal(rank, data, **settings)


def read_settings(message):
    """Return each `key=value` that a message says to set or to use, as a dict of its own."""
    found = re.findall(r"(?:[Ss]et|use) (\w+)=(\w+)", message)
    return [{key: int(value) if value.isdigit() else value} for key, value in found]


def with_columns(screen=SCREEN, without=(), **columns):
    screen = screen.copy()
    screen.obs = screen.obs.drop(columns=list(without)).assign(**columns)
    return screen


def with_sizes(**sizes):
    """The screen, with only so many cells of these perturbations."""
    labels = SCREEN.obs["perturbation"]
    return SCREEN[labels.groupby(labels).cumcount() < labels.map(sizes).fillna(999)].copy()


def test_the_batch_is_named():
    screen = with_columns(without=["batch"], well=SCREEN.obs["batch"])
    assert "Name its column as the dataset's `batch`" in refusal(screen, adjust="batch")
    assert rank(screen, adjust="batch", batch="well").about.settings.adjust == ("batch",)


def test_small_batches_are_made_coarser_or_left_alone():
    screen = with_columns(batch=np.arange(SCREEN.n_obs) // 5, well=SCREEN.obs["batch"])
    message = refusal(screen, adjust="batch")
    assert "a coarser column as the dataset's `batch`, or do not adjust for it" in message
    assert rank(screen, adjust="batch", batch="well").about.settings.adjust == ("batch",)
    assert rank(screen).about.settings.adjust == ()


def test_the_depth_comes_from_a_column_or_from_counts():
    logs = with_columns(without=["total_counts"])
    column = re.search(r"needs raw counts, or a column `(\w+)`", refusal(logs, adjust="depth"))[1]
    counts = screen_of(np.rint(np.expm1(logs.X)), GENES, **logs.obs)
    for screen in (with_columns(logs, **{column: SCREEN.obs["total_counts"]}), counts):
        assert rank(screen, adjust="depth").about.settings.adjust == ("depth",)


def test_values_that_are_no_logs_are_taken_as_they_are():
    screen = screen_of(SCREEN.X - 4, GENES, **SCREEN.obs)
    [advice] = read_settings(refusal(screen, values="normalised", scale="linear"))
    assert rank(screen, values="normalised", **advice).about.settings.scale == "log1p"


@pytest.mark.parametrize("name", ["idel1", "control", "Y"])
def test_the_perturbations_that_are_offered_for_training(name):
    offered = re.search(r"Name one that is, such as (.*)\.", refusal(train_on=[name]))[1].split(
        ", "
    )
    assert "IDLE1" in offered if name == "idel1" else len(offered) == 7
    trained_on = set(rank(train_on=offered).draws.trained_on)
    assert all(label.upper() in "".join(trained_on).upper() for label in offered)


FEW_CELLS = {
    "the default number": (with_sizes(A=9, B=12, C=7, D=12), {}, 12),
    "just enough genes": (SCREEN, panel("ABCY") | {"training_cells": 100}, 80),
    "a list": (SCREEN, {"train_on": "B", "training_cells": 81}, 80),
    "a list that aims at the first gene": (
        SCREEN,
        {"panel": {"genes": GENES, "targets": ["A", "Y"]}, "train_on": "A", "training_cells": 81},
        80,
    ),
}


@pytest.mark.parametrize("case", FEW_CELLS)
def test_the_training_cells_that_are_spelt_out(case):
    screen, settings, most = FEW_CELLS[case]
    [advice] = read_settings(refusal(screen, **settings))
    assert rank(screen, **settings | advice).about.settings.training_cells == most


CONSTANT_Y = screen_of(np.where(np.array(GENES) == "Y", 1.7, SCREEN.X), GENES, **SCREEN.obs)
OTHER_LIST, OTHER_GENES = "Name other perturbations in `train_on`.", "Use a panel with other genes."
# The words of the refusal, the screen, the settings with which it arises, and those it asks for.
NO_NUMBER_HELPS = {
    "aimed at": (OTHER_LIST, SCREEN, panel(target="A") | {"train_on": "A"}, {"train_on": "B"}),
    "one cell in a list": (OTHER_LIST, with_sizes(A=1), {"train_on": "A"}, {"train_on": "B"}),
    "one cell": (OTHER_GENES, with_sizes(A=1), panel("AY") | {"predictors": 1}, panel("BY")),
    "a constant gene": (OTHER_GENES, CONSTANT_Y, {}, panel(target="A")),
}


@pytest.mark.parametrize("case", NO_NUMBER_HELPS)
def test_other_genes_where_no_number_of_training_cells_would_help(case):
    words, screen, settings, advised = NO_NUMBER_HELPS[case]
    assert refusal(screen, **settings).endswith(words)
    rank(screen, **settings | advised)


def test_each_way_out_of_a_panel_with_too_few_genes():
    message = refusal(**panel("ABY"))
    fewer, larger = read_settings(message)
    assert set(rank(**panel("ABY"), **fewer).tasks.symbol) == {"Y"}
    assert set(rank(**larger).tasks.symbol) == set("ABCD")
    assert "add some of the screen's 4 perturbed genes" in message
    assert set(rank(**panel("ABCY")).tasks.symbol) == {"Y"}
    assert "not perturbed, use `robid.fit_model`" in message
    assert robid.fit_model(SCREEN, "A", ["B", "Y"]).predictors == ["B", "Y"]


def test_no_more_genes_are_advised_than_the_screen_has():
    message = refusal(panel="perturbed", predictors=4)
    assert "add some" not in message
    [advice] = read_settings(message)
    assert rank(panel="perturbed", **advice).about.settings.predictors == 3


def test_no_panel_is_advised_that_is_too_large(monkeypatch):
    monkeypatch.setattr("robid.study.tasks.MAX_PANEL_GENES", 3)
    [advice] = read_settings(refusal(**panel("Y")))
    assert rank(**advice).about.folder == "most_expressed_100"


def test_a_method_that_returns_as_many_finite_coefficients_as_it_is_told():
    def study_with(coef):
        return study(SCREEN, ["ols", ("mine", lambda training: coef)], **panel())

    [message] = study_with([0]).failures.message
    length = int(re.search(r"returned 1 coefficients instead of (\d+)", message)[1])
    assert "NaN or infinite" in study_with([np.nan] * length).failures.message[0]
    assert rank(methods=["ols", ("mine", lambda training: [0] * length)]).failures.empty


# What follows is refused only in a call from Python.


@pytest.mark.parametrize(("typo", "value"), [("min_cell", 5), ("lable", "perturbation")])
def test_the_keyword_of_a_dataset_that_was_meant(typo, value):
    meant = re.search(r"Did you mean `(\w+)`", refusal(**{typo: value}))[1]
    assert rank(**{meant: value}).about.source["changed"][meant] == str(value)


def test_the_keyword_that_was_meant_in_loading_a_screen():
    with pytest.raises(InputError, match="Did you mean") as caught:
        robid.load_screen(with_sizes(A=20), min_cell=5)
    meant = re.search(r"mean `(\w+)`", str(caught.value))[1]
    assert "A" in set(robid.load_screen(with_sizes(A=20), **{meant: 5}).obs["perturbation"])


def test_another_librarys_table_is_converted():
    class Table:
        def to_pandas(self):
            return SCREEN.to_df().assign(perturbation=SCREEN.obs["perturbation"])

    convert = re.search(r"may have `\.(\w+)\(\)`", refusal(Table()))[1]
    rank(getattr(Table(), convert)())


def test_the_original_data_are_passed_for_a_gene_that_the_screen_lacks():
    original, unperturbed = small_screen(), panel(["RPL5", "RPS3", "PKM"], "MALAT1")
    message = refusal(robid.load_screen(original, min_cells=5), min_cells=None, **unperturbed)
    assert "needs MALAT1. Pass the original data to `run_study`, with the settings" in message
    assert list(rank(original, min_cells=5, **unperturbed).tasks.symbol) == ["MALAT1"]


def test_a_repeated_method_is_removed_or_named():
    assert refusal(methods=["ols", "ols"]).endswith("have the name 'ols'. Remove one.")
    rank(methods=["ols"])
    first, second = AnchorRegression(1), AnchorRegression(2)
    name = re.search(r"writing \{'(\w+)': method\} in its place", refusal(methods=[first, second]))
    ranked = rank(methods=[first, {name[1]: second}]).rankings.method
    assert set(ranked) == {"AnchorRegression", "my_name"}


def test_the_path_of_a_datasets_second_file_is_corrected(tmp_path):
    table = {
        "genetic perturbation": [f"0_{gene}_P1" for gene in "ABC"],
        "Number of DEGs (anderson-darling)": 99,
        "percent knockdown": -0.9,
        "number of cells (filtered)": 80,
    }
    pd.DataFrame(table).to_excel(tmp_path / "s2.xlsx", sheet_name="A", index=False)
    message = refusal(strong_perturbations={"sheet": "A", "path": tmp_path / "s1.xlsx"})
    assert re.fullmatch(
        r"`strong_perturbations.path` names .*s1.xlsx, .*Correct the path.", message
    )
    results = rank(strong_perturbations={"sheet": "A", "path": tmp_path / "s2.xlsx"})
    assert set(results.draws.trained_on) == set("ABC")
