"""Several doses of each knock-down: new shifts in a direction that training has shown."""

import re

import numpy as np
import pytest

import robid
from robid.analyses.shared.metadata import StudyMetadata
from tests.study.simulated import GENES, screen_of
from tests.study.studies import study
from tests.support import DATA, needs_data

CAUSAL, DOSES = np.array([0.8, -0.5, 0.4, 0.0]), (1.0, 1.5, 2.0)
NOISE = 0.3**2 + 0.3**2  # of Y given its causes: the confounder's part, and its own


def dosed(strangers=0, seed=0):
    rng = np.random.default_rng(seed)
    names = [*GENES[:4], *(f"far{i}" for i in range(strangers))]
    gene = np.repeat(["control", *names], [3000] + [600] * len(names))
    dose = np.where(gene == "control", 0, np.resize(DOSES, len(gene)))
    hidden = rng.normal(0, 0.3, (len(gene), 1))
    x = hidden + rng.normal(0, 0.2, (len(gene), 4))
    x -= dose[:, None] * (gene[:, None] == np.array(GENES[:4]))
    y = x @ CAUSAL + hidden[:, 0] + rng.normal(0, 0.3, len(gene))
    return screen_of(8 + np.column_stack([x, y]), GENES, perturbation=gene, dose=dose)


def dose_study(cells, **settings):
    panel = {"genes": GENES[:4], "targets": ["Y"]}
    options = {"split_by": "dose", "panel": panel, "predictors": 4, "training_cells": 100}
    return study(cells, ["mean", "ols", "anchor", "rob_id"], **options | settings)


@pytest.fixture(scope="module")
def results():
    return dose_study(dosed(), repeats=5, method_settings={"anchor": {"gamma": 1000}})


def test_every_dose_takes_its_turn_and_its_siblings_are_identifiable(results):
    assert results.draws.trained_on.nunique() == 4 * 3
    shifts = results.shifts.astype({"perturbation": str, "trained_on": str})
    same_gene = shifts.perturbation.str[0] == shifts.trained_on.str[0]
    assert list(shifts.seen) == list(shifts.perturbation == shifts.trained_on)
    assert (shifts.regime[same_gene & ~shifts.seen] == "identifiable").mean() >= 0.95
    assert set(shifts.regime[~same_gene]) == {"non_identifiable"}


def test_anchor_regression_nears_the_causal_error_on_new_doses(results):
    where = {"shifts": "never_trained", "kind": "predictor", "regime": "identifiable"}
    errors = results.table("rankings_by_training", **where).set_index("method").mse
    assert errors["anchor"] < 1.1 * NOISE < errors["mean"] / 3


@pytest.mark.parametrize(("strangers", "bounded"), [(9, False), (10, True)])
def test_bounds_count_siblings_as_one(strangers, bounded):
    """At level 0.9 it takes ten perturbations. Nine have 27 environments, and are too few."""
    bounds = dose_study(dosed(strangers)).table("bounds", kind="other", method="ols")
    assert list(bounds.bound.notna()) == [bounded]


def test_bounds_pool_the_cells_of_a_single_pair_of_siblings():
    """Of two unmeasured genes only one has two doses, and it still weighs as much as the other."""
    cells = dosed(2)
    label, y = cells.obs["perturbation"], cells[:, "Y"].X[:, 0]
    cells.obs["dose"] = np.where((label == "far0") & (cells.obs["dose"] == 2), 2, 1)
    squares = (y - y[label == "control"].mean()) ** 2
    expected = np.mean([squares[label == name].mean() for name in ("far0", "far1")])
    bounds = dose_study(cells, repeats=1).table("bounds", kind="other", method="mean")
    assert bounds.mse.item() == pytest.approx(expected, rel=1e-5)


def test_a_loaded_screen_keeps_its_siblings():
    cells = dosed(10)
    again = dose_study(robid.load_screen(cells, split_by="dose"), split_by=[], min_cells=30)
    assert again.bounds.equals(dose_study(cells).bounds)


def test_terms_replace_whole_words_and_leave_code_alone():
    terms = {"gene": "sensor", "knock-down": "experiment"}
    metadata = StudyMetadata("", "", None, [], source={"terms": terms})
    text = "A knock-down of two Genes, in general, is no `gene` nor rob_id_gene."
    expected = "An experiment of two Sensors, in general, is no `gene` nor rob_id_gene."
    assert metadata.worded(text) == expected


@needs_data
@pytest.mark.slow
def test_the_light_tunnel(tmp_path):
    """The expected errors are from a separate implementation, with other draws."""
    tunnel = robid.run_study(DATA / "lt_interventions_standard_v1.zip", dataset="light_tunnel")
    errors = tunnel.table("rankings_by_training", shifts="never_trained")
    errors = errors.pivot(index=["kind", "regime"], columns="method", values="mse")
    expected = {
        ("predictor", "identifiable"): [1.01, 0.68, 0.37, 1.00, 0.25],
        ("predictor", "non_identifiable"): [1.01, 0.70, 0.77, 1.01, 0.42],
        ("other", "identifiable"): [1.50, 0.74, 0.74, 1.57, 0.82],
        ("other", "non_identifiable"): [6.7, 0.37, 0.42, 6.5, 0.56],
    }
    methods = ["mean", "ols", "anchor", "rob_id", "rob_id_gate"]
    np.testing.assert_allclose(errors.loc[list(expected), methods], list(expected.values()), 0.15)
    tunnel.write(tmp_path, dpi=30, pdf=False)
    page = re.sub(
        r'base64,[^"]*|<pre>.*</pre>', "", (tmp_path / "report.html").read_text(), flags=re.S
    )
    assert re.findall(r"(?i).{0,30}\b(?:genes?\b|knock).{0,30}", page + repr(tunnel)) == []
