"""Whoever does what `predict` or `evaluate` advises gets the right numbers, and no complaint."""

import re
import warnings
from functools import cache

import anndata as ad
import numpy as np
import pandas as pd
import pytest

import robid
from robid.cli import main
from robid.tables import read_tsv
from tests.advice import complain, read_flags, read_keywords
from tests.model.test_honesty import independent_share, words
from tests.model.test_scale import changed, logs, simulate_cut_logs, thinned
from tests.screens.files import save

pytestmark = pytest.mark.usefixtures("quick_fits")
TRAINING, NEW = independent_share(0), independent_share(1)
TRAINING.obs.iloc[-30:, 0] = NEW.obs.iloc[-30:, 0] = "Y"  # so that `load_screen` keeps it
GENES, LABELS = NEW.var_names, NEW.obs["perturbation"]
PREDICTORS = ["G1", "G2"]
LOGS = changed(NEW, lambda x: logs(x, np.median(TRAINING.X.sum(axis=1))))  # as in training


def fit(cells, predictors=PREDICTORS):
    return robid.fit_model(cells, "Y", predictors)


@cache
def get_model():
    return fit(TRAINING)


def predict_by_hand(model, counts):
    """Scale the counts by their total over the training genes without Y, and predict from them."""
    table = counts.to_df()
    totals = table[[gene.symbol for gene in model.normalisation.genes]].sum(axis=1)
    shares = table[model.predictors].div(totals, axis=0).to_numpy()
    return model.predictor.predict(np.log1p(model.normalisation.target_sum * shares))


def assert_predicts(model, cells, **options):
    expected = predict_by_hand(model, cells)
    np.testing.assert_allclose(model.predict(cells, **options), expected, rtol=1e-5)


def with_zeros(genes):
    return changed(NEW, lambda x: x * ~GENES.isin(genes))


def with_names(x, names):
    return ad.AnnData(x, NEW.obs, pd.DataFrame({"gene_name": names}).rename(index=str))


SAME_GENES = "Give the same genes as in training"
# The words of a complaint that asks for the complete raw counts, and cells that cause it.
INCOMPLETE = {
    "another name": (
        "needs G1, G2, .* Rename them",
        with_names(NEW.X, GENES.str.replace("G", "H")),
    ),
    "a name twice": (
        "named G2. Keep one of each",
        with_names(np.column_stack([NEW.X, NEW.X[::-1, 2]]), [*GENES, "G2"]),
    ),
    "a NaN": (
        "Cell 1 has a NaN.* Correct",
        changed(NEW, lambda x: x + np.where(x == x[0, 1], np.nan, 0)),
    ),
    "cut logs": ("such as Y, were removed.* Give the original file", LOGS[:, 1:]),
    "an empty predictor": ("G2 is zero in all .* Give the gene's counts", with_zeros(["G2"])),
    "too few genes to check": (f"Too few genes are left.* {SAME_GENES}", NEW[:, :3]),
    "some genes lacking": (f"may be off by that factor. {SAME_GENES}", NEW[:, :42]),
    "some genes filled": (f"{SAME_GENES}.* To predict anyway", with_zeros(GENES[42:])),
    "most genes lacking": ("Give values that have the genes of the training data", NEW[:, :20]),
}


@pytest.mark.parametrize("case", INCOMPLETE)
def test_giving_the_complete_counts(case):
    advice, cells = INCOMPLETE[case]
    assert re.search(advice, complain(get_model().predict, cells))
    assert_predicts(get_model(), NEW)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cells", "shared"),
    [
        (NEW[:, [0, 1, 3]], ["Y", "G1", "G3"]),
        (NEW[:, :3], GENES[:3]),
        (NEW[:, :42], GENES[:42]),
        (with_zeros(GENES[42:]), GENES[:42]),
    ],
    ids=["a predictor lacking", "too few genes to check", "some genes lacking", "some filled"],
)
def test_training_on_the_genes_that_both_files_have(cells, shared):
    assert "train on the genes that both files have" in complain(get_model().predict, cells)
    assert_predicts(fit(TRAINING[:, shared], list(shared[1:3])), cells)


@pytest.mark.parametrize(("rows", "finding"), [(1000, "all 1,000 cells"), (3, "every cell")])
def test_a_predictor_of_zeros_gets_its_counts_or_leaves_the_training_data(rows, finding):
    cells = with_zeros(["G2"])[:rows]
    message = complain(get_model().predict, cells)
    assert re.search(f"G2 is zero in {finding}.* counts, or remove it from the training", message)
    assert_predicts(get_model(), NEW[:rows])
    assert_predicts(fit(TRAINING[:, GENES != "G2"], ["G1"]), cells)


@pytest.mark.parametrize("value", [np.nan, np.inf, -1])
def test_removing_the_cell_that_is_named(value):
    cells = NEW.copy()
    cells.X[6, 1] = value
    message = complain(get_model().predict, cells, values="counts")
    [number] = re.findall(r"Cell (\d+) has .* remove such cells", message)
    assert_predicts(get_model(), cells[np.arange(cells.n_obs) != int(number) - 1])


def test_removing_the_cells_without_counts():
    cells = NEW.copy()
    cells.X[:2] = 0
    assert "2 cells have no counts, and get NaN. Remove" in complain(get_model().predict, cells)
    assert_predicts(get_model(), cells[2:])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("training", "target", "predictor", "finding"),
    [
        (TRAINING, "Y", "G30", "The data lack G30"),
        (TRAINING, "G30", "G1", "totals include G30"),
        (TRAINING[:, :40], "Y", "G1", r"training lacked make up \d+% .*G50"),
    ],
    ids=["a predictor", "the response", "further genes"],
)
def test_the_original_file_in_place_of_a_loaded_screen(training, target, predictor, finding):
    model = robid.fit_model(training, target, [predictor])
    message = complain(model.predict, robid.load_screen(NEW))
    assert re.search(f"{finding}.* Give the original file", message)
    assert_predicts(model, NEW)


def test_counts_for_a_model_of_logs_are_normalised_or_get_a_model_of_counts():
    model = fit(changed(TRAINING, logs)[:, :40])
    assert "Normalise them as the training data were, or train on raw counts" in complain(
        model.predict, NEW
    )
    errors = (model.predict(changed(NEW, logs)[:, :40]) - logs(NEW.X)[:, 0]) ** 2
    assert errors.mean() == pytest.approx(logs(NEW.X)[:, 0].var(), rel=0.1)  # Y is independent
    assert_predicts(get_model(), NEW)


def test_logs_are_normalised_as_in_training_and_keep_all_its_genes():
    model, cells = fit(simulate_cut_logs(0)), simulate_cut_logs(1)
    assert "normalised as those were" in complain(model.predict, simulate_cut_logs(1, total=600))
    assert "all the genes of the training data" in complain(model.predict, cells[:, PREDICTORS])
    np.testing.assert_allclose(model.predict(cells), model.predictor.predict(cells.X[:, 1:3]))


def test_a_screen_whose_scale_nothing_confirms_gets_all_genes():
    fractions = changed(NEW, lambda x: 1.37 * x)
    screen = robid.load_screen(fractions, values="counts")[:, ["Y", *PREDICTORS]]
    assert "all the genes of the training data" in complain(get_model().predict, screen)
    assert_predicts(get_model(), fractions, values="counts")


def test_another_type_of_cell_gets_a_model_of_its_own():
    def to_other_type(cells):
        return changed(cells, lambda x: x * np.where(GENES == "G50", 50, 1))

    assert "fit a model on that type" in complain(get_model().predict, to_other_type(NEW))
    assert_predicts(fit(to_other_type(TRAINING)), to_other_type(NEW))


def test_shallow_cells_are_evaluated_or_get_a_model_of_their_own():
    cells = thinned(NEW, 0.4)
    message = complain(get_model().predict, cells)
    assert re.search("`evaluate` measures them.* fit on cells with as few counts", message)
    with pytest.warns(robid.ModelWarning, match="larger errors"):  # which is still true
        assert get_model().evaluate(cells)["mse"].gt(0).all()
    assert_predicts(fit(thinned(TRAINING, 0.4)), cells)


def test_a_response_of_zeros_gets_its_values():
    assert "give data that have its values" in complain(get_model().evaluate, with_zeros(["Y"]))
    assert get_model().evaluate(NEW)["mse"].gt(0).all()


@pytest.mark.parametrize(
    "cells", [NEW[391:], NEW[LABELS.isin(["control", "Y"])]], ids=["9 controls", "only Y"]
)
def test_cells_that_cannot_be_evaluated_are_predicted_or_completed(cells):
    message = complain(get_model().evaluate, cells)
    [(controls, other)] = re.findall(r"at least (\d+) control cells.* use `(\w+)`", message)
    found = getattr(get_model(), other)(cells)
    np.testing.assert_allclose(found, predict_by_hand(get_model(), cells), rtol=1e-5)
    enough = NEW[400 - int(controls) : 430]
    assert list(get_model().evaluate(enough, centre=True)["perturbation"]) == ["G1"]


class InPython:
    """Calls the model's methods. Its options are keywords."""

    def complain(self, command, cells, options=()):
        return complain(self.run, command, cells, options)

    def run(self, command, cells, options):
        """Return the predictions, or each perturbation's error."""
        result = getattr(get_model(), command)(cells, **dict(options))
        return result if command == "predict" else result["mse"]

    def read_options(self, message):
        return list(read_keywords(message).items())


class InShell:
    """Does the same with the `robid` command. Its options are flags."""

    def __init__(self, tmp_path, capsys):
        self.folder, self.capsys = tmp_path, capsys
        get_model().save(tmp_path / "model.json")

    def complain(self, command, cells, options=()):
        files = [self.folder / "model.json", save(cells.copy(), self.folder / "cells.h5ad")]
        with warnings.catch_warnings(action="always", category=robid.ModelWarning):
            main([command, *map(str, files), "--output", str(self.folder / "out.tsv"), *options])
        return self.capsys.readouterr().err

    def run(self, command, cells, options):
        assert self.complain(command, cells, options) == ""
        return read_tsv(self.folder / "out.tsv")["prediction" if command == "predict" else "mse"]

    def read_options(self, message):
        return [word for flag in read_flags(message) for word in flag]


@pytest.fixture(params=["in Python", pytest.param("in the shell", marks=pytest.mark.slow)])
def user(request, tmp_path, capsys):
    return InPython() if request.param == "in Python" else InShell(tmp_path, capsys)


def test_predicting_anyway(user):
    cells = with_zeros(["G2"])
    options = user.read_options(user.complain("predict", cells))
    expected = predict_by_hand(get_model(), cells)
    np.testing.assert_allclose(user.run("predict", cells, options), expected, rtol=1e-5)


def test_subtracting_the_gap_between_the_controls(user):
    cells = changed(NEW, lambda x: x * np.where(GENES == "Y", 3, 1))
    options = user.read_options(user.complain("evaluate", cells))
    errors = user.run("evaluate", cells, options)
    assert errors.mean() < get_model().evaluate(NEW)["mse"].mean()  # a larger Y varies less


@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_turning_rescaling_off_and_on_again(command, user):
    expected = InPython().run(command, NEW, ())
    options = user.read_options(user.complain(command, LOGS[:, :40]))
    np.testing.assert_allclose(user.run(command, LOGS[:, :40], options), expected, rtol=1e-5)
    for cells, advice in [
        (NEW, "must be rescaled .* Leave out"),
        (LOGS[:, 1:], "The data lack Y.* give raw counts and leave out"),
        (changed(NEW, logs), "exceed the total .* raw counts, and leave out"),
    ]:
        message = user.complain(command, cells, options)
        assert re.search(advice, message)
        assert user.read_options(message)[:1] == options
    np.testing.assert_allclose(user.run(command, NEW, ()), expected, rtol=1e-5)


@pytest.mark.slow
def test_what_the_printed_model_asks_of_new_files():
    model = fit(changed(TRAINING, logs)[:, :40])
    assert "a new file needs all of them" in words(model)
    assert "but over 39" in complain(model.predict, changed(NEW, logs)[:, :3])
    assert model.predict(changed(NEW, logs)[:, :40]).notna().all()

    model, cells = fit(simulate_cut_logs(0, genes=5)), simulate_cut_logs(1, genes=5)
    assert "Make sure that new data are normalised as the training data were" in words(model)
    np.testing.assert_allclose(model.predict(cells), model.predictor.predict(cells.X[:, 1:3]))
