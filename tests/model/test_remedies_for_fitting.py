"""Whoever does what `fit_model` or a printed model advises gets the model, and no complaint."""

import re

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import robid
from robid.cli import main
from robid.methods import RobID
from tests.advice import complain, read_flags, read_keywords
from tests.model.test_honesty import idle_labels, named, words
from tests.model.test_scale import changed
from tests.model.test_training_data import simulate_drugs, simulate_score
from tests.screens.files import GENES, IDS, log_normalised, save, small_screen

pytestmark = pytest.mark.usefixtures("quick_fits")
CELLS = small_screen()
IS_CONTROL = (CELLS.obs["gene"] == "non-targeting").to_numpy()
SIGNATURE = ["RPL5", "PKM"]


def with_obs(**columns):
    cells = CELLS.copy()
    cells.obs = cells.obs.assign(**columns)
    return cells


NOISE = np.random.default_rng(0).normal(size=CELLS.n_obs)
SCORES = with_obs(
    noise=NOISE,
    flat=NOISE * ~IS_CONTROL,
    rare=np.where(IS_CONTROL & (IS_CONTROL.cumsum() > 9), np.nan, NOISE),
    stress=2 * log_normalised(CELLS.X)[:, 2] + 1,  # made of ACTB
)
USUAL = {"data": SCORES, "target": "RPL5", "predictors": ["ACTB"]}
STRESS = {"target": "stress", "exclude": []}
# The words of the complaint, the arguments that cause it, and the changes that it asks for.
SLIPS = [
    ("`target` must be a name", {"target": 3}, {"target": "RPL5"}),
    ("`exclude` must be a name", {"exclude": 3}, {"exclude": "PKM"}),
    ("or a list of genes", {"exclude": 3}, {"exclude": ["PKM", "CFL1"]}),
    ("must name a gene", {"target": []}, {"target": "RPL5"}),
    ("several", {"target": []}, {"target": SIGNATURE}),
    ("or a column of obs", {"target": []}, {"target": "noise"}),
    ("close matches: RPL5", {"target": "RPL55"}, {"target": "RPL5"}),
    ("Nor is it a numeric column", {"target": "gene"}, {"target": "noise"}),
    ("remove them", {"target": [*SIGNATURE, "NONE"]}, {"target": SIGNATURE}),
    ("a number from 1 to 30", {"predictors": 0}, {"predictors": 1}),
    ("or a list", {"predictors": "ACTB"}, {"predictors": ["ACTB"]}),
    ("Set `predictors` to at most 6", {"predictors": 7}, {"predictors": 6}),
    ("RPL5 is in `target`", {"predictors": ["RPL5"]}, {"predictors": ["ACTB"]}),
    (
        "ACTB is in `exclude`, RPL5 is in `target`",
        {"predictors": ["ACTB", "RPL5", "PKM"], "exclude": "ACTB"},
        {"predictors": ["PKM"]},
    ),
    ("name fewer in `target`", {"target": GENES, "predictors": 1}, {"target": SIGNATURE}),
    ("or `exclude`", {"exclude": GENES, "predictors": 1}, {"exclude": GENES[:3]}),
    # The only other gene is all of its own total, so it does not vary.
    ("data with more genes", {"data": CELLS[:, :2], "predictors": 1}, {"data": CELLS[:, :3]}),
    ("Choose another `target`", {"target": "flat"}, {"target": "noise"}),
    ("fewer than 10 of them have a value", {"target": "rare"}, {"target": "noise"}),
    ("are on ACTB", STRESS | {"predictors": 2}, {"exclude": ["ACTB"]}),
    ("none of them in `predictors`", STRESS, {"exclude": ["ACTB"], "predictors": ["PKM"]}),
    ("ignored: TCTP. If one is measured under another", {"exclude": "TCTP"}, {"exclude": "TPT1"}),
    ("Rename that column", {"data": with_obs(RPL5=NOISE)}, {"data": with_obs(old_RPL5=NOISE)}),
    ("Did you mean `label`", {"lable": "gene"}, {"label": "gene"}),
]


def as_list(names):
    return [names] if isinstance(names, str) else names


@pytest.mark.parametrize(("advice", "slip", "mended"), SLIPS, ids=[row[0] for row in SLIPS])
def test_mending_an_argument(advice, slip, mended):
    assert advice in complain(robid.fit_model, **USUAL | slip)
    given = USUAL | slip | mended
    given.pop("lable", None)
    model = robid.fit_model(**given)
    targets = as_list(given["target"])
    assert model.target == "+".join(targets)
    assert given["predictors"] in (model.predictors, len(model.predictors))
    excluded = {*targets, *as_list(given.get("exclude", []))} & {*GENES}
    assert {gene.symbol for gene in model.normalisation.excluded} == excluded


@pytest.mark.parametrize("base", [Ridge, "ridge", RobID()], ids=str)
def test_the_base_that_is_suggested(base):
    message = complain(robid.fit_model, **USUAL, base=base)
    [code] = re.findall(r"such as `?(\w+\(\))", message)
    assert isinstance(robid.fit_model(**USUAL, base=eval(code)).predictor.base, Ridge)


@pytest.mark.parametrize(("target", "predictors"), [("MALAT1", ["ACTB"]), ("RPL5", ["MALAT1"])])
def test_the_original_file_has_the_genes_that_a_loaded_screen_lacks(target, predictors):
    message = complain(robid.fit_model, robid.load_screen(CELLS), target, predictors)
    assert "keeps only the perturbed genes. Give the original file" in message
    model = robid.fit_model(CELLS, target, predictors)
    assert (model.target, model.predictors) == (target, predictors)


SCORED = simulate_score()
SCORED.var_names = ["Y", "A", "B", "C", *SCORED.var_names[4:]]  # the score is made of A, B and C


def assert_the_three_ways_for_a_score(signature, without_its_genes, with_all_genes):
    assert signature.target == "A+B+C"
    assert {*"ABC"}.isdisjoint(signature.predictors + without_its_genes.predictors)
    assert sorted(with_all_genes.predictors) == [*"ABC"]


def test_the_keywords_for_a_score_that_may_be_made_of_genes():
    given = {"data": SCORED, "target": "score", "predictors": 3}
    message = complain(robid.fit_model, **given)
    signature, no_genes = read_keywords(message).items()
    [keyword] = re.findall(r"name its genes in `(\w+)`", message)
    ways = [signature, (keyword, {*"ABC"}), no_genes]
    assert_the_three_ways_for_a_score(*(robid.fit_model(**given | dict([way])) for way in ways))


def fit_in_shell(cells, flags, tmp_path, capsys):
    """Run `robid fit` with this dict of flags, and return what it complains of."""
    file = save(cells.copy(), tmp_path / "cells.h5ad")
    flags = flags | {"--output": tmp_path / "model.json"}
    main(["fit", str(file), *(f"{flag}={value}" for flag, value in flags.items())])
    return capsys.readouterr().err


@pytest.mark.slow
def test_the_flags_for_a_score_that_may_be_made_of_genes(tmp_path, capsys):
    given = {"--target": "score", "--predictors": 3}
    signature, [flag], no_genes = read_flags(fit_in_shell(SCORED, given, tmp_path, capsys))
    models = []
    for way in (signature, (flag, "A,B,C"), no_genes):
        assert fit_in_shell(SCORED, given | dict([way]), tmp_path, capsys) == ""
        models.append(robid.Model.load(tmp_path / "model.json"))
    assert_the_three_ways_for_a_score(*models)


@pytest.mark.filterwarnings("error::robid.ScreenWarning")
@pytest.mark.parametrize("in_shell", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_labels_that_name_no_gene_are_confirmed_or_get_their_genes(in_shell, tmp_path, capsys):
    cells = simulate_drugs()
    cells.var_names = IDS[:4]
    is_drug = cells.obs["perturbation"] == "JQ1"
    cells.X[is_drug, 1] -= 2
    table = tmp_path / "rename.csv"
    table.write_text(f"JQ1,{IDS[1]}\n")

    def fit(advice):
        if not in_shell:
            return robid.fit_model(cells, IDS[0], [IDS[1]], **advice)
        flags = {"--target": IDS[0], "--predictors": IDS[1]} | advice
        assert fit_in_shell(cells, flags, tmp_path, capsys) == ""
        return robid.Model.load(tmp_path / "model.json")

    message = complain(fit, {})
    label = dict(read_flags(message)[:1]) if in_shell else read_keywords(message)
    [rename] = re.findall(r"a table of their genes in `(.*?)`", message)
    assert fit(label).trained_on == []
    assert fit({rename: str(table)}).trained_on == [IDS[1]]


CUT_LOGS = changed(CELLS, log_normalised)[:, :6]
# The words of a printed model, the arguments that cause them, and the changes that they ask for.
CAVEATS = [
    ("Fit on raw counts", {"data": CUT_LOGS}, {"data": CELLS}),
    (
        "Only the 5 genes that `load_screen` kept could become predictors. To choose among all "
        "genes, fit on the original file",
        {"data": robid.load_screen(CELLS), "predictors": 1},
        {"data": CELLS},
    ),
    (
        "Name them in `exclude`, and none of them in `predictors`",
        {"target": "noise"},
        {"exclude": ["ACTB"], "predictors": ["PKM"]},
    ),
    (
        "take strong perturbations of more of the predictors",
        {"data": CELLS[CELLS.obs["gene"] != "ACTB"]},
        {"data": CELLS},
    ),
]


@pytest.mark.slow
@pytest.mark.parametrize(("advice", "given", "mended"), CAVEATS, ids=range(len(CAVEATS)))
def test_doing_what_the_printed_model_says(advice, given, mended):
    assert advice in words(robid.fit_model(**USUAL | given))
    printed = words(robid.fit_model(**USUAL | given | mended))
    assert advice not in printed
    assert "scaled by each cell's total count without" in printed


def test_a_bound_gets_as_many_perturbations_as_it_needs():
    def fit(perturbations):
        label = idle_labels(50, perturbations, 10)
        values = np.random.default_rng(0).normal(4, 0.3, (len(label), 12))
        return robid.fit_model(named(values, label), "Y", ["G11"])

    [needed] = re.findall(r"a bound needs (\d+) perturbations, not 3", words(fit(3)))
    assert "the error should stay under a bound of" in words(fit(int(needed)))
