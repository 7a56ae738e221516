"""Where the optional test data lie, and seeded random problems."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import robid
from robid import methods
from robid.theory import EquivalentModels, LinearModel, Shift

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("ROBID_TEST_DATA", ROOT.parent / "shared" / "data"))
NO_DATA = "the optional test data are absent"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason=NO_DATA)
ESTIMATORS = [name for name in methods.__all__ if name != "LeaveOnePerturbationOut"]


@cache
def default_study(name):
    """The demo or the RPE1 cells at the default settings. Its users share an xdist group."""
    if name == "rpe1":
        return robid.run_study(DATA / "rpe1_drig10.csv", panel="drig10")
    return robid.run_study(name)


def assert_same_table(found, expected):
    found, expected = (table.reset_index(drop=True) for table in (found, expected))
    if "coef" in expected:
        coefs = (np.stack(table.pop("coef")) for table in (found, expected))
        np.testing.assert_allclose(*coefs, rtol=1e-9, atol=1e-11)
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-9, atol=1e-11)


def random_semidefinite(rng, d, rank=None):
    factor = rng.standard_normal((d, d if rank is None else rank))
    return factor @ factor.T / d


def random_model(rng, d):
    return LinearModel(
        rng.standard_normal(d), random_semidefinite(rng, d + 1) + 0.3 * np.eye(d + 1)
    )


def random_population(rng, d, rank):
    """A true model, its training shifts, and equivalent models among which it lies."""
    model = random_model(rng, d)
    shifts = [Shift(2 * rng.standard_normal(d)) for _ in range(rank)]
    c = np.linalg.norm(model.coef) * rng.uniform(1.01, 1.5)
    return model, shifts, EquivalentModels.of(model.moments(shifts), c=c)


def random_cells(seed, d, perturbations, strength=2.0):
    """X, y and labels, with unequal environments and a reference mean away from zero."""
    rng = np.random.default_rng(seed)
    model = random_model(rng, d)
    parts = {"control": model.sample(400, rng)}
    for e in range(perturbations):
        shift = Shift(strength * rng.standard_normal(d))
        parts[f"p{e}"] = model.sample(rng.integers(25, 90), rng, shift)
    cells = np.vstack(list(parts.values())) + rng.normal(3, 1, d + 1)
    labels = np.repeat(list(parts), [len(part) for part in parts.values()])
    order = rng.permutation(len(cells))
    return cells[order, :-1], cells[order, -1], labels[order]


def centred(x, y, labels):
    control = labels == "control"
    return x - x[control].mean(0), y - y[control].mean()
