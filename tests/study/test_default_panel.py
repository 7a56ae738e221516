"""`panel: auto` where few genes are always active, and the symbols of `rpe1_small`."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest

import robid
from robid.errors import InputError, ScreenWarning
from tests.screens.files import small_table
from tests.study.studies import SMALL, cells_of, study
from tests.support import DATA, needs_data


def with_zeros(*genes):
    table = small_table()
    table.loc[table.index[table.perturbation == "non-targeting"][0], list(genes)] = 0
    return table


def test_five_always_active_genes_are_enough():
    panel = cells_of(with_zeros("PKM"), rule="auto").panel
    assert (panel.targets, panel.notice) == (["ACTB", "CFL1", "RPL5", "RPS3", "TPT1"], "")
    assert len(cells_of(with_zeros("PKM", "ACTB"), rule="auto").panel.targets) == 6


def test_the_most_active_are_taken_and_ties_go_by_the_mean():
    genes = [f"G{i:02}" for i in range(34)]
    labels = np.repeat(["control", *genes], [100] + [3] * 34)
    values = np.random.default_rng(0).uniform(1, 1.1, (len(labels), 34)) + np.arange(34) / 5
    values[0] = values[1, 32:] = 0
    table = pd.DataFrame(values, columns=genes).assign(perturbation=labels)
    panel = cells_of(table, rule="auto").panel
    assert panel.targets == genes[2:32]


def test_it_is_said_and_a_named_panel_stays_strict():
    table = with_zeros("PKM", "ACTB", "CFL1")
    with pytest.warns(ScreenWarning, match="`panel: auto` took the 6"):
        results = study(table, ["ols"], panel="auto")
    assert results.about.folder == "always_active"
    assert "took the 6" in " ".join(repr(results).split())
    named = {"panel": "auto", "datasets": {"data": {"panel": "always_active"}}}
    for strict in ({"panel": "always_active"}, named):
        with pytest.raises(InputError, match="too few usable genes: 3"):
            study(table, ["ols"], **strict)


@needs_data
@pytest.mark.filterwarnings("ignore::robid.errors.ScreenWarning")
def test_rpe1_small_shows_no_bare_id(tmp_path, monkeypatch):
    shutil.copytree(DATA / "rpe1_small", tmp_path / "resources", copy_function=shutil.copyfile)
    monkeypatch.chdir(tmp_path)
    symbols = pd.read_csv(DATA / "rpe1_symbols.csv", index_col=0)["symbol"]
    screen = robid.load_screen(tmp_path / "resources/cp_training_pooled.csv", dataset="rpe1_small")
    assert list(screen.var["symbol"]) == list(symbols[screen.var_names])

    panel = {"genes": ["PKM", "ACTB", "PFN1", "EIF1"], "targets": ["EIF1"]}
    settings = SMALL | {"panel": panel, "min_cells": 30, "train_on": ["tfam", "PKM"]}
    results = robid.run_study(screen, methods=["ols"], **settings)
    assert set(results.draws.trained_on_symbol.str.split(",").explode()) == {"TFAM", "PKM"}
    model = robid.fit_model(screen, "EIF1", ["PKM", "ACTB"])
    model.save(tmp_path / "model.json")
    pd.testing.assert_frame_equal(robid.Model.load(tmp_path / "model.json").hits, model.hits)
    evaluation = model.evaluate(screen)
    assert "ENSG" not in f"{results!r}{model!r}{evaluation!r}"
    for table in (*map(results.table, results.tables), model.hits, evaluation):
        for row in table.select_dtypes(exclude="number").astype(str).drop_duplicates().to_numpy():
            text = " ".join(map(str, row))
            assert all(symbols[gene] in text for gene in re.findall(r"ENSG\d+", text)), text
