"""The main figures draw the values of the tables, each under its own label."""

import io
import re
from dataclasses import replace
from itertools import combinations, pairwise, product

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import same_color
from matplotlib.figure import Figure
from matplotlib.text import Text

from robid import Results
from robid.analyses.shared.charts import draw_rank_heat_maps
from robid.analyses.shared.drawing import add_legend, label_points, make_figure
from robid.methods.registry import ConfiguredMethod
from robid.report.figures import use_style
from robid.study.split import MAIN_ROWS
from tests.report.tables import ERRORS, NAN, made

WITH_MEAN = {"mean": (2.0, 2.0, 3.0)} | ERRORS
LABELS = {"mean": "Control mean", "ols": "OLS", "anchor": "Anchor", "rob_id": "Rob-ID"}


def random_table(value, **keys):
    table = pd.DataFrame(product(*keys.values()), columns=list(keys))
    low, middle, high = np.sort(np.random.default_rng(0).uniform(0.5, 2, (3, len(table))), axis=0)
    return table.assign(**{f"{value}_low": low, value: middle, f"{value}_high": high})


def test_the_summary():
    [axes] = (
        made({"ols": (3, 4, 2, 1), "anchor": (1, 5, NAN, 1.1), "rob_id": (1.1, 2, 2.6, 1.4)})
        .figure("summary")
        .axes
    )
    rows = {label.get_position()[1]: label.get_text() for label in axes.get_yticklabels()}
    drawn = {}
    for text in sorted(axes.texts, key=lambda text: text.get_position()[::-1]):
        bold = "!" * (text.get_weight() == "bold")
        drawn.setdefault(rows[text.get_position()[1]], []).append(text.get_text() + bold)
    assert list(drawn.items()) == [
        ("Rob-ID", ["1.10", "2.00!", "1.40", "2.60", "+40%!"]),
        ("Anchor", ["1.00!", "5.00", "1.10", "no shifts", "2.5×"]),
        ("OLS", ["3.00", "4.00", "1.00!", "2.00!", "3.0×"]),
    ]
    assert [label.get_text().split() for label in axes.get_xticklabels()][:4] == [
        ["A", "predictor", "is", "perturbed,", "identifiable"],
        ["A", "predictor", "is", "perturbed,", "non-identifiable"],
        ["Another", "gene", "is", "perturbed,", "identifiable"],
        ["Another", "gene", "is", "perturbed,", "non-identifiable"],
    ]


def test_the_curves_and_their_bands():
    table = random_table("mse", unseen=[0, 1], strength=[0.9, 0.1, 0.3, 0.5], method=LABELS)
    table = table.assign(band_low=table.mse / 1.1, band_high=table.mse * 1.1)
    figure = made(WITH_MEAN, {"focus": "anchor"}, curves=table).figure("curves")
    for axes, share in zip(figure.axes, (0, 1), strict=True):
        assert axes.get_title() == f"{share:.0%} in new directions"
        lines = {line.get_label(): line for line in axes.lines}
        for name, label in LABELS.items():
            rows = table[(table.unseen == share) & (table.method == name)].sort_values("strength")
            np.testing.assert_allclose(lines[label].get_xydata(), rows[["strength", "mse"]])
            colour = lines[label].get_c()
            [band] = [b for b in axes.collections if same_color(b.get_facecolor()[0][:3], colour)]
            edges = np.unique(band.get_paths()[0].vertices[:, 1])
            np.testing.assert_allclose(edges, np.unique(rows[["band_low", "band_high"]]))
        # In a tie, neither markers nor lines cover each other.
        assert len({line.get_markevery()[0] for line in lines.values()}) == len(LABELS)
        assert lines["Anchor"].get_zorder() < lines["Control mean"].get_zorder()
        assert lines["Anchor"].get_linewidth() > 2 * lines["Rob-ID"].get_linewidth()


def test_the_worst_case_under_each_rule():
    rules = ["fixed", "training", "cross_target", "oracle"]
    where = {"kind": ["other"], "regime": ["identifiable"]}
    table = random_table("mse", selection=rules, **where, method=LABELS)
    table = table.assign(worst_mse=table.mse_high)
    results = made(WITH_MEAN, {"selection": "training"}, rankings_by_selection=table)
    figure = results.figure("worst_case")
    assert figure.axes[1].get_title() == "Other shifts, identifiable"
    labels = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    for rule, line in zip(rules, figure.axes[1].lines, strict=True):
        np.testing.assert_allclose(line.get_xdata(), table.worst_mse[table.selection == rule])
        assert [labels[round(y)] for y in line.get_ydata()] == list(LABELS.values())


def test_the_forest_plot():
    kinds, regimes = ["predictor", "other"], ["identifiable", "non_identifiable"]
    table = random_table("ratio", kind=kinds, regime=regimes, method=sorted(LABELS), versus=LABELS)
    figure = made(WITH_MEAN, comparisons=table[table.method != table.versus]).figure("comparisons")
    names = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    table = table.replace({"method": LABELS}).set_index(["kind", "regime", "method", "versus"])
    for axes, kind in zip(figure.axes, kinds, strict=True):
        assert axes.get_title() == f"{kind.title()} shifts"
        assert axes.get_xlabel() == "Error / error of Rob-ID"
        assert len(axes.containers) == 2
        for drawn in axes.containers:
            points, _, [bars] = drawn
            regime = drawn.get_label().replace("-", "_")
            assert len(points.get_xydata()) == 3
            for (x, y), bar in zip(points.get_xydata(), bars.get_segments(), strict=True):
                expected = table.loc[kind, regime, names[round(y)], "rob_id"]
                np.testing.assert_allclose([bar[0, 0], x, bar[1, 0]], expected)


def test_the_ranks_of_many_methods_do_not_touch_and_stand_over_their_names():
    names = [f"method {i}" for i in range(14)]
    ranks = [
        {"row": "a screen, and its panel", "kind": kind, "regime": regime}
        | {"method": name, "rank": 10 + i / 10}
        for kind, regime in MAIN_ROWS
        for i, name in reversed(list(enumerate(names)))
    ]
    with use_style(9):
        figure = draw_rank_heat_maps(pd.DataFrame(ranks), list(map(ConfiguredMethod, names)), "")
        figure.draw_without_rendering()
    axes = figure.axes[2]
    boxes = [text.get_window_extent() for text in axes.texts]
    assert all(left.x1 + 2 < right.x0 for left, right in pairwise(boxes))
    above = {text.get_position()[0]: text.get_text() for text in axes.texts}
    shown = {label.get_text(): above[label.get_position()[0]] for label in axes.get_xticklabels()}
    assert shown == {name: f"{10 + i / 10:.1f}" for i, name in enumerate(names)}
    assert [label.get_text() for label in axes.get_yticklabels()] == ["a screen, and its panel"]


def test_the_labels_of_crowded_points_cover_neither_each_other_nor_the_points():
    points = np.random.default_rng(0).normal(0, 0.02, (8, 2))
    with use_style(9):
        figure, [[axes]] = make_figure(1, 1, 4, "")
        axes.set(xlim=(-1, 1), ylim=(-1, 1))
        label_points(axes, points, [f"GENE{i}" for i in range(8)])
        figure.draw_without_rendering()
    boxes = [text.get_bbox_patch().get_window_extent() for text in axes.texts]
    ends = [line.get_path().vertices[-1] for line in axes.patches]  # they stop just short
    np.testing.assert_allclose(ends, points, atol=0.02)
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert not any(box.count_contains(axes.transData.transform(points)) for box in boxes)


def test_a_worst_case_below_the_mean_error_has_its_line_on_the_right():
    row = {"selection": "fixed", "kind": "predictor", "regime": "identifiable", "method": "ols"}
    results = made(rankings_by_selection=[row | {"mse": 3.0, "worst_mse": 2.0}])
    [(point, _, [line])] = results.figure("worst_case").axes[0].containers
    assert list(point.get_xdata()) == [2]
    assert list(line.get_segments()[0][:, 0]) == [2, 3]


def test_text_in_an_svg_has_the_glyphs_of_matplotlibs_own_font():
    def glyphs(figure):
        svg = io.StringIO()
        figure.savefig(svg, format="svg")
        shapes = dict(re.findall(r'<path id="(DejaVu[^"]*)" d="([^"]*)"', svg.getvalue()))
        ours = svg.getvalue().partition("<!-- Figure 2: best method -->")[2].partition("</g>")[0]
        return [shapes.get(name) for name in re.findall(r'href="#([^"]*)"', ours)]

    plain = Figure()
    plain.text(0, 0, "Figure 2: best method")
    expected = glyphs(plain)
    figure = made(ERRORS).figure("summary")
    figure.text(0, 0, "Figure 2: best method")
    assert len(expected) > 15
    assert glyphs(figure) == expected


def test_an_indefinite_drig_sets_no_axis():
    errors = WITH_MEAN | {"drig": (1, 1, 1)}
    shifts = {"kind": ["predictor"], "regime": ["identifiable"], "method": errors}
    tables = {
        "curves": random_table("mse", unseen=[0], strength=[0.1, 0.9], method=errors),
        "comparisons": random_table("ratio", **shifts).assign(versus="rob_id"),
        "planted": random_table("mse", size=[0, 1], **shifts),
    }
    for name, table in tables.items():
        columns = table.filter(regex="^(mse|ratio)").columns
        table.loc[table.method == "drig", columns] *= 1000
        figure = made(errors, **{name: table}).figure(name)
        axes = figure.axes[0]
        low, high = axes.get_xlim() if name == "comparisons" else axes.get_ylim()
        others = table.loc[~table.method.isin(["drig", "rob_id"]), columns[1]]
        assert low < others.min() < others.max() < high < 5
        texts = " ".join(text.get_text() for text in figure.findobj(Text))
        assert "DRIG (off the scale)" in texts or "→" in texts


@pytest.mark.parametrize("labels", [["W" * 12] * 7, ["A long name " * 12] * 3, ["Short"] * 40])
def test_no_legend_is_cut_off(labels):
    with use_style(9):
        figure, [[axes]] = make_figure(1, 1, 3, "")
        add_legend(figure, {i: {"label": label} for i, label in enumerate(labels)})
        figure.draw_without_rendering()
    box = figure.legends[0].get_window_extent()
    assert 0 <= box.x0 < box.x1 <= figure.bbox.width
    assert 0 <= box.y0 < box.y1 <= axes.get_tightbbox().y0


def test_long_labels_do_not_push_the_headings_together():
    results = made(WITH_MEAN)
    long = "with a long name " * 3
    methods = [replace(method, title=f"{method.name} {long}") for method in results.about.methods]
    figure = Results(replace(results.about, methods=methods), results.files).figure("summary")
    boxes = [label.get_window_extent() for label in figure.axes[0].get_xticklabels()]
    assert all(left.x1 < right.x0 for left, right in pairwise(boxes))
