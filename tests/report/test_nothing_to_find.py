"""What is said of screens with nothing in them, and of one whose gain is known."""

import re

import numpy as np
import pandas as pd
import pytest

from robid.report.answers import describe_gain, write_answers
from robid.report.page import render_page
from tests.study.studies import PLAIN, study

GENES = [f"G{i}" for i in range(8)]
METHODS = [*PLAIN, "rob_id_auto", "rob_id_gate"]
SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 20))]


def screen(seed, shared=0.0, shift=-2.0):
    """Each gene has the variance 1, of which all genes share `shared`, and one perturbation."""
    rng = np.random.default_rng(seed)
    hidden = [f"HIDDEN{i}" for i in range(10)]
    labels = np.repeat(["control", *GENES, *hidden], [1000] + [80] * 18)
    values = rng.normal(0, (1 - shared) ** 0.5, (len(labels), len(GENES)))
    values += rng.normal(0, shared**0.5, (len(labels), 1)) + shift * (labels[:, None] == GENES)
    return pd.DataFrame(values, columns=GENES).assign(perturbation=labels)


def run(table, **settings):
    return study(table, METHODS, values="normalised", training_cells=20, **settings)


def page_text(results):
    page = render_page(results, {f"{name}.png": b"" for name in results.figures})
    return re.sub(r"(?s)<(pre|style)>.*?</\1>", "", page)


@pytest.mark.parametrize("seed", SEEDS)
def test_with_independent_genes_no_method_is_said_to_beat_the_control_mean(seed):
    results = run(screen(seed), selection=["fixed", "oracle", "cross_target"][seed % 3])
    assert describe_gain(results).startswith("No method predicts clearly better")
    assert "except" not in describe_gain(results)
    assert list(write_answers(results)) == ["Does the ranking change?", "Main doubt"]


@pytest.mark.parametrize("seed", SEEDS)
def test_with_shuffled_labels_the_ranking_is_not_said_to_change(seed):
    table = screen(seed, shared=0.5)
    table["perturbation"] = np.random.default_rng(seed).permutation(table.perturbation)
    results = run(table)
    answers = write_answers(results)
    assert list(answers) == ["Does the ranking change?", "Main doubt"]
    assert answers["Does the ranking change?"].startswith("That cannot be told")
    assert set(results.claims.verdict) == {"inconclusive"}
    # The genes have the covariance 0.5, and their scattered perturbed cells add to the variance.
    share = 80 / len(table)
    variance = 1 + 2**2 * share * (1 - share)
    unexplained = 1 - 3 * 0.5**2 / (variance * (variance + 2 * 0.5))
    ratios = results.table("gains", method="ols")
    assert ratios.ratio.mean() == pytest.approx(unexplained, abs=0.03)
    assert "for 8 of 8 genes" in describe_gain(results)


def test_a_screen_that_raises_its_genes_is_not_said_to_knock_them_down():
    results = run(screen(0, shared=0.5, shift=2))
    text = page_text(results) + repr(results)
    assert "earlier release" not in text
    assert "All 8 perturbations clearly raise the gene that they aim at." in text
    assert re.findall(r"(?i).{0,30}knock(?:ed|s)?[- ](?:down|out).{0,30}", text) == []
