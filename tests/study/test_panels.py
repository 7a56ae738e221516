"""Panels as rules and as lists in the config."""

import hashlib
import runpy
from types import SimpleNamespace

import pandas as pd
import pytest

from robid.errors import InputError
from robid.wiring.job import Job
from tests.screens.files import GENES, save, small_screen, small_table
from tests.study.studies import cells_of, study
from tests.support import ROOT


def test_rules_and_roles():
    table = small_table()
    controls = table.index[table.perturbation == "non-targeting"]
    table.loc[controls[:1], "RPL5"] = table.loc[controls[:100], "PKM"] = 0

    always_active = cells_of(table, rule="always_active").panel
    assert always_active.targets == ["ACTB", "CFL1", "RPS3", "TPT1"]
    top = table.loc[controls, GENES[:-1]].mean().nlargest(3).index
    assert cells_of(table, most_expressed=3).panel.targets == sorted(top)
    panel = {"rule": "perturbed", "targets": ["malat1"], "predictors": ["PKM", "MALAT1", "ACTB"]}
    chosen = study(table, ["ols"], panel=panel, predictors=2)
    [task] = chosen.tasks.itertuples()
    assert (task.target, sorted(task.predictors.split(","))) == ("MALAT1", ["ACTB", "PKM"])
    assert chosen.about.notes[-1].startswith(
        "These genes are never a predictor, because they have no perturbation of their own: MALAT1."
    )
    assert (
        "fewer than 50% of the controls, so a change in them is hard to see: PKM."
        in chosen.about.notes[-2]
    )


def test_a_list_in_the_config_is_strict():
    with pytest.raises(InputError, match="'RPL55' is not measured; close matches: RPL5"):
        study(small_table(), panel=["RPL55", "RPS3", "ACTB", "PKM", "CFL1"])


def test_too_few_genes_say_what_would_work():
    with pytest.raises(InputError, match=r"set predictors=1, or add .* 6 .* use panel=perturbed"):
        study(small_table(), panel=["RPL5", "RPS3"])


def test_other_genes_are_not_read_from_a_source_that_changed_or_is_gone(tmp_path):
    path = save(small_screen(), tmp_path / "raw.h5ad")
    inputs = pd.DataFrame({"sha256": [hashlib.sha256(path.read_bytes()).hexdigest()]})
    screen = SimpleNamespace(history={"inputs": inputs})
    job = Job(
        input={},
        output={"record": str(tmp_path / "records" / "panel.json")},
        settings={"options": {}},
        context={
            "source": str(path),
            "is_downloaded": False,
            "input_records": {"source": str(tmp_path / "receipt.json")},
        },
    )

    script = runpy.run_path(str(ROOT / "workflow/scripts/gather_panel.py"))

    def open_source():
        with script["open_verified_source"](job, screen, ["MALAT1"]):
            pass

    open_source()
    save(small_screen(seed=1), path)
    with pytest.raises(InputError, match="not the expected file"):
        open_source()
    path.unlink()
    with pytest.raises(InputError, match=r"needs MALAT1 from .* gone"):
        open_source()
