"""Planted effects: in the main study, in the side study, and in what is said of them."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import robid
from robid.analyses.planted import describe_lead
from robid.report.methods_text import write_methods_paragraph
from tests.report.tables import encoded
from tests.screens.files import GENES, small_table
from tests.study.studies import PLAIN, study

pytestmark = pytest.mark.xdist_group("planting")

UNMOVED = ["ols", "anchor", "drig"]
METHODS = [*PLAIN, "rob_id_auto", "rob_id_gate"]
KEYS = ["target", "kind", "regime", "method"]
SIZE = 0.4
# Centred values are no logs of counts, so changing one gene rescales no other.
TABLE = small_table().pipe(lambda table: table.assign(**table[GENES] - table[GENES].mean()))
AS_GIVEN = {"values": "normalised", "training_cells": 20}


def halved_ols(training):
    return np.linalg.solve(training.pooled[:-1, :-1], training.pooled[:-1, -1]) / 2


def errors_of(results):
    return results.table("targets", selection="fixed").set_index(KEYS).mse


@pytest.fixture(scope="module")
def unchanged():
    return study(TABLE, [*METHODS, halved_ols], planted={"sizes": [SIZE, 0]}, **AS_GIVEN)


@pytest.fixture(scope="module")
def planted():
    return study(TABLE, [*METHODS, halved_ols], planted_effect=SIZE, **AS_GIVEN)


def test_only_the_methods_that_shrink_notice(unchanged, planted):
    change = (errors_of(planted) / errors_of(unchanged) - 1).abs().groupby("method").max()
    assert change[UNMOVED].max() < 1e-9
    assert change.drop(UNMOVED).min() > 0.1


@pytest.mark.parametrize("design", [{"scale": "sqrt"}, {"adjust": "batch"}, {"weights": "uniform"}])
def test_effects_are_planted_after_the_scale_and_the_adjustment(design):
    table = small_table().assign(batch=lambda table: np.arange(len(table)) % 2)
    before, after = (study(table, UNMOVED, planted_effect=c, **design) for c in (0, SIZE))
    np.testing.assert_allclose(errors_of(after), errors_of(before), rtol=1e-8)


def test_the_errors_are_those_of_a_file_that_was_changed_by_hand(unchanged, planted):
    spread = TABLE.loc[TABLE.perturbation == "non-targeting", GENES].std()
    ols = [
        r.table("coefficients", method="ols").groupby("target").coef.first()
        for r in (planted, unchanged)
    ]
    signs = np.sign(np.stack(ols[0]) - np.stack(ols[1]))
    assert set(signs.ravel()) == {-1, 1}
    for task, sign in zip(planted.tasks[:2].itertuples(), signs, strict=False):
        target, predictors = task.target, task.predictors.split(",")
        added = TABLE[predictors] @ (sign * SIZE * spread[target] / spread[predictors])
        changed = TABLE.assign(**{target: TABLE[target] + added})
        panel = {"genes": [target, *predictors], "targets": [target]}
        by_hand = study(changed, [*METHODS, halved_ols], panel=panel, **AS_GIVEN)
        expected = errors_of(by_hand)
        np.testing.assert_allclose(errors_of(planted)[expected.index], expected, rtol=1e-4)


def test_the_side_study_equals_main_studies_with_those_effects(unchanged, planted):
    for size, main in ((0, unchanged), (SIZE, planted)):
        found = unchanged.table("planted", size=size).set_index(["regime", "method"])
        assert set(found.index.unique("method")) == {*METHODS, "halved_ols"}
        errors = main.table("rankings", kind="predictor").set_index(["regime", "method"])
        columns = ["mse", "mse_low", "mse_high"]
        np.testing.assert_allclose(found[columns], errors.loc[found.index, columns], rtol=1e-8)
        ratios = main.table("comparisons", kind="predictor", versus="rob_id")
        ratios = ratios.set_index(["regime", "method"]).reindex(found.index)
        columns = ["ratio", "ratio_low", "ratio_high"]
        np.testing.assert_allclose(found[columns], ratios[columns].fillna(1), rtol=1e-8)


@pytest.mark.parametrize("train_on", ["predictors", ["HIDDEN", "RPL5"]])
def test_the_side_study_trains_as_the_main_one_does(train_on):
    results = study(
        small_table(), ["ols", "rob_id_gate"], planted={"sizes": [0]}, train_on=train_on
    )
    found = results.planted.set_index(["regime", "method"]).mse
    expected = results.table("rankings", kind="predictor").set_index(["regime", "method"]).mse
    assert found.notna().any()
    np.testing.assert_allclose(found, expected[found.index], rtol=1e-8)


def test_the_results_say_so_everywhere(unchanged, planted):
    phrase = "planted effects of size 0.4"
    assert phrase in repr(planted).splitlines()[0]
    assert phrase in planted.figure("summary").get_suptitle()
    assert "planted" in write_methods_paragraph(planted)
    assert "planted" not in write_methods_paragraph(unchanged)
    for name in set(planted.tables) - set(robid.screens.SCREEN_TABLES):
        assert (planted.table(name).planted_effect == SIZE).all(), name
        assert "planted_effect" not in unchanged.table(name)
    board = robid.compare([planted])
    for text in (str(board), board.to_latex(), board.to_latex("errors")):
        assert phrase in " ".join(text.split())


def test_they_are_never_pooled_with_unchanged_data(unchanged, planted):
    other = study(small_table(1), METHODS, training_cells=20)
    board = robid.compare({"a": unchanged, "b": other, "c": planted})
    assert board.warnings == []
    pools = board.ratios.query("dataset == 'pooled'").groupby("planted_effect")
    for size, members in ((0, {"a": unchanged, "b": other}), (SIZE, {"c": planted})):
        alone = robid.compare(members).ratios.query("dataset == 'pooled'")
        np.testing.assert_allclose(pools.get_group(size).ratio_high, alone.ratio_high)
    assert "pooled (planted effects of 0.4)" in board.to_latex()
    assert "pooled as one screen" not in " ".join(str(board).split())
    assert "Pooled (planted effects of 0.4). When a predictor" in str(board)


@pytest.mark.parametrize(
    ("anchor", "ols", "expected"),
    [
        ([3, 2, 0.9], [3, 2, 1.5], "up to a size of 0.1, and stops being ahead at a size of 0.5"),
        ([3, 2, 2], [3, 0.5, 0.5], "without them, and stops being ahead at a size of 0.1"),
        ([3, 2, 2], [3, 2, 2], "stays ahead of both anchor regression and OLS up to .* 0.5.$"),
        ([3, 2, 2], [1, 0.9, 0.5], "was never ahead"),
        ([0.5, 2, 0.5], [3, 2, 2], "only at a size of 0.1.$"),
        ([1.01, 0.9, 0.9], [3, 2, 2], "at a size of 0.1, though its lead could be chance.$"),
        ([3, 1.1, 1.1], [3, 2, 2], r"0.5\. At a size of 0.1 or 0.5, its lead could be chance.$"),
    ],
)
def test_the_sentence_gives_the_size_at_which_the_lead_ends(anchor, ols, expected, unchanged):
    table = pd.DataFrame({"size": [0, 0.1, 0.5] * 2, "ratio": anchor + ols})
    table["method"] = np.repeat(["anchor", "ols"], 3)
    table = table.assign(regime="non_identifiable", ratio_low=table.ratio / 1.2)
    results = robid.Results(unchanged.about, unchanged.files | encoded({"planted": table}))
    assert pd.Series(describe_lead(results)).str.contains(expected).item()


def test_the_sentence_names_its_sample_and_a_single_size():
    settings = {"planted": {"sizes": [0.25]}, "sample_targets": 3}
    sentence = describe_lead(study(small_table(), ["ols", "rob_id"], **settings))
    assert "ahead of OLS at a size of 0.25" in sentence
    assert "This rests on a sample of 3 of the" in sentence


def test_a_focus_is_not_its_own_rival():
    results = study(small_table(), ["ols", "anchor"], planted={"sizes": [0]}, focus="anchor")
    assert "ahead of OLS" in describe_lead(results)
    assert describe_lead(study(small_table(), ["ols"], planted={"sizes": [0]})) == ""


def test_results_pickled_before_planting_existed_still_print(unchanged):
    settings = unchanged.about.settings.model_copy()
    del vars(settings)["planted"], vars(settings)["planted_effect"]
    old = robid.Results(replace(unchanged.about, settings=settings), unchanged.files)
    unpickled = pickle.loads(pickle.dumps(old))
    assert unpickled.about.settings.planted is None
    assert unpickled.about.title in repr(unpickled)


def test_a_target_with_too_few_predictors_stays_out_of_that_level():
    levels = dict.fromkeys(["adjust", "scale", "training_cells", "weights"])
    results = study(small_table(), ["ols"], sensitivity=levels | {"predictors": [2, 20]})
    found = results.sensitivity.set_index(["kind", "regime"])
    level = found.level.astype(int)
    assert found[level == 20].mse.isna().all()
    expected = study(small_table(), ["ols"], predictors=2).rankings.mse
    np.testing.assert_allclose(found[level == 2].mse, expected, rtol=1e-9)
