"""The figure of each perturbation's shift of its own gene, on screens whose truth is known."""

import numpy as np
import pandas as pd
import pytest

import robid
from robid.analyses.own_shifts import judge_own_shifts, section
from tests.report.tables import NAN, made

OF_FOUR = "Of 4 perturbations, the gene that they aim at is"


def of_shifts(shifts, cells=200, names=None, genes=None, **more):
    names = names or [f"G{i}" for i in range(len(shifts))]
    rows = {
        "perturbation": names,
        "genes": genes or names,
        "n_cells": cells,
        "own_shift_sd": shifts,
        "note": "",
    }
    control = pd.DataFrame([{"role": "control", "perturbation": "control", "n_cells": 5000}])
    return made(labels=pd.concat([control, pd.DataFrame(rows).assign(role="perturbation")]), **more)


def names_on(axes):
    return [label.get_text() for label in axes.get_yticklabels()]


@pytest.mark.filterwarnings("ignore::robid.errors.ScreenWarning")
@pytest.mark.parametrize(("sign", "percentile"), [(-1, 10), (1, None)])
def test_an_idle_guide_is_named_even_after_the_knockdown_filter(sign, percentile):
    effects = {"NT": 0, "A_g1": 2, "A_g2": 0, "B_g1": 1, "B_g2": 3}
    guides = np.repeat(list(effects), [2000, 400, 400, 400, 400])
    values = np.random.default_rng(0).normal(20, 2, (len(guides), 3))
    cells = pd.DataFrame(values, columns=list("ABC"))
    for guide, effect in list(effects.items())[1:]:
        cells.loc[guides == guide, guide[0]] += 2 * sign * effect
    cells = cells.assign(guide=guides, perturbation=[guide.partition("_")[0] for guide in guides])
    screen = robid.load_screen(
        cells, values="normalised", split_by="guide", knockdown_percentile=percentile, min_cells=20
    )
    results = made(labels=screen.uns["robid"]["history"]["labels"])

    table = judge_own_shifts(results).set_index("name")
    truth = sign * pd.Series(effects)[table.index]
    np.testing.assert_allclose(table["shift"], truth, atol=0.2)
    by_gene, weak = results.figure("own_shifts").axes
    assert names_on(weak) == ["A_g2 (400)"]
    rows = names_on(by_gene)
    drawn = {x: rows[round(y)] for line in by_gene.lines[1:] for x, y in line.get_xydata()}
    assert drawn == dict(zip(table["shift"], table.gene, strict=True))
    direction = "higher" if sign > 0 else "lower"
    assert (
        section(results)
        .text[0]
        .startswith(f"{OF_FOUR} clearly {direction} for 3 and barely changed for 1.")
    )


@pytest.mark.parametrize("truth", [0, -0.5])
def test_chance_seldom_gives_a_wrong_verdict(truth):
    rng = np.random.default_rng(0)
    sizes = rng.integers(2, 300, 1500)
    table = judge_own_shifts(of_shifts([rng.normal(truth, 1, n).mean() for n in sizes], sizes))
    assert ((table.low < truth) & (truth < table.high)).mean() == pytest.approx(0.95, abs=0.02)
    shares = table.verdict.value_counts(normalize=True)
    assert shares.get("clear", 0) < (0.04 if truth else 0.005)
    assert shares["weak"] < 0.04 if truth else shares["weak"] > 0.8
    assert "weak" not in set(table.verdict[table.n_cells < 16])


def test_of_many_weak_ones_the_weakest_are_named():
    everything, weak = of_shifts(np.linspace(-0.3, 0, 1500)).figure("own_shifts").axes
    assert names_on(everything) == []
    assert names_on(weak) == [f"G{1499 - i} (200)" for i in range(25)]
    assert weak.get_title() == "25 weakest of 1,500 (cells)"


def test_a_few_of_which_none_is_weak_have_one_panel():
    results = of_shifts([-1, -5, 2, -2, NAN])
    [axes] = results.figure("own_shifts").axes
    assert names_on(axes) == ["G1", "G3", "G0", "G2"]
    assert section(results).text == [f"{OF_FOUR} clearly lower for 3 and clearly higher for 1."]
    assert "Not shown: 1 " in results.caption("own_shifts")


def test_labels_of_one_perturbation_are_joined_and_ids_become_symbols():
    names = ["ENSG00000000001", "ENSG00000000001", "ENSG00000000002_low", "sg7"]
    genes = ["MYC", "MYC", "ENSG00000000002", "ACTB"]
    tasks = {"target": ["ENSG00000000002"], "symbol": ["TP53"]}
    table = judge_own_shifts(of_shifts([0.1] * 4, 10, names, genes, tasks=tasks))
    assert table.set_index("name").n_cells.to_dict() == {"MYC": 20, "TP53_low": 10, "ACTB: sg7": 10}


def test_without_any_shift_the_figure_says_so_in_a_fold():
    results = of_shifts([NAN, NAN])
    assert "no perturbation" in results.figure("own_shifts").axes[0].texts[0].get_text()
    assert section(results).folded
    assert "own_shifts" not in made().figures
    assert section(made()) is None


def test_a_screen_that_kept_only_filtered_cells_owns_up():
    assert "before robid's filters" in of_shifts([-1.0]).caption("own_shifts")
    labels = of_shifts([-1.0]).labels.assign(note="after the filters")
    assert "after the filters" in made(labels=labels).caption("own_shifts")
