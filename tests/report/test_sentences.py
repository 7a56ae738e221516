"""Each sentence and each caveat follows the tables, and can come out the other way."""

import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from robid import Results
from robid.analyses import (
    bounds,
    claims,
    comparisons,
    coverage,
    hardest,
    placebo,
    rankings,
    selection,
    sensitivity,
)
from robid.methods.registry import ConfiguredMethod
from robid.report.answers import describe_gain, describe_study, write_answers
from robid.report.headline import list_warnings, write_headline
from robid.report.methods_text import list_references, write_methods_paragraph
from robid.settings.study import SELECTIONS
from tests.report.tables import ERRORS, NAN, encoded, made
from tests.report.tables import claims as hand_made_claims

WHEN, OTHER = "When a predictor is perturbed", "When another gene is perturbed"
OLD, NEW = "in a direction that training showed", "in a new direction"
LOWEST, EITHER = "has the lowest error", "whether or not the direction is new"
NONE_IDENTIFIABLE = {name: (NAN, *errors[1:]) for name, errors in ERRORS.items()}


def levels(**verdicts):
    rows = [(*name.rsplit("_", 1), verdict) for name, verdict in verdicts.items()]
    same = {"claim": "ranking_changes", "n_targets": 6}
    rows = [same | {"factor": f, "level": level, "verdict": v} for f, level, v in rows]
    return {"claims_by_sensitivity": rows}


def tuned(verdict, rule="cross_target"):
    rows = {"claim": "ranking_changes", "n_targets": 6, "selection": ["fixed", rule]}
    return {"claims_by_selection": rows | {"verdict": ["supported", verdict]}}


def held_out(seen):
    where = {"kind": "predictor", "regime": "identifiable"}
    counts = {"shifts": ["seen", "never_trained"], "n_shifts": [seen, 10 - seen]}
    return {"rankings_by_training": where | counts}


def gains(ols, rob_id=(1.5,) * 6, margin=0.1):
    rows = pd.DataFrame({"method": ["ols"] * 6 + ["rob_id"] * 6, "ratio": [*ols, *rob_id]})
    return rows.assign(symbol=list("ABCDEF") * 2, clear=rows.ratio + margin < 0.98)


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (
            gains([0.5] * 4 + [1] * 2),
            r"OLS, has an error 37% \(95% interval: 3% to 59%\) .* 4 of 6",
        ),
        (gains([0.8, 0.8, 0.9, 0.9, 0.98, 1]), r"\(95% interval: 0% to 20%\)"),  # not -0%
        (gains([0.9] * 6, [0.8] * 6), "method, Rob-ID, has an error 20% .* for 6 of 6 genes"),
        (gains([0.9, 0.91] * 3), "OLS, has an error 10% .* for 0 of 6 genes"),
        (gains([0.985, 0.986] * 3, margin=0.001), "^No method .* 0.985 times"),
        (
            gains([0.9, 0.9, 0.9, 1, 1.1, 1]),
            "^No method .* all perturbations, so no winner is named",
        ),
        (gains([0.8, 1.1, 1.1, 1, 1.1, 1]), "^No method .* except for A, so no winner"),
    ],
)
def test_the_first_sentence_and_whether_a_winner_is_named(table, expected):
    results = made(gains=table)
    assert re.search(expected, describe_gain(results))
    assert write_headline(results).splitlines()[1].strip() in describe_gain(results)
    winners = {"Lowest error", "Safest overall"} & write_answers(results).keys()
    assert len(winners) == (0 if expected.startswith("^No") else 2)


def test_the_genes_are_named():
    assert "6 genes in the panel (g0, g1, g2, g3, g4 and g5)" in describe_study(made())
    assert "and 30 more)" in describe_study(made(targets=40))


@pytest.mark.parametrize(
    ("claim", "opening", "ending"),
    [
        (("supported", -1), "Yes. ", "So the two methods change places."),
        (("contradicted", 0.2), "No. ", "So Rob-ID is ahead in both cases."),
        (("inconclusive", 0.01), "Not clearly. ", "The first interval includes 1, so it is open"),
        (("inconclusive", -1, "", 3), "That cannot be told from fewer than 5 genes. ", ""),
    ],
)
def test_whether_the_ranking_changes(claim, opening, ending):
    low, ratio, high = (f"{np.exp(claim[1] + step):#.3g}" for step in (-0.05, 0, 0.05))
    assert write_answers(made(claim=claim))["Does the ranking change?"].startswith(
        f"{opening}The test is whether anchor regression and Rob-ID change places once the "
        "direction is new. "
        f"{WHEN}, the error of anchor regression is {ratio} times (95% interval: {low} to "
        f"{high}) that of Rob-ID {OLD}, and 1.49 times (1.35 to 1.65) {NEW}. {ending}".strip()
    )


def test_another_focus_learns_how_it_did():
    table = {"kind": "predictor", "regime": ["identifiable", "non_identifiable"], "method": "ols"}
    table |= {"versus": "rob_id", "ratio": [2, 3], "ratio_low": [1, 2], "ratio_high": [4, 5]}
    answer = write_answers(made(settings={"focus": "ols"}, comparisons=table))
    assert answer["Does the ranking change?"].endswith(
        f"the error of OLS is 2.00 times (1.00 to 4.00) that of Rob-ID {OLD}, and 3.00 times (2.00 "
        f"to 5.00) that of Rob-ID {NEW}."
    )
    assert "OLS" not in write_answers(made(comparisons=table))["Does the ranking change?"]


@pytest.mark.parametrize(
    ("errors", "expected"),
    [
        (
            ERRORS,
            f"{WHEN} {OLD}, anchor regression {LOWEST}. In a new direction, Rob-ID {LOWEST}. "
            f"{OTHER} {NEW}, OLS {LOWEST}.",
        ),
        (
            ERRORS | {"ols": (0.5, 1, 3)},
            f"{WHEN}, OLS {LOWEST}, {EITHER}. {OTHER} {NEW}, anchor regression {LOWEST}.",
        ),
        (
            {"ols": (1, NAN, NAN), "icp": (1, NAN, NAN)},
            f"{WHEN} {OLD}, OLS and ICP have the lowest error.",
        ),
        (dict.fromkeys(ERRORS, (1, 1, NAN)), f"{WHEN}, a tie of 3 methods {LOWEST}, {EITHER}."),
        (
            {"ols": (NAN, NAN, 9.5, 2), "icp": (NAN, NAN, 11, 1)},
            f"{OTHER} {OLD}, ICP {LOWEST}. In a new direction, no method clearly beats the control "
            "mean.",
        ),
    ],
)
def test_the_lowest_error(errors, expected):
    assert write_answers(made(errors))["Lowest error"] == expected


def test_a_leader_is_not_made_clear_by_another_method():
    by_target = {"ols": [1, 1, 1, 15, 15, 15], "ridge": [9] * 6}
    rows = [{"method": name, "mse": mse} for name, errors in by_target.items() for mse in errors]
    where = {"kind": "predictor", "regime": "identifiable", "selection": "fixed"}
    results = made({"ols": (8, NAN, NAN), "ridge": (9, NAN, NAN)})
    targets = encoded({"targets": pd.DataFrame(rows).assign(control_mean_mse=10, **where)})
    assert write_answers(Results(results.about, results.files | targets))["Lowest error"] == (
        f"{WHEN} {OLD}, OLS {LOWEST}, though not clearly below the control mean's."
    )


def test_the_ranking_does_not_simply_change_between_methods_that_predict_nothing():
    answer = write_answers(made(gains=gains([1] * 6)))["Does the ranking change?"]
    assert answer.startswith("Only between methods that do not clearly beat the control mean.")


@pytest.mark.parametrize(
    ("errors", "safest", "regret"),
    [
        (ERRORS, "Rob-ID", "at most 30% above the best method's"),
        (ERRORS | {"ols": (1, 2, 2)}, "OLS", "the lowest"),
        (ERRORS | {"ols": (1.003, 2, 2)}, "OLS", "at most 1% above the best method's"),
        (ERRORS | {"ols": (1.044, 2, 2)}, "OLS", "at most 5% above the best method's"),
        ({"ols": (1, 9, 1), "icp": (3, 1, 1)}, "ICP", "up to 3.00 times the best method's"),
        (
            {"ols": (1, 1, 1, 1.5), "icp": (1.2, 1, 1, 1)},
            "ICP",
            "at most 20% above the best method's",
        ),
        ({"ols": (1, 1, 1)}, None, None),
    ],
)
def test_the_safest_method(errors, safest, regret):
    expected = safest and f"{safest}. In each column of the table, its error is {regret}."
    assert write_answers(made(errors)).get("Safest overall") == expected


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, "one screen"),
        ({"errors": {"ols": (NAN, NAN, NAN)}}, "No method has a result"),
        ({"settings": {"selection": "oracle"}}, "all errors are too low"),
        ({"draws": {"span_rank": [0, 0, 0, 1]}}, "In only 25% of the random draws"),
        ({"draws": {"span_rank": [0, 1]}}, "one screen"),
        ({"placebo": {"level": ["warning"]}}, "Groups of control cells differ"),
        ({"placebo": {"level": ["ok"]}}, "one screen"),
        ({"targets": 4}, "With 4 predicted genes, no comparison is firm"),
        ({"errors": NONE_IDENTIFIABLE}, "There are no identifiable predictor shifts"),
        (levels(scale_linear="supported"), "one screen"),
        (
            levels(scale_sqrt="supported", scale_linear="inconclusive", training_cells_10="x"),
            "On the linear scale or with 10 training cells, the answer about the ranking is no",
        ),
        (
            levels(adjust_batch="supported") | {"claim": ("contradicted",)},
            "After adjusting for batch, anchor regression and Rob-ID do change places.",
        ),
        (
            levels(**{f"training_cells_{n}": "inconclusive" for n in range(5, 10)}),
            "with 7 training cells or with 2 other choices,",
        ),
        (
            tuned("contradicted") | levels(scale_sqrt="contradicted") | {"targets": 4},
            "other genes' test shifts, anchor regression and Rob-ID do not change places.",
        ),
        (tuned("inconclusive"), "one screen"),
        (tuned("contradicted", "oracle"), "one screen"),
        (
            levels(scale_sqrt="inconclusive", scale_linear="contradicted"),
            "On the linear scale, anchor regression and Rob-ID do not change places.",
        ),
        (held_out(8), "test cells mostly come from the very perturbation"),
        (held_out(3), "one screen"),
        (held_out(8) | {"targets": 4}, "With 4 predicted genes"),
    ],
)
def test_the_main_doubt(change, expected):
    assert expected in write_answers(made(**change))["Main doubt"]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (held_out(3), "30% are held-out cells"),
        ({"errors": NONE_IDENTIFIABLE}, "Nothing can be said of identifiable predictor shifts"),
        ({"claim": ("inconclusive", 0, "only 2 targets", 2)}, "no verdict because only 2 targets"),
    ],
)
def test_the_caveats_of_the_claims(change, expected):
    errors = {name: (*errors, 1) for name, errors in change.get("errors", ERRORS).items()}
    assert claims.section(made({"ols": (1, 1, 1, 1)}, **held_out(0))).caveats == []
    [caveat] = claims.section(made(**change | {"errors": errors})).caveats
    assert expected in caveat


@pytest.mark.parametrize(
    ("overall", "never_trained", "limited"),
    [(-0.1, 0.1, True), (-0.1, -0.1, False), (0.1, 0.1, False)],
)
def test_whether_more_perturbations_help_only_where_trained_on(overall, never_trained, limited):
    table = {"kind": "predictor", "method": "rob_id", "log_change": -0.2, "log_change_low": -0.3}
    table |= {"k": [1, 4, 4], "shifts": ["all", "all", "never_trained"]}
    table |= {"log_change_high": [0, overall, never_trained]}
    section = coverage.section(made(coverage=table))
    assert "With 4 training perturbations, Rob-ID has 0.819 (0.741 to" in section.text[0]
    assert bool(section.caveats) == limited


def test_whether_the_conclusion_survives():
    stable = sensitivity.section(made(**levels(scale_linear="supported")))
    assert stable.text[0].endswith("No verdict changes.")
    assert not stable.caveats
    frail = sensitivity.section(made(targets=40, **levels(scale_linear="contradicted")))
    assert frail.text[0].endswith("A verdict changes on the linear scale.")
    assert "30 of the 40 genes" in frail.caveats[0]


@pytest.mark.parametrize(("available", "warned"), [(200, True), (30, False)])
def test_more_training_cells_are_advised_only_if_there_are_some(available, warned):
    draws = {"span_rank": [0, 1], "training_cells": 20, "available_cells": available}
    assert ("`training_cells=100`" in " ".join(list_warnings(made(draws=draws)))) == warned


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"scale": "linear"}, "on the linear scale"),
        ({"adjust": ["batch"]}, "fit on batch in the controls"),
        ({"predictors": 5}, "from 5 others"),
        ({"training_cells": "all"}, "all controls and all cells"),
        ({"training_cells": 35}, "35 random cells"),
        ({"train_on": "predictors"}, "of each predictor's perturbation"),
        ({"repeats": 7, "seed": 4}, "7 draws (seed 4)"),
        ({"weights": "uniform"}, "weighted equally"),
        ({"shift_alpha": 0.02}, "rejected at 0.02"),
        ({"overlap_threshold": 0.75}, "at least 75%"),
        ({"span": "second_moment"}, "second moments"),
        ({"selection": "cross_target"}, "other genes' test shifts"),
        ({"bound_level": 0.8}, "calibrated at level 0.8"),
    ],
)
def test_the_methods_paragraph_follows_the_settings(settings, words):
    assert words in write_methods_paragraph(made(settings=settings))
    assert words not in write_methods_paragraph(made())


def test_only_the_methods_and_data_used_are_cited():
    cited = " ".join(list_references(made(source={"citation": ["A screen (2020)"]}).about))
    assert [name in cited for name in ("A screen", "Rothenhäusler", "Peters,")] == [1, 1, 0]
    assert "Rothenhäusler" not in " ".join(list_references(made({"ols": (1, 1, 1)}).about))


def test_the_terminals_table_has_each_error_under_its_heading():
    kinds, regimes, *rows = (
        write_headline(made(ERRORS | {"ols": (3, 4, 2, 9)})).split("\n\n")[-1].splitlines()
    )
    assert re.split("  +", kinds)[2:] == ["A predictor is perturbed", "Another gene is perturbed"]
    assert regimes.split()[2:] == ["identifiable", "non-identifiable"] * 2
    assert rows[0].split() == ["OLS", "3.00", "4.00", "9.00", "2.00"]
    assert rows[0].index("9.00") == kinds.index("Another")
    assert "the control cells and 20 cells of one perturbation" in rows[3]


@pytest.mark.parametrize(
    ("rejected", "tests", "level"),
    [(1, 9, "ok"), (2, 9, "ok"), (3, 9, "warning"), (250, 10_000, "ok"), (350, 10_000, "warning")],
)
def test_a_placebo_warns_only_beyond_chance_and_well_above_nominal(rejected, tests, level):
    """Of 9 tests at 1 %, two or more reject with chance 0.0034, and three with 0.00008."""
    counts = {"grouping": ["guide"], "adjustment": "none", "n_tests": tests, "n_rejected": rejected}
    measurements = SimpleNamespace(about=made().about, frame=lambda _: pd.DataFrame(counts))
    [row] = placebo.tabulate(measurements)["placebo.tsv"].itertuples()
    assert row.level == level
    assert (f"in {rejected / tests:.0%} of the tests, where chance gives 1%" in row.message) == (
        level == "warning"
    )


@pytest.mark.parametrize(
    ("coverages", "warned"),
    [([0.6, 0.7, 0.65], True), ([0.87, 0.88, 0.87], False), ([0.3, 1, 1], False), ([0.5], False)],
)
def test_bounds_that_cover_clearly_too_little_are_a_warning(coverages, warned):
    table = {"kind": "other", "method": "ols", "level": 0.9, "coverage": coverages}
    expected = "for 90% of the other shifts, but some held clearly less often: OLS 65%."
    assert [expected in text for text in list_warnings(made(bounds=table))] == [True] * warned


def test_the_focus_learns_its_own_regret():
    safest = write_answers(made(settings={"focus": "ols"}))["Safest overall"]
    assert safest.endswith("That of OLS is up to 3.00 times the best method's.")


def test_the_pages_table_of_bounds():
    table = {"kind": "other", "method": "ols", "level": 0.9, "mse": 1.0, "note": ""}
    table = pd.DataFrame(table | {"bound": [2.0, 3.0, 10.0], "coverage": [1, 0.9, 0.8]})
    table = pd.concat([table, table.assign(kind="predictor", bound=NAN, note="too few")])
    section = bounds.section(made(bounds=table))
    assert section.grids[0].rows == [["OLS", "5", "3", "90%"]]
    assert section.caveats == ["Predictor shifts have no bound (too few)."]


def test_the_pages_table_of_ratios_is_against_the_focus():
    table = {"kind": "other", "regime": "identifiable", "method": ["ols", "anchor"]}
    table |= {"versus": ["anchor", "ols"], "ratio": [2, 0.5], "ratio_low": [1, 0.25]}
    results = made(settings={"focus": "ols"}, comparisons=table | {"ratio_high": [4, 1]})
    [grid] = comparisons.section(results).grids
    assert grid.columns == ["Method", "Other shifts, identifiable"]
    assert grid.rows == [["Anchor", "0.500 (0.250 to 1.00)"]]


def test_the_pages_ratio_to_the_control_mean_is_a_geometric_mean():
    results = made({"ols": (25, NAN, NAN)})
    ranking = results.ranking.assign(extra_knowledge="none", indefinite_share=0, rank=1)
    ranking = ranking.assign(mse_low=NAN, mse_high=NAN, rank_low=NAN, rank_high=NAN)
    where = {"kind": "predictor", "regime": "identifiable", "selection": "fixed", "method": "ols"}
    targets = where | {"mse": [10, 40], "control_mean_mse": 10}
    tables = encoded({"rankings_by_selection": ranking, "targets": targets})
    [grid] = rankings.section(Results(results.about, results.files | tables)).grids
    [row] = grid.rows
    assert row[3].startswith("2.00 (")  # the arithmetic mean of 1 and 4 would be 2.5


def test_the_pages_table_of_claims():
    assert claims.section(made()).grids[0].rows[0][1:3] == ["supported", "1.65 (1.22 to 2.23)"]


def test_the_pages_table_of_hardest_perturbations():
    table = {"kind": "other", "method": ["ols", "ols", "rob_id", "rob_id"], "place": [1, 4, 1, 2]}
    table |= {"perturbation": list("baab"), "perturbation_symbol": list("BAAB")}
    table = pd.DataFrame(table | {"mse": [9, 8, 3.5, 2.5], "overlap": [0.9, 0.1, 0.1, 0.9]})
    [grid] = hardest.section(made(hardest=table)).grids
    assert grid.rows == [
        ["other", "A", "3.50", "0.10", "1 of 2"],
        ["other", "B", "2.50", "0.90", "2 of 2"],
    ]
    assert (
        hardest.section(made(hardest=table[:2]))
        .text[0]
        .startswith("The 3 hardest of each kind for OLS")
    )


@pytest.mark.parametrize(
    ("share", "definite", "is_marked"),
    [(0.2, 1.0, True), (1, NAN, True), (0.2, 4.9, False), (0, 1.0, False)],
)
def test_an_error_that_indefinite_fits_drove_up_is_marked(share, definite, is_marked):
    rows = {"selection": "fixed", "kind": "predictor", "regime": "non_identifiable", "target": "g"}
    rows |= {"method": ["ols", "drig"], "mse": [4.0, 5.0], "indefinite_share": [0, share]}
    rows |= {"definite_mse": [1, definite], "control_mean_mse": 10}
    results = made({"ols": ERRORS["ols"], "drig": ERRORS["anchor"]})
    results = Results(results.about, results.files | encoded({"targets": rows}))
    text = write_headline(results)
    assert ("5.00‡" in text, "‡ Driven up" in text, "4.00‡" in text) == (
        is_marked,
        is_marked,
        False,
    )
    assert ("5.00‡" in [t.get_text() for t in results.figure("summary").axes[0].texts]) == is_marked


def chosen(rule):
    grid = {"gamma": [0.0, 1.0, 50.0, 99.0], "c_ker": [0.0, 1.0]}
    method = ConfiguredMethod("rob_id", "rob_id", {"gamma": 50.0, "c_ker": 1.0}, grid)
    rows = [
        ("training", "c_ker=1, gamma=0", False, 0.5),
        ("training", "c_ker=0, gamma=1", False, 0.3),
        ("training", "c_ker=1, gamma=99", True, 0.2),
        ("oracle", "c_ker=1, gamma=99", True, 1.0),
    ]
    rows = pd.DataFrame(rows, columns=["selection", "setting", "at_grid_edge", "share"])
    verdicts = [pd.DataFrame(hand_made_claims()).assign(selection=name) for name in SELECTIONS]
    results = made(
        {"rob_id": ERRORS["rob_id"]},
        {"selection": rule},
        selected=rows.assign(method="rob_id"),
        claims_by_selection=pd.concat(verdicts),
    )
    return Results(replace(results.about, methods=[method]), results.files)


def test_the_shares_of_choices_follow_the_rule_that_is_shown():
    off = "term for unseen directions is switched off (γ · C_ker = 0) in 80% of the choices."
    first, second = selection.section(chosen("training")).caveats
    assert first == f"With settings chosen on the training cells alone, Rob-ID's {off}"
    assert "edge of its grid in 20%" in second
    assert off in " ".join(write_headline(chosen("training")).split())
    assert selection.section(chosen("oracle")).caveats == [second.replace("20%", "100%")]
    assert selection.section(chosen("fixed")).caveats == []
