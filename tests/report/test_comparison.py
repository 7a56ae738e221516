"""Ratios over screens against a computation by hand, and one rule for settings throughout."""

import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import Ridge

import robid
from robid import InputError
from tests.screens.files import GENES, small_table
from tests.study.studies import study

ODD = "r_1&x%é{γ}"
METHODS = ["ols", "anchor", "drig", "rob_id"]
KEYS = ["kind", "regime", "method"]
pytestmark = pytest.mark.xdist_group("comparison")


@pytest.fixture(scope="module")
def studies():
    """Three screens. The first has two panels, and the last one more method."""
    tuned = {"selection": "cross_target"}
    return [
        study(small_table(0), METHODS, **tuned),
        study(small_table(0), METHODS, panel=GENES[:5], **tuned),
        study(small_table(1), METHODS, **tuned),
        study(small_table(2), [*METHODS, ("mine", Ridge(alpha=3))], **tuned),
    ]


def log_ratios(results, rule):
    errors = results.targets.query("selection == @rule")
    errors = errors.pivot(index=["kind", "regime", "target"], columns="method", values="mse")
    return np.log(errors.div(errors["anchor"], axis=0)).stack().groupby(KEYS)


@pytest.mark.parametrize("rule", ["fixed", "cross_target", "oracle"])
def test_the_ratios_are_those_by_hand(rule, studies):
    ratios = robid.compare(studies, "anchor", rule).ratios.dropna(subset="ratio").set_index(KEYS)
    assert set(ratios.selection) == {rule}
    last, by_target = ratios.query("dataset == 'data 3'"), log_ratios(studies[3], rule)
    half = by_target.sem() * stats.t.ppf(0.975, by_target.count() - 1)
    np.testing.assert_allclose(last.ratio_high, np.exp(by_target.mean() + half)[last.index], 1e-5)

    first, second, *rest = (log_ratios(results, rule).mean() for results in studies)
    screens = pd.concat([pd.concat([first, second], axis=1).mean(axis=1), *rest], axis=1)
    pooled = ratios.query("dataset == 'pooled'")
    screens = screens.loc[pooled.index]
    low = (screens.mean(axis=1) - 4.302653 * screens.sem(axis=1)).where(screens.count(axis=1) == 3)
    np.testing.assert_allclose(pooled.ratio, np.exp(screens.mean(axis=1)), 1e-5)
    np.testing.assert_allclose(pooled.ratio_low, np.exp(low), 1e-5)
    assert low.notna().sum() >= 8

    first, second, *rest = (
        np.log(results.table("targets", selection=rule).groupby(KEYS).mse.mean())
        for results in studies
    )
    screens = pd.concat([pd.concat([first, second], axis=1).mean(axis=1), *rest], axis=1)
    np.testing.assert_allclose(pooled.mse, np.exp(screens.mean(axis=1))[pooled.index])


def test_a_tuned_and_a_fixed_comparison_differ(studies):
    tuned, fixed = robid.compare(studies), robid.compare(studies, selection="fixed")
    assert (abs(np.log(tuned.ratios.ratio / fixed.ratios.ratio)) > 0.1).any()
    own = studies[2].ranking.set_index(KEYS).mse
    rows = tuned.ratios.query("dataset == 'data 2' and method != 'mine'").set_index(KEYS)
    np.testing.assert_allclose(rows.mse, own[rows.index])
    assert tuned.rankings.equals(fixed.rankings)
    for board, words in ((tuned, "chosen on the other targets"), (fixed, "With fixed settings")):
        assert all(
            words in t for t in (board.to_latex(), board.figure().get_suptitle(), str(board))
        )


def test_what_a_screen_lacks_is_named(studies, tmp_path):
    board = robid.compare(studies[2:])
    board.write(tmp_path, dpi=30, pdf=False)
    for text in (str(board), board.to_latex(), (tmp_path / "report.html").read_text()):
        assert "On data, mine was not run." in text
    row = board.ratios.query("dataset == 'pooled' and method == 'mine'").iloc[0]
    assert (row.n_screens, np.isnan(row.ratio_low)) == (1, True)
    assert row.note == "without data, perturbed (mine was not run); an interval needs 3 screens"


def test_tags_are_pooled_apart_and_rules_are_never_mixed(studies):
    with pytest.raises(InputError, match="cannot be pooled"):
        robid.compare([studies[0], study(small_table(1), METHODS)])
    ratios = robid.compare([studies[0], study(small_table(0), METHODS, tag="b")]).ratios
    pools = ratios.query("dataset == 'pooled'").groupby("panel").selection.first()
    assert pools.to_dict() == {"all": "cross_target", "all.b": "fixed"}
    with pytest.raises(InputError, match="given twice"):
        robid.compare([studies[0], studies[0]])


def test_the_forest_draws_each_ratio_on_its_methods_line(studies):
    board = robid.compare(studies)
    axes = board.figure().axes
    assert axes[2].get_title() == "Predictor shifts, non-identifiable"
    rows = board.ratios.query("kind == 'predictor' and regime == 'non_identifiable'")
    expected = rows.query("dataset == 'pooled' and method != 'rob_id'")
    [points] = [
        drawn[0].get_xydata() for drawn in axes[2].containers if drawn.get_label() == "pooled"
    ]
    np.testing.assert_allclose(points[:, 0], expected.ratio)
    labels = [label.get_text() for label in axes[0].get_yticklabels()]
    assert [labels[round(y)] for y in points[:, 1]] == ["OLS", "Anchor", "DRIG", "mine"]


def test_the_answer_follows_the_pooled_intervals(studies):
    board = robid.compare(studies)
    rows = board.ratios.query("dataset == 'pooled' and kind == 'predictor'")
    board.ratios.loc[rows.index[:3], ["ratio", "ratio_low", "ratio_high"]] = [
        [2.0, 1.5, 3.0],
        [0.5, 0.4, 0.9],
        [0.4, 0.1, 1.1],
    ]
    expected = "is DRIG, at 0.400. Clearly better: Anchor. Clearly worse: OLS."
    assert f"shifts, identifiable: The best of the others {expected}" in " ".join(
        str(board).split()
    )


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_the_table_compiles_whatever_the_names(studies, tmp_path):
    board = robid.compare({ODD: studies[2], "[a] \\input{x} <$^~#>": studies[3]})
    table = board.to_latex()
    assert r"r\_1\&x\%\'{e}\{[U+03B3]\}" in table
    (tmp_path / "a.tex").write_text(
        rf"\documentclass{{article}}\begin{{document}}{table}\end{{document}}"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "a.tex"]
    subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.DEVNULL)


def test_a_tuned_study_says_what_is_at_the_fixed_settings(studies, tmp_path):
    results = studies[3]
    for name in results.tables:
        table = results.table(name)
        if {"mse", "rank", "coef", "ratio"} & set(table):
            assert "selection" in table, name
    assert results.figure("bounds").get_suptitle().startswith("With fixed settings")
    assert results.figure("summary").get_suptitle().startswith("With settings chosen on the other")
    results.write(tmp_path, dpi=30, pdf=False)
    page = (tmp_path / "report.html").read_text()
    assert "The hardest perturbations, at the fixed settings" in page
    assert not re.search("Training on more|Sensitivity of", page)
    assert not {"coverage", "sensitivity"} & {*results.figures}
    with pytest.raises(InputError, match="was not written by robid"):
        robid.compare(studies).write(tmp_path)


def test_the_focus_is_what_the_report_compares_with(tmp_path):
    results = study(small_table(), METHODS, focus="drig")
    assert results.figure("comparisons").axes[0].get_xlabel() == "Error / error of DRIG"
    assert robid.compare([results]).focus == "drig"
    with pytest.raises(InputError, match="one of: ols, anchor"):
        study(small_table(), METHODS, focus="mine")


def test_results_say_how_to_make_them_again(studies, tmp_path):
    studies[3].write(tmp_path, dpi=30, pdf=False)
    source = robid.Results.read(tmp_path).about.source
    assert source["version"] == robid.__version__
    assert source["code"]["mine"]["class"].endswith(".Ridge")
    assert source["code"]["mine"]["parameters"] == Ridge(alpha=3).get_params()


def test_the_table_has_each_ratio_in_its_row_and_column(studies):
    board = robid.compare(studies[2:])
    rows = board.ratios.query(
        "kind == 'predictor' and regime == 'identifiable' and method == 'ols'"
    )
    first = next(line for line in board.to_latex().splitlines() if line.startswith("{OLS}"))
    cells = [float(re.match(r" \{([\d.]+)", cell)[1]) for cell in first.split("&")[1:]]
    np.testing.assert_allclose(cells, rows.ratio, rtol=0.005)
