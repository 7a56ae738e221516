"""Ratios over screens against a computation by hand, and one rule for settings throughout."""

import re
import shutil
import subprocess
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import Ridge

import robid
from robid import InputError
from robid.analyses.shared.metadata import StudyMetadata
from robid.methods.code_identity import identify_code
from robid.report.comparison.latex import _escape
from robid.study.statistics import Estimate
from tests.report.tables import encoded
from tests.screens.files import GENES, small_table
from tests.study.studies import study

ODD = "r_1&x%é{β}"
METHODS = ["ols", "anchor", "drig", "rob_id"]
KEYS = ["kind", "regime", "method"]
pytestmark = pytest.mark.xdist_group("comparison")


@pytest.fixture(scope="module")
def studies():
    """Three screens. The first has two panels, and the last one more method."""
    tuned = {"selection": "training"}
    return [
        study(small_table(0), METHODS, **tuned),
        study(small_table(0), METHODS, panel=GENES[:5], **tuned),
        study(small_table(1), METHODS, **tuned),
        study(small_table(2), [*METHODS, ("mine", Ridge(alpha=3))], **tuned),
    ]


def log_ratios(results, rule, column="mse"):
    errors = results.targets.query("selection == @rule")
    errors = errors.pivot(index=["kind", "regime", "target"], columns="method", values=column)
    return np.log(errors.div(errors["anchor"], axis=0)).stack().dropna().groupby(KEYS)


def pooled_by_hand(studies, rule, column):
    """For each of KEYS and each screen, the `mean` log ratio, its `sem`, and the `count`."""
    parts = [log_ratios(results, rule, column).agg(["mean", "sem", "count"]) for results in studies]
    rows = pd.concat(parts, keys=[0, 0, 1, 2], names=["screen"]).query("count >= 5")
    rows["sem"] = rows["sem"] * np.sqrt(1 + rows["count"] * 0.05 / 0.95)
    return rows.groupby([*KEYS, "screen"]).agg(dict.fromkeys(rows, "mean") | {"count": "min"})


@pytest.mark.parametrize(("column", "ratio"), [("mse", "ratio"), ("worst_mse", "worst_ratio")])
@pytest.mark.parametrize("rule", ["fixed", "training", "cross_target", "oracle"])
def test_the_ratios_are_those_by_hand(rule, column, ratio, studies):
    ratios = robid.compare(studies, "anchor", rule).ratios.dropna(subset=ratio).set_index(KEYS)
    assert set(ratios.selection) == {rule}
    last, by_target = ratios.query("dataset == 'data 3'"), log_ratios(studies[3], rule, column)
    widening = np.sqrt(1 + by_target.count() * 0.05 / 0.95)
    half = by_target.sem() * widening * stats.t.ppf(0.975, by_target.count() - 1)
    high = np.exp(by_target.mean() + half)
    np.testing.assert_allclose(last[f"{ratio}_high"], high[last.index], 1e-5)

    pooled = ratios.query("dataset == 'pooled' and method != 'anchor'")
    by_screen = pooled_by_hand(studies, rule, column)
    assert len(pooled) >= 8
    for key, row in pooled.iterrows():
        m, s, n = by_screen.loc[key].to_numpy().T
        freedom = (s**2).sum() ** 2 / (s**4 / (n - 1)).sum()
        half = stats.t.ppf(0.975, freedom) * np.sqrt((s**2).sum()) / len(m)
        found = row[[ratio, f"{ratio}_low", f"{ratio}_high"]].to_numpy(float)
        np.testing.assert_allclose(found, np.exp(m.mean() + np.array([0, -half, half])), 1e-5)
        if ratio == "ratio":
            own = stats.t.ppf(0.975, n - 1) * s
            assert (row.screens_better, row.screens_worse) == (sum(m < -own), sum(m > own))
            low = m.mean() - 4.302653 * stats.sem(m) if len(m) == 3 else np.nan
            np.testing.assert_allclose(row.over_screens_low, np.exp(low), 1e-5)


def test_the_pooled_error_is_the_geometric_mean_over_screens(studies):
    ratios = robid.compare(studies).ratios
    rows = ratios.query("dataset != 'pooled' and n_targets >= 5")
    logs = np.log(rows.mse).groupby([rows[key] for key in (*KEYS, "dataset")]).mean()
    pooled = ratios.query("dataset == 'pooled' and n_screens > 0").set_index(KEYS)
    np.testing.assert_allclose(pooled.mse, np.exp(logs.groupby(KEYS).mean())[pooled.index])


def edited(results, targets=None, **about):
    files = results.files | ({} if targets is None else encoded({"targets": targets}))
    return robid.Results(replace(results.about, **about), files)


def test_a_larger_loss_on_one_screen_is_never_less_clear(studies):
    before = robid.compare(studies).ratios.query("dataset == 'pooled' and ratio_low > 1")
    assert len(before)
    for method in before.method.unique():
        targets = studies[2].targets
        targets.loc[targets.method == method, "mse"] *= 10
        after = robid.compare([*studies[:2], edited(studies[2], targets), studies[3]]).ratios
        lost = before[before.method == method]
        assert (after.ratio_low[lost.index] >= lost.ratio_low * (1 - 1e-9)).all()


def test_a_screen_with_few_targets_stays_out_of_the_pool_and_is_named(studies):
    few = edited(studies[2], studies[2].targets.query(f"target in {GENES[:4]}"))
    board = robid.compare({"few": few, "whole": studies[3]})
    rows = board.ratios.query(
        "kind == 'predictor' and regime == 'identifiable' and method == 'ols'"
    )
    assert rows.ratio.iloc[2] == pytest.approx(rows.ratio.iloc[1])
    assert "without few, perturbed (fewer than 5 targets)" in rows.note.iloc[2]
    left_out = "few is left out of the pooled ratio when a predictor is perturbed in a direction"
    assert left_out in " ".join(str(board).split())


def test_a_rule_that_a_study_lacks_is_refused(studies):
    with pytest.raises(InputError, match="again with `selection=training`"):
        robid.compare([studies[0], study(small_table(1), ["ols"])], selection="training")


def test_studies_that_differ_are_pooled_with_a_warning(studies, tmp_path):
    assert robid.compare(studies).warnings == []
    about = studies[3].about
    linear = about.settings.model_copy(update={"scale": "linear", "seed": 3})
    code = {"mine": identify_code(Ridge(alpha=4))}
    other = edited(studies[3], settings=linear, source=about.source | {"code": code})
    with pytest.warns(robid.ScreenWarning) as caught:
        board = robid.compare({"a": studies[3], "b": other})
    expected = [
        "The pooled studies differ in `scale`: log1p in a/perturbed; linear in b/perturbed.",
        "The method `mine` has other code or settings in a/perturbed than in b/perturbed.",
    ]
    assert [str(warning.message) for warning in caught] == expected
    assert all(f"Warning: {text}" in " ".join(str(board).split()) for text in expected)
    board.write(tmp_path, dpi=30, pdf=False)
    assert "differ in <code>scale</code>" in (tmp_path / "report.html").read_text()
    apart = edited(other, source=other.about.source | {"tag": "b"})
    assert robid.compare([studies[3], apart]).warnings == []


@pytest.mark.parametrize(
    ("versions", "named"),
    [
        ([robid.__version__, "0.3.0"], "version 0.3.0 made b/perturbed."),
        (["0.3.0", "0.3.0"], "version 0.3.0 made a/perturbed and b/perturbed."),
        (["9.0.0", None], "version 9.0.0 made a/perturbed; version 0.1 or 0.2 made b/perturbed."),
    ],
)
def test_results_of_another_version_are_compared_with_a_warning(versions, named, studies):
    given = {}
    for name, results, version in zip("ab", studies[2:], versions, strict=True):
        source = {key: value for key, value in results.about.source.items() if key != "version"}
        given[name] = edited(results, source=source | ({"version": version} if version else {}))
    with pytest.warns(robid.ScreenWarning, match="before and after a correction"):
        board = robid.compare(given)
    for text in (str(board), board.to_latex(), board.to_latex("errors")):
        assert named in " ".join(text.split())


def test_two_methods_of_one_name_are_told_apart(tmp_path):
    def clip(limit):
        def helper(value):
            return min(value, limit)

        return lambda training: [helper(1.0)] * training.d

    assert identify_code(clip(1)) == identify_code(clip(1)) != identify_code(clip(2))
    assert identify_code(lambda training: [0]) != identify_code(lambda training: [1])

    class Scaled:
        def __init__(self, factor):
            self.factor = factor

        def fit(self, training):
            return [self.factor] * training.d

    def using(data):
        return lambda training: data

    makers = [
        lambda k: using({"k": [k]}),
        lambda k: using(np.full(3, k)),
        lambda k: Scaled(k).fit,
        lambda k: partial(min, k),
        lambda k: Ridge(alpha=k),
    ]
    for make in makers:
        assert identify_code(make(1)) == identify_code(make(1)) != identify_code(make(2))
    file, origins = tmp_path / "clip.py", []
    for limit in (1, 2, 1):
        file.write_text(f"LIMIT = {limit}")
        origins.append(identify_code(file))
    assert origins[0] == origins[2] != origins[1]


def test_the_table_of_errors_has_every_method_and_the_best_in_bold(studies):
    board = robid.compare(studies[2:], method_labels={"mine": "Ours"})
    block = board.to_latex("errors").split(r"\hline")[2].splitlines()[2:]
    cells = {line.split(" & ")[0][1:-1]: line[:-3].split(" & ")[1:] for line in block}
    assert list(cells) == ["OLS", "Anchor", "DRIG", "Rob-ID", "Ours", "Predicted genes"]
    ranking = studies[3].ranking.query("kind == 'predictor' and regime == 'identifiable'")
    assert cells.pop("Predicted genes")[1] == f"{{{ranking.n_targets.max()}}}"
    assert cells["Ours"][0] == "{not run}"
    printed = np.array([float(re.search(r"[\d.]+", row[1])[0]) for row in cells.values()])
    np.testing.assert_allclose(printed, ranking.mse, rtol=0.005)
    assert ["textbf" in row[1] for row in cells.values()] == list(printed == printed.min())


def test_labels_are_printed_and_stored():
    results = study(small_table(), ["ols", "rob_id"], method_labels={"rob_id": "Ours"})
    stored = robid.Results(StudyMetadata.parse(results.about.text.encode()), results.files)
    assert stored.method_labels == {"ols": "OLS", "rob_id": "Ours"}
    assert "{Ours}" in robid.compare([stored]).to_latex("errors")
    assert set(stored.rankings.method) == {"ols", "rob_id"}
    for labels, words in (({"robid": "Ours"}, "is no method"), ({"rob_id": "OLS"}, "Two methods")):
        with pytest.raises(InputError, match=words):
            study(small_table(), ["ols", "rob_id"], method_labels=labels)


def test_a_tuned_and_a_fixed_comparison_differ(studies):
    tuned, fixed = robid.compare(studies), robid.compare(studies, selection="fixed")
    assert (abs(np.log(tuned.ratios.ratio / fixed.ratios.ratio)) > 0.1).any()
    own = studies[2].ranking.set_index(KEYS).mse
    rows = tuned.ratios.query("dataset == 'data 2' and method != 'mine'").set_index(KEYS)
    np.testing.assert_allclose(rows.mse, own[rows.index])
    assert tuned.rankings.equals(fixed.rankings)
    for board, words in ((tuned, "chosen on the training cells"), (fixed, "With fixed settings")):
        assert all(
            words in t for t in (board.to_latex(), board.figure().get_suptitle(), str(board))
        )


def test_what_a_screen_lacks_is_named(studies, tmp_path):
    board = robid.compare(studies[2:])
    board.write(tmp_path, dpi=30, pdf=False)
    for text in (str(board), board.to_latex(), (tmp_path / "report.html").read_text()):
        assert "On data, mine was not run." in text
    row = board.ratios.query("dataset == 'pooled' and method == 'mine'").iloc[0]
    assert (row.n_screens, np.isnan(row.over_screens_low)) == (1, True)
    assert (
        row.note == "without data, perturbed (mine was not run); an interval over screens needs 3"
    )


def test_tags_are_pooled_apart_and_rules_are_never_mixed(studies):
    with pytest.raises(InputError, match="cannot be pooled"):
        robid.compare([studies[0], study(small_table(1), METHODS)])
    ratios = robid.compare([studies[0], study(small_table(0), METHODS, tag="b")]).ratios
    pools = ratios.query("dataset == 'pooled'").groupby("panel").selection.first()
    assert pools.to_dict() == {"all": "training", "all.b": "fixed"}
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
    board.ratios.loc[rows.index[2], ["n_screens", "screens_better", "screens_worse"]] = [3, 2, 1]
    expected = (
        "When a predictor is perturbed in a direction that training showed (identifiable): Of the "
        "other methods, DRIG has the lowest error, 0.400 (0.100 to 1.10) times that of Rob-ID. "
        "Taken screen by screen, it is clearly better on 2 of 3 screens and clearly worse on 1. "
        "Over the screens together, anchor regression is clearly better than Rob-ID, and OLS is "
        "clearly worse than Rob-ID. This leaves out mine, which some studies lack. "
        "When a predictor is perturbed in a new direction"
    )
    assert expected in " ".join(str(board).split())


def test_a_method_that_some_studies_lack_is_not_ranked_against_the_others():
    both = study(small_table(), ["ols", "anchor", "rob_id"])
    one = study(small_table(seed=1), ["ols", "rob_id"])
    answers = " ".join(str(robid.compare({"both": both, "one": one})).split())
    assert "OLS has the lowest error" in answers
    assert "anchor regression has the lowest" not in answers
    assert "This leaves out anchor regression, which some studies lack." in answers


def test_a_small_sample_for_an_adapted_method_leaves_no_study_out_of_the_pool():
    methods = ["ols", "rob_id", "rob_id_adapt"]
    board = robid.compare([study(small_table(seed), methods, sample_targets=3) for seed in (0, 1)])
    assert board.ratios.query("dataset == 'pooled' and method == 'ols'").n_screens.max() == 2
    everywhere = "left out of the pooled ratio when a predictor is perturbed in a direction that"
    assert everywhere not in " ".join(str(board).split())


def test_an_indefinite_drig_sets_no_axis_and_is_explained(studies):
    targets = studies[2].targets.copy()
    is_drig = targets.method == "drig"
    targets.loc[is_drig, ["mse", "worst_mse"]] *= 1e6
    targets.loc[is_drig, "indefinite_share"] = 0.5
    board = robid.compare({"a": edited(studies[2], targets), "b": studies[3]})
    for worst_case in (False, True):
        assert max(axes.get_xlim()[1] for axes in board.figure(worst_case=worst_case).axes) < 100
    assert re.search("On a[^.]*, the error of DRIG is driven up", " ".join(str(board).split()))


def test_the_legend_of_many_long_names_is_whole_and_below_the_panels(studies):
    figure = robid.compare({f"{i} {'long name ' * 8}": studies[2] for i in range(12)}).figure()
    legend = figure.legends[0].get_window_extent()
    assert figure.bbox.contains(*legend.min) and figure.bbox.contains(*legend.max)
    assert legend.y1 <= min(axes.get_tightbbox().y0 for axes in figure.axes)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_the_table_compiles_whatever_the_names(studies, tmp_path):
    # The scripts and symbols that pylatexenc translates, many of them for some package only.
    every = "".join(map(chr, [*range(0x3100), *range(0xFB00, 0xFB07), *range(0x1D400, 0x1D440)]))
    labels = {"ols": "γ ± 1", "anchor": "Ж中🙂", "drig": "e\u0301|"}
    names = {ODD: studies[2], "[a] \\input{x} <$^~#>": studies[3]}
    board = robid.compare(names, method_labels=labels)
    table = board.to_latex() + "\n" + board.to_latex("errors")
    assert table.count(r"{r\_1\&x\%\'e\{\ensuremath{\beta}\}}") == 2
    assert r"{\ensuremath{\gamma} \ensuremath{\pm} 1}" in table
    assert "{[U+0416][U+4E2D][U+1F642]}" in table
    assert r"{\'e\textbar{}}" in table
    table += "\n\n".join(_escape(every[i : i + 20]) for i in range(0, len(every), 20))
    (tmp_path / "a.tex").write_text(
        rf"\documentclass{{article}}\begin{{document}}{table}\end{{document}}"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "a.tex"]
    subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.DEVNULL)
    assert b"Missing character" not in (tmp_path / "a.log").read_bytes()


def test_a_tuned_study_says_what_is_at_the_fixed_settings(studies, tmp_path):
    results = studies[3]
    for name in results.tables:
        table = results.table(name)
        if {"mse", "rank", "coef", "ratio"} & set(table):
            assert "selection" in table, name
    assert results.figure("bounds").get_suptitle().startswith("With fixed settings")
    assert results.figure("summary").get_suptitle().startswith("With settings chosen on the")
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


def test_the_widened_error_is_right_for_correlated_targets():
    rng = np.random.default_rng(0)
    values = rng.normal(0, 0.2**0.5, (4000, 1)) + rng.normal(0, 0.8**0.5, (4000, 10))
    errors = np.array([Estimate.of(row, 0.2).error for row in values])
    assert np.mean(errors**2) == pytest.approx(values.mean(1).var(), rel=0.07)


def test_methods_with_extra_knowledge_appear_and_never_count_as_the_best():
    results = study(small_table(), ["ols", "anchor", "rob_id_adapt"], focus="ols")
    targets = results.targets
    targets.loc[targets.method == "rob_id_adapt", "mse"] /= 100
    board = robid.compare([edited(results, targets)])
    found = board.ratios.query("dataset != 'pooled' and method == 'rob_id_adapt'").dropna(
        subset="ratio"
    )
    expected = results.table("comparisons", method="rob_id_adapt", versus="ols")
    found, expected = (table.set_index(["kind", "regime"]) for table in (found, expected))
    assert set(found.extra_knowledge) == {"test_x"}
    np.testing.assert_allclose(found.ratio, expected.ratio[found.index] / 100)
    assert "adapt" not in str(board)
    rows = [
        line for line in board.to_latex("errors").splitlines() if r"adapt {\textdagger}" in line
    ]
    assert rows and not any("textbf" in row for row in rows)
    assert "textbf" in board.to_latex("errors")
    with pytest.raises(InputError, match="has extra knowledge"):
        robid.compare([results], focus="rob_id_adapt")
