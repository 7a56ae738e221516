"""The regimes follow the true shifts, and no test cell's Y decides anything but its score."""

import numpy as np
import pandas as pd
import pytest

from robid.settings.study import Design, Scoring
from robid.study.experiment import make_experiments
from robid.study.split import IDENTIFIABLE, NON_IDENTIFIABLE, classify_shifts
from robid.study.variants import DesignVariant
from tests.study.simulated import GENES, batch_screen, screen_of
from tests.study.studies import cells_of, experiment_of, study

CELLS, LENGTH, CONTROLS, EACH = 120, 3, 2000, 10


def unit(vector):
    return vector / np.linalg.norm(vector)


def called_identifiable(d, seed):
    """The regimes of shifts along G0's, and of shifts whose overlap with it is 0 to 0.7."""
    rng, genes = np.random.default_rng(seed), [f"G{k}" for k in range(d)]
    directions = {gene: unit(rng.standard_normal(d)) for gene in genes}
    along = directions["G0"]
    for i, overlap in enumerate([0, 0.3, 0.5, 0.6, *[0.7] * (EACH - 4)]):
        across = rng.standard_normal(d)
        across = unit(across - along * (along @ across))
        directions[f"outside{i}"] = np.sqrt(overlap) * along + np.sqrt(1 - overlap) * across
        directions[f"inside{i}"] = (-1) ** i * along
    sizes = [CONTROLS, *[CELLS] * len(directions)]
    x = np.repeat([np.zeros(d), *directions.values()], sizes, 0) * LENGTH
    x += rng.standard_normal(x.shape)
    values = 10 + np.column_stack([x, x[:, 0] + rng.standard_normal(len(x))])
    screen = screen_of(
        values, [*genes, "Y"], perturbation=np.repeat(["control", *directions], sizes)
    )
    cells = cells_of(screen, genes=[*genes, "Y"])
    ids = {symbol: gene for gene, symbol in cells.panel.symbols.items()}
    design = Design(predictors=d, train_on=["G0"], repeats=3, training_cells=20)
    [one] = make_experiments(
        cells, {ids["Y"]: [ids[gene] for gene in genes]}, [DesignVariant(design)]
    )
    names = np.take(cells.perturbations.labels, one.shifts.labels)
    regimes = pd.DataFrame(classify_shifts(one, Scoring()).regime, columns=names)
    return [regimes.filter(regex=f"^{name}").to_numpy() for name in ("inside", "outside", "G0$")]


@pytest.mark.parametrize("d", [3, 8, 30])
def test_regimes_follow_the_true_overlap(d):
    inside, outside, trained = map(
        np.concatenate, zip(*(called_identifiable(d, seed) for seed in range(10)), strict=True)
    )
    shares = np.mean(inside == IDENTIFIABLE), np.mean(outside == NON_IDENTIFIABLE)
    print(f"d = {d}: {shares[0]:.1%} inside and {shares[1]:.1%} outside are called right")
    assert min(shares) >= 0.95
    assert set(trained.ravel()) == {IDENTIFIABLE}


@pytest.mark.parametrize(
    "design",
    [
        {"adjust": ["batch", "depth"], "repeats": 1},
        {"adjust": ["depth"], "scale": "sqrt", "train_on": ["A", "B"], "training_cells": "all"},
    ],
    ids=["drawn", "all"],
)
@pytest.mark.usefixtures("lean")
def test_a_test_cells_y_moves_only_its_targets_oracle(design):
    """Y is no other task's predictor, or their errors would read it, and so `cross_target`."""
    screen, settings = batch_screen(), design | {"predictors": 3}
    one = experiment_of(cells_of(screen, genes=GENES), "Y", **settings)
    labels = screen.obs.perturbation.to_numpy()
    test = labels != "control"
    for trained_on, rows in zip(one.draws.trained_on, one.draws.rows, strict=True):
        for label, own in zip(trained_on, rows, strict=True):
            test[np.flatnonzero(labels == one.cells.perturbations.labels[label])[own]] = False
    spoilt = screen.copy()
    spoilt.X[test, -1] = 9 - screen.X[test, -1]
    before, after = (
        study(own, ["ridge", "anchor", "rob_id"], panel=GENES, **settings)
        for own in (screen, spoilt)
    )

    for name in ("tasks", "draws", "spans", "shifts", "coefficients"):
        old, new = (results.table(name, target="Y") for results in (before, after))
        assert len(old)
        pd.testing.assert_frame_equal(new, old, check_exact=True)
    old, new = (results.table("selected", target="Y") for results in (before, after))
    assert set(old.selection[old.setting != new.setting]) == {"oracle"}
    old, new = (results.table("errors", target="Y") for results in (before, after))
    assert (old.mse != new.mse).all()
