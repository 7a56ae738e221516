"""Whoever does what a message about results or a comparison says is not told the same again."""

import re
import warnings
from dataclasses import replace
from functools import cache

import pandas as pd
import pytest

import robid
from robid import Results, ScreenWarning
from robid.report.headline import advise_on_training_cells, list_study_warnings
from robid.report.theory_words import write_theory_headline
from robid.study.simulations import error_against_strength
from tests.advice import catch_refusal
from tests.screens.files import small_table
from tests.study.simulated import GENES, batch_screen
from tests.study.studies import study
from tests.study.test_simulations import WORLD
from tests.study.test_training_cells import screen

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("remedies")]


@cache
def run(seed=0, **settings):
    return study(small_table(seed), ["ols", "rob_id", "rob_id_gene"], repeats=1, **settings)


def list_choices(message):
    """Return the names that end a message, after its last colon."""
    return message.rpartition(": ")[2].rstrip(".").split(", ")


def test_each_listed_choice_is_accepted():
    results = run()
    for name in list_choices(catch_refusal(results.method, "nope")):
        assert results.method(name).name == name
    assert list_choices(catch_refusal(results.figure, "nope")) == results.figures
    assert results.figure(results.figures[0]).axes
    for wrong in ("nope", "rob_id_gene"):
        for name in list_choices(catch_refusal(robid.compare, [results], focus=wrong)):
            assert robid.compare([results], focus=name).focus == name
    board = robid.compare([results])
    for table in re.findall(r"'(\w+)'", catch_refusal(board.to_latex, "nope"))[:-1]:
        assert "tabular" in board.to_latex(table)


def test_studies_are_given_as_a_list_of_results_or_of_a_panels_folders(tmp_path):
    assert "a list of studies: Results, or their folders" in catch_refusal(robid.compare, run())
    folder = tmp_path / "demo" / "panel"
    folder.mkdir(parents=True)
    for name, content in (run().files | {"study.yaml": run().about.text.encode()}).items():
        (folder / name).write_bytes(content)
    assert "Give a panel's folder" in catch_refusal(Results.read, folder.parent)
    assert robid.compare([folder]).ratios.ratio.equals(robid.compare([run()]).ratios.ratio)


def test_a_study_gets_another_name_or_tag_or_is_given_once():
    assert "another name" in catch_refusal(robid.compare, {"pooled": run()})
    assert "mine" in set(robid.compare({"mine": run()}).ratios.dataset)
    assert re.search("Give it once, or .* own `tag`", catch_refusal(robid.compare, [run(), run()]))
    assert set(robid.compare([run(), run(tag="b")]).ratios.panel) >= {"perturbed", "perturbed.b"}


def test_each_listed_rule_works_at_once_or_after_the_run_that_is_advised():
    listed = re.search("one of (.*), not", catch_refusal(robid.compare, [run()], selection="nope"))[
        1
    ]
    for rule in listed.split(", "):
        results = run()
        if rule not in results.about.settings.rules:
            message = catch_refusal(robid.compare, [results], selection=rule)
            results = run(selection=re.search(r"`selection=(\w+)`", message)[1])
        assert set(robid.compare([results], selection=rule).ratios.selection) == {rule}


def test_studies_under_two_rules_get_one_rule_or_two_tags():
    studies = [run(), run(1, selection="training")]
    rule = re.search(
        r"`selection='(\w+)'`.* different `tag`", catch_refusal(robid.compare, studies)
    )[1]
    assert set(robid.compare(studies, selection=rule).ratios.selection) == {rule}
    tagged = robid.compare([run(), run(1, selection="training", tag="b")])
    assert set(tagged.ratios.selection) == {"fixed", "training"}


def test_a_study_of_another_version_is_run_again():
    new = run()
    old = Results(replace(new.about, source=new.about.source | {"version": "0.4.0"}), new.files)
    with pytest.warns(ScreenWarning, match="Run those studies again"):
        robid.compare([old, run(1)])
    with warnings.catch_warnings(action="error"):
        assert robid.compare([new, run(1)]).warnings == []


def test_the_advised_number_of_training_cells_shows_the_shift():
    table = screen(0.6, 400)
    advice = advise_on_training_cells(study(table, ["ols"], training_cells=10))
    more = int(re.search(r"`training_cells=(\d+)`", advice)[1])
    assert advise_on_training_cells(study(table, ["ols"], training_cells=more)) is None


def test_each_advised_adjustment_can_be_set_and_a_lower_level_then_gives_fewer_false_shifts():
    """Two control guides have an effect of their own, which no adjustment removes."""
    cells = batch_screen()
    cells.obs["guide"] = cells.obs.perturbation + [f"_{i % 8}" for i in range(cells.n_obs)]
    cells.X[cells.obs.guide.str.endswith(("_0", "_1")).to_numpy()] += 0.25
    settings = {"panel": GENES, "guide": "guide", "adjust": []}
    while advised := re.search(
        r"`adjust: \[(.*?)\]`", " ".join(list_study_warnings(study(cells, ["ols"], **settings)))
    ):
        assert advised[1].split(", ")[:-1] == settings["adjust"]
        settings["adjust"] = advised[1].split(", ")
    assert settings["adjust"] == ["batch", "depth"]
    usual, strict = (study(cells, ["ols"], shift_alpha=a, **settings) for a in (0.01, 1e-4))
    assert "with a lower `shift_alpha`" in " ".join(list_study_warnings(usual))
    shares = [r.table("placebo", in_use=True).false_shift_share.max() for r in (usual, strict)]
    assert shares[1] < shares[0]


def test_more_simulated_cells_avoid_indefinite_fits():
    no_guests = pd.DataFrame(columns=["method", "built_in", "note"])
    few, many = (
        write_theory_headline(
            error_against_strength(WORLD.model_copy(update={"training_cells": n})), no_guests
        )
        for n in (20, 20_000)
    )
    assert "Raise `theory.training_cells`" in " ".join(few.split())
    assert "indefinite" not in many
