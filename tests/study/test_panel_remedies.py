"""Whoever does what a message about a panel says gets the genes that they meant."""

import datetime
import re

import pytest
import yaml

import robid
from robid.errors import ScreenWarning
from robid.panels import entry, panel
from robid.panels.gene_names import find_gene_ids
from tests.advice import catch_refusal
from tests.screens.files import GENES, IDS, small_screen, small_table
from tests.study.gene_lists import FOUR, WANTED, WITH_IDS, read, taken, workbook, written
from tests.study.studies import study


def run(genes):
    return study(small_table(), ["ols"], panel=genes, repeats=1)


@pytest.mark.parametrize(
    ("name", "wrong", "words", "mended"),
    [
        ("a.gmt", "S na RPL5 RPS3 ACTB", "with tabs between", "S\tna\tRPL5\tRPS3\tACTB"),
        ("a.txt", "Rpl-5\nRps-3\nAct-b", "like RPL5, RPS3, ACTB", "RPL5\nRPS3\nACTB"),
    ],
)
def test_a_file_is_read_once_it_is_edited(name, wrong, words, mended, tmp_path):
    assert words in catch_refusal(read, written(tmp_path, name, wrong))
    assert read(written(tmp_path, name, mended)) == WANTED


def test_a_key_that_names_nothing_is_removed(tmp_path):
    path = written(tmp_path, "a.txt", "\n".join(WANTED))
    assert "`sheet: S2` could name. Remove that key" in catch_refusal(read, path, sheet="S2")
    assert read(path) == WANTED


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.gmt", "A\tna\tRPL5\tRPS3\tACTB\nB\tna\tPKM\n"),
        ("a.csv", "gene,cluster\nRPL5,0\nRPS3,0\nACTB,0\nPKM,1\n"),
        ("a.csv", "up,down\nRPL5,PKM\nRPS3,SET\nACTB\n"),
        ("a.csv", "name,gene\nCD81,RPL5\nCD81,RPS3\nCD81,ACTB\n"),
        ("a.csv", ",CD81,TPT1\n0,RPL5,PKM\n1,RPS3,SET\n2,ACTB,CFL1\n"),
        ("a.csv", "A,RPL5,RPS3,ACTB\nB,PKM,SET\n"),
    ],
)
def test_the_config_that_a_refusal_spells_out_picks_a_list(name, text, tmp_path):
    path = written(tmp_path, name, text)
    keys = yaml.safe_load(re.search(r"`(panels: .*?)`", catch_refusal(read, path))[1])["panels"][
        "mine"
    ]
    assert keys.pop("path") == "FILE"
    assert read(path, **keys) == WANTED


def test_an_unknown_name_is_corrected_or_defined(tmp_path):
    message = catch_refusal(entry.resolve_panel_entry, "ribo", {}, tmp_path)
    for name in re.search(r"\((.*?)\)", message)[1].replace("<N>", "5").split(", "):
        assert entry.resolve_panel_entry(name, {}, tmp_path).name == name
    spelt_out = re.search(r"`(panels: .*?)`", message)[1].replace("...", ", ".join(FOUR))
    defined = yaml.safe_load(spelt_out)["panels"]["my_name"]
    assert sorted(run(defined).tasks.symbol) == sorted(FOUR)


@pytest.mark.slow
@pytest.mark.parametrize(("module", "large"), [(entry, GENES[:5]), (panel, "perturbed")])
def test_a_panel_over_the_limit_is_made_smaller(module, large, monkeypatch):
    monkeypatch.setattr(module, "MAX_PANEL_GENES", 4)
    message = catch_refusal(run, large)
    assert "the limit is 4. Use a smaller one" in message
    [smaller] = re.findall(r"panel=(\w+)", message) or [FOUR]
    assert len(run(smaller).tasks) == 4


def test_typed_genes_are_corrected_or_removed():
    message = catch_refusal(find_gene_ids, ["RPS3", "RPL55", "TBCE"], WITH_IDS, "The panel")
    close, one_id = re.search(r"close matches: (\w+).*one of (\w+)", message, re.S).groups()
    assert find_gene_ids(["RPS3", close, one_id], WITH_IDS, "") == [IDS[1], IDS[0], one_id]
    assert find_gene_ids(["RPS3"], WITH_IDS, "") == [IDS[1]]


@pytest.mark.parametrize("retyped", ["SEPT2", "ENSG00000168385"])
def test_a_gene_that_became_a_date_is_retyped_or_given_by_its_id(retyped, tmp_path):
    genes = type(WITH_IDS)((IDS[0], "ENSG00000168385"), ("RPL5", "SEPT2"))
    path = workbook(tmp_path / "a.xlsx", genes=["RPL5", datetime.date(2026, 9, 2)])
    assert "retype it, or use its" in catch_refusal(
        find_gene_ids, taken(path, genes).left_out, genes, ""
    )
    assert read(workbook(path, genes=["RPL5", retyped]), genes) == list(genes.ids)


def test_a_column_of_obs_is_predicted_by_the_call_in_the_message():
    data = small_screen()
    data.obs["score"] = data.X[:, 0] + data.obs["batch"] * 30.0
    message = catch_refusal(study, data, panel={"rule": "perturbed", "targets": ["score"]})
    call = re.search(r"`(robid\.fit_model.*?)`", message)[1]
    call = call.replace("GENES", "['RPL5'], predictors=3")  # as this screen has few genes
    model = eval(call, {"robid": robid, "data": data})
    assert model.predict(data).shape == (data.n_obs,)


@pytest.mark.slow
def test_a_gene_without_a_perturbation_is_a_predictor_of_a_model():
    assert "MALAT1. `robid.fit_model` can use any gene" in run([*FOUR, "MALAT1"]).about.notes[-1]
    model = robid.fit_model(small_screen(), "RPL5", predictors=["MALAT1", "ACTB"])
    assert "MALAT1" in str(model)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "text", "words", "edit", "genes"),
    [
        ("a.csv", "1,RPL5\n2,RPS3\n3,ACTB\n4,CFL1\n#5,PKM", "directly before", ("PKM", "#PKM"), []),
        ("a.gmt", "S\tPKM\tRPL5\tRPS3\tACTB\tCFL1", "field `na`", ("PKM", "na\tPKM"), ["PKM"]),
    ],
)
def test_a_doubtful_gene_is_left_out_or_taken(name, text, words, edit, genes, tmp_path):
    with pytest.warns(ScreenWarning, match=words):
        run(written(tmp_path, name, text))
    results = run(written(tmp_path, name, text.replace(*edit)))
    assert (sorted(results.tasks.symbol), results.about.panel_notice) == (sorted(FOUR + genes), "")
