"""Screens and responses that need care before a model is fitted: drugs, and computed scores."""

import numpy as np
import pytest

import robid
from robid import InputError, ModelWarning
from tests.model.test_honesty import idle_labels, named
from tests.study.simulated import screen_of

DRUGS = ["Dexamethasone", "JQ1", "drug_1", "drug_2", "5-FU 10uM", "Nutlin-3a"]
GENES = ["FKBP5", "MYC", "CDKN1A", "MDM2"]


def simulate_drugs(column="perturbation", control="control"):
    """Return logs in which each drug moves all genes, and FKBP5 follows MYC with the slope 0.5."""
    rng = np.random.default_rng(0)
    sizes = [200] + [40] * len(DRUGS)
    values = rng.normal(4, 0.3, (sum(sizes), 4))
    values += np.repeat(rng.normal(0, 0.2, (len(sizes), 4)), sizes, axis=0)
    values[:, 0] = 2 + 0.5 * values[:, 1] + rng.normal(0, 0.1, len(values))
    return screen_of(values, GENES, **{column: np.repeat([control, *DRUGS], sizes)})


def assert_fits_the_drugs(data, **settings):
    model = robid.fit_model(data, "FKBP5", 1, **settings)
    assert model.predictors == ["MYC"]
    assert model.predictor.base.coef == pytest.approx([0.5], abs=0.05)
    assert model.validation.query("kind == 'other'")["n_perturbations"].max() == len(DRUGS)
    assert sorted(model.evaluate(data, **settings)["perturbation"]) == sorted(DRUGS)


@pytest.mark.filterwarnings("ignore:No column names a measured gene")
@pytest.mark.parametrize("as_table", [False, True])
def test_a_drug_screen_fits(as_table):
    cells = simulate_drugs()
    assert_fits_the_drugs(cells.to_df().join(cells.obs) if as_table else cells)


@pytest.mark.filterwarnings("error")
def test_a_drug_screen_fits_with_its_own_names_for_the_column_and_the_controls():
    assert_fits_the_drugs(simulate_drugs("compound", "DMSO"), label="compound", control="DMSO")


@pytest.mark.parametrize("name", ["{} inhibitor", "{}_agonist", "anti-{}"])
def test_a_drug_that_is_named_after_a_gene_does_not_perturb_that_gene(name):
    cells = simulate_drugs()
    drugs = cells.obs["perturbation"].astype(str)
    renamed = dict(zip(drugs.unique()[-2:], map(name.format, ["MYC", "FKBP5"]), strict=True))
    cells.obs["perturbation"] = drugs.replace(renamed)
    model = robid.fit_model(cells, "FKBP5", ["MYC"])
    assert (model.trained_on, model.n_cells) == ([], cells.n_obs)


def test_a_screen_whose_only_measured_perturbation_has_few_cells_fits():
    cells = simulate_drugs()
    cells.obs.iloc[-8:, 0] = "MYC"
    cells.X[-8:, 1] -= 2
    assert robid.fit_model(cells, "FKBP5", ["MYC"]).trained_on == ["MYC"]


def simulate_score():
    """Return independent genes, and a score that is a noisy mean of G1, G2 and G3."""
    rng = np.random.default_rng(0)
    label = idle_labels(200, 8, 30)
    cells = named(rng.normal(4, 0.5, (len(label), 12)), label)
    cells.obs["score"] = cells.X[:, 1:4].mean(axis=1) + rng.normal(0, 0.1, len(label))
    return cells


def test_unmeasured_genes_of_exclude_are_named_and_passed_over():
    cells = simulate_score()
    with pytest.warns(ModelWarning, match="ignored: IFIT1, MX1"):
        model = robid.fit_model(cells, "score", 3, exclude=["G1", "IFIT1", "G2", "MX1"])
    assert [gene.symbol for gene in model.normalisation.excluded] == ["G1", "G2"]
    with pytest.warns(ModelWarning), pytest.raises(InputError, match="None of the genes"):
        robid.fit_model(cells, "score", 3, exclude=["IFIT1"])
