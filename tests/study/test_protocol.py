"""The tables against the protocol written out cell by cell, and what must not leak."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LassoCV

from robid import methods
from robid.errors import InputError
from robid.study.design import Design, variants_of
from robid.study.instances import Instance
from robid.study.lasso import order_predictors
from robid.study.score import score
from robid.study.statistics import ranks
from robid.study.variants import summarise_variants
from tests.screens.files import GENES, small_table
from tests.study.pipeline import (
    INFORMED,
    PLAIN,
    STRENGTHS,
    Files,
    fitted_tasks,
    panel_cells,
    run_study,
)

TABLE = small_table().replace("non-targeting", "control")
CLASSES = {
    "mean": methods.ControlMean,
    "ols": methods.OLS,
    "ridge": methods.Ridge,
    "anchor": methods.AnchorRegression,
    "drig": methods.DRIG,
    "icp": methods.ICP,
    "rob_id": methods.RobID,
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return run_study(TABLE, tmp_path_factory.mktemp("study"), PLAIN + INFORMED)


def hotelling(a, b):
    n, m, d = len(a), len(b), a.shape[1]
    pooled = ((n - 1) * np.cov(a.T) + (m - 1) * np.cov(b.T)) / (n + m - 2)
    gap = a.mean(0) - b.mean(0)
    t2 = n * m / (n + m) * gap @ np.linalg.solve(pooled, gap)
    return stats.f.sf(t2 * (n + m - d - 1) / (d * (n + m - 2)), d, n + m - d - 1)


@pytest.fixture(scope="module")
def by_hand(study):
    """One row for each draw, shift and method. Only the choice of training cells is reused."""
    _, tasks, cells = study
    groups = dict(list(TABLE.groupby("perturbation")))
    rows = []
    for draws in (task.draws for task in tasks):
        x, y, control = list(draws.predictors), draws.target, groups["control"]
        for i, repeat in enumerate(draws.repeat):
            trained_on = cells.info.labels[draws.trained_on[i, 0]]
            train = pd.concat([control, groups[trained_on].iloc[draws.rows[i, 0]]])
            models = {
                n: c().fit(train[x].values, train[y], train.perturbation)
                for n, c in CLASSES.items()
            }
            for label in sorted(set(groups) - {"control", y}):
                test, span = (
                    groups[label].drop(train.index, errors="ignore"),
                    models["rob_id"].span_,
                )
                shift = (test[x].mean() - control[x].mean()).to_numpy()
                overlap = np.sum((span.T @ shift) ** 2) / np.sum(shift**2)
                regime = "identifiable" if overlap >= 0.9 else "non_identifiable"
                regime = (
                    regime if hotelling(test[x].values, control[x].values) < 0.01 else "no_shift"
                )
                shared = {
                    "target": y,
                    "trained_on": trained_on,
                    "repeat": repeat,
                    "perturbation": label,
                    "seen": label == trained_on,
                    "kind": "predictor" if label in x else "other",
                    "regime": regime if span.size else "no_span",
                    "overlap": overlap,
                    "n_cells": len(test),
                }
                if label in x:
                    test = test.iloc[
                        np.argsort(abs(test[label].values - control[label].mean()), kind="stable")
                    ]
                squares = {
                    n: (test[y].values - m.predict(test[x].values)) ** 2 for n, m in models.items()
                }
                places = stats.rankdata([round(s.mean(), 10) for s in squares.values()])
                for (name, own), place in zip(squares.items(), places, strict=True):
                    rows.append(
                        shared | {"method": name, "mse": own.mean(), "rank": place, "squares": own}
                    )
    return pd.DataFrame(rows)


def test_shifts_match(study, by_hand):
    found = pd.read_parquet(study[0]["shifts"])
    expected = by_hand.query("method == 'ols'")[found.columns].reset_index(drop=True)
    assert {"identifiable", "non_identifiable", "no_shift"} <= set(expected.regime)
    pd.testing.assert_frame_equal(found, expected, check_dtype=False)


def test_rankings_match(study, by_hand):
    keys = ["kind", "regime", "method"]
    found = study[0].table("rankings").set_index(keys)
    assert len(found) == 2 * 4 * len(PLAIN)
    by_target = by_hand.groupby([*keys, "target"])[["mse", "rank"]].mean()
    for key, own in by_target.groupby(keys):
        row = found.loc[key]
        assert (row.n_targets, row.mse, row["rank"]) == pytest.approx((len(own), *own.mean()))
        if len(own) > 1:
            low, high = stats.ttest_1samp(own.mse, 0).confidence_interval()
            assert (row.mse_low, row.mse_high) == pytest.approx((max(low, 0), high))
    empty = found.drop(by_target.index.droplevel("target").unique())
    assert len(empty)
    assert set(zip(empty.n_targets, empty.note, strict=True)) == {(0, "no shifts")}


def test_curves_match(study, by_hand):
    found = study[0].table("curves").set_index(["method", "strength", "unseen"]).mse
    rows = by_hand.query("kind == 'predictor' and regime in ('identifiable', 'non_identifiable')")
    for strength in STRENGTHS:
        kept = rows.squares.map(lambda squares, s=strength: squares[: math.ceil(s * len(squares))])
        pooled = kept.groupby(
            [rows[key] for key in ("method", "target", "trained_on", "repeat", "regime")]
        )
        draws = pooled.apply(lambda parts: np.concatenate(list(parts)).mean()).unstack().dropna()
        mixed = 0.67 * draws.identifiable + 0.33 * draws.non_identifiable
        for method, value in (
            mixed.groupby(["method", "target"]).mean().groupby("method").mean().items()
        ):
            assert found[method, strength, 0.33] == pytest.approx(value)


def test_scores_of_a_grid_match_errors_shift_by_shift(study):
    grid = Instance("anchor", "anchor", {"gamma": 50.0}, {"gamma": [0.0, 3.0, np.inf]})
    [task] = fitted_tasks(study[2], {"ACTB": ["PKM", "RPL5", "CFL1"]}, [Design()], [grid])
    for setting, scores in enumerate(score(task).mse):
        errors = task.fits["anchor"].shift_errors(setting, task.shifts)
        for group in np.unique(task.split.group):
            assert scores[group] == pytest.approx(errors[task.split.group == group].mean())


def test_informed_methods_do_not_move_the_others_ranks(study, tmp_path):
    alone = run_study(TABLE, tmp_path, PLAIN)[0]
    assert alone["rankings"].read_text() == study[0]["rankings"].read_text()
    informed = study[0].table("informed").drop_duplicates("method").set_index("method")
    assert list(informed.extra_knowledge[["rob_id", "rob_id_gene", "rob_id_adapt"]]) == [
        "none",
        "gene",
        "test_x",
    ]


def test_the_informed_ranking_keeps_to_the_sample(tmp_path):
    files, *_ = run_study(TABLE, tmp_path, PLAIN + INFORMED, sample={"ACTB", "PKM"})
    assert files.table("informed").n_targets.max() == 2
    assert files.table("rankings").n_targets.max() == 6


@pytest.mark.parametrize("span", ["mean", "second_moment"])
def test_no_test_cells_y_reaches_a_fit_a_predictor_or_a_regime(span, tmp_path):
    definition = {"rule": "perturbed", "targets": ["ACTB"]}
    options = {"methods": PLAIN + INFORMED, "definition": definition, "repeats": 1, "span": span}
    _, [before], cells = run_study(TABLE, tmp_path / "before", **options)
    training = TABLE.perturbation == "control"
    for [label], [rows] in zip(before.draws.trained_on, before.draws.rows, strict=True):
        training[TABLE.index[TABLE.perturbation == cells.info.labels[label]][rows]] = True
    spoilt = TABLE.assign(
        ACTB=TABLE.ACTB.where(training, np.random.default_rng(0).uniform(0, 9, len(TABLE)))
    )
    _, [after], _ = run_study(spoilt, tmp_path / "after", **options)

    assert after.draws.predictors == before.draws.predictors
    np.testing.assert_array_equal(after.split.group, before.split.group)
    np.testing.assert_array_equal(after.split.overlap, before.split.overlap)
    for name, fits in before.fits.items():
        np.testing.assert_array_equal(after.fits[name].coef, fits.coef)
        assert (
            after.fits[name].shift_errors(0, after.shifts) != fits.shift_errors(0, before.shifts)
        ).all()


def test_a_draw_depends_on_names_and_the_seed_only(study, tmp_path):
    first = study[1][0].draws
    definition = {"genes": [first.target, *reversed(first.predictors)]}
    fewer = TABLE[TABLE.perturbation != "HIDDEN"][[*reversed(GENES), "perturbation"]]
    for seed in (0, 1):
        tasks = run_study(fewer, tmp_path, PLAIN[:1], definition, seed=seed)[1]
        [same] = [task.draws for task in tasks if task.draws.target == first.target]
        assert np.array_equal(same.rows, first.rows) == (seed == 0)


@pytest.mark.parametrize("seed", range(3))
def test_predictors_are_those_of_lasso_cv(seed, tmp_path):
    rng, genes = np.random.default_rng(seed), [f"G{i:02d}" for i in range(12)]
    values = rng.normal(0, 0.2, (262, 2)) @ rng.normal(0, 1, (2, 12)) + rng.normal(
        5, 0.4, (262, 12)
    )
    table = pd.DataFrame(values, columns=genes).assign(perturbation=["control"] * 250 + genes)
    controls = table[genes][:250]
    for target, order in order_predictors(panel_cells(table, tmp_path), genes[::3]).items():
        x, y = controls.drop(columns=target), controls[target]
        keys = pd.DataFrame({"size": abs(LassoCV(cv=5).fit(x, y).coef_), "r": x.corrwith(y).abs()})
        assert order == list(keys.sort_values(["size", "r"], ascending=False).index)


def test_rounding_picks_no_winner():
    errors = np.array([[1, 1 + 1e-9, 2, 1 + 1e-5], [0, 1e-20, 3, 3]]).T
    np.testing.assert_array_equal(ranks(errors).T, [[1.5, 1.5, 4, 3], [1.5, 1.5, 3.5, 3.5]])


def assert_no_silent_nan(files):
    for name in ("rankings_by_selection", "informed", "curves"):
        table = files.table(name)
        values = table.filter(regex="^(mse|rank)").astype(float)
        assert np.isfinite(values[table.note.isna()]).all(axis=None)
    assert np.isfinite(files.table("targets")[["mse", "rank"]]).all(axis=None)


def test_constant_and_collinear_genes(tmp_path):
    table = TABLE.assign(RPL5=1.7, RPS3=TABLE.ACTB)
    files, *_ = run_study(table, tmp_path, PLAIN + INFORMED, predictors=5)
    assert files.table("skipped")[["target", "reason"]].values.tolist() == [
        ["RPL5", "it is constant in the control cells"]
    ]
    assert files.table("statuses").query("method == 'ols'").status.tolist() == ["singular"]
    assert_no_silent_nan(files)


def test_spans_of_rank_zero_and_full_rank(tmp_path):
    unshifted = TABLE.assign(perturbation=np.random.default_rng(0).permutation(TABLE.perturbation))
    files, *_ = run_study(unshifted, tmp_path / "zero", PLAIN + INFORMED)
    assert files.table("rankings").no_span_share[0] > 0.9
    assert files.table("claims").reason.str.contains("training showed no shift").all()
    assert_no_silent_nan(files)
    files, *_ = run_study(TABLE, tmp_path / "full", PLAIN + INFORMED, predictors=1)
    assert set(files.table("draws").span_rank) == {1}
    assert "non_identifiable" not in set(pd.read_parquet(files["shifts"]).regime)
    assert_no_silent_nan(files)


def test_small_perturbations_are_tested_but_not_trained_on(tmp_path):
    place = TABLE.groupby("perturbation").cumcount()
    table = TABLE[place < TABLE.perturbation.map({"PKM": 1, "CFL1": 20}).fillna(999)]
    files, *_ = run_study(table, tmp_path, PLAIN + INFORMED, predictors=5)
    assert set(files.table("skipped")["item"]) == {"training on PKM"}
    shifts = pd.read_parquet(files["shifts"])
    assert "PKM" in set(shifts.perturbation) - set(shifts.trained_on)
    assert "CFL1" in set(shifts.trained_on) - set(shifts.perturbation[shifts.seen])
    assert_no_silent_nan(files)
    with pytest.raises(InputError, match="Lower `training_cells`"):
        run_study(table, tmp_path, training_cells=100)


def test_a_pair_that_includes_the_target_is_no_test_shift(tmp_path):
    files, *_ = run_study(TABLE.replace("HIDDEN", "ACTB+PKM"), tmp_path, predictors=5)
    pairs = pd.read_parquet(files["shifts"]).query("perturbation == 'ACTB+PKM'")
    assert set(pairs.target) == {"RPL5", "RPS3", "TPT1", "CFL1"}
    assert set(pairs.kind) == {"predictor"}


def test_side_studies(study, tmp_path):
    files, _, cells = study
    levels = {"scale": ["log1p", "linear"], "training_cells": [500]}
    coverage = {"predictors": 5, "perturbations": [1, 2, 5], "repeats": 3}
    variants = variants_of({"repeats": 2}, levels, coverage)
    orders = order_predictors(cells, cells.info.targets)
    tasks = fitted_tasks(cells, orders, [variant.design for variant in variants], PLAIN)
    out = Files(tmp_path)
    summarise_variants(tasks, list(CLASSES), variants, False, out)

    by_level = dict(list(out.table("sensitivity").groupby("level")))
    np.testing.assert_array_equal(by_level["log1p"].mse, files.table("rankings").mse)
    assert set(by_level["500"].note) == {"no task can be trained this way"}
    linear, control = np.expm1(TABLE.ACTB), TABLE.perturbation == "control"
    expected = (linear - linear[control].mean()) * TABLE.ACTB[control].std() / linear[control].std()
    np.testing.assert_allclose(cells.on_scale("linear").of(["ACTB"], 0)[:, 0], expected[control])

    table = out.table("coverage").query("kind == 'predictor' and method == 'ols'")
    mse = table.pivot(index="k", columns="shifts", values="mse")
    assert mse["all"][2] == pytest.approx((2 * mse.trained[2] + 3 * mse.never_trained[2]) / 5)
    assert np.isnan(mse.never_trained[5])
    assert table.query("shifts == 'all'").identifiable_share.is_monotonic_increasing


def test_icp_is_skipped_with_a_reason_where_it_has_too_many_subsets(tmp_path, monkeypatch):
    monkeypatch.setattr("robid.methods.icp.MAX_PREDICTORS", 2)
    rankings = run_study(TABLE, tmp_path)[0].table("rankings").query("method == 'icp'")
    assert rankings["rank"].isna().all()
    assert rankings.note.str.contains("8 subsets of 3 predictors").all()
