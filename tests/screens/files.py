"""Small screens in the forms that users bring."""

import warnings

import anndata as ad
import numpy as np
import pandas as pd

import robid
from robid.errors import ScreenWarning
from robid.screens.preprocess import PreprocessingRequest, write_screen
from robid.settings.dataset import Preprocessing

GENES = ["RPL5", "RPS3", "ACTB", "TPT1", "PKM", "CFL1", "MALAT1"]
IDS = [f"ENSG{i:011d}" for i in range(1, len(GENES) + 1)]


def small_screen(seed=0, controls=150, cells=45):
    """Counts with knock-downs of all genes but the last, and of one that is not measured."""
    rng = np.random.default_rng(seed)
    targets = ["non-targeting", *GENES[:-1], "HIDDEN"]
    labels = rng.permutation(np.repeat(targets, [controls] + [cells] * (len(targets) - 1)))
    knocked = labels[:, None] == np.array(GENES)
    shared = rng.normal(0, 0.25, (len(labels), 2)) @ rng.normal(0.5, 0.6, (2, len(GENES)))
    level = np.array([60] * (len(GENES) - 1) + [900])
    efficiency = rng.uniform(0.05, 0.6, (len(labels), 1))
    counts = rng.poisson(level * np.exp(shared) * np.where(knocked, efficiency, 1))
    obs = pd.DataFrame(
        {"gene": pd.Categorical(labels), "batch": rng.integers(1, 4, len(labels))},
        index=pd.Index([f"cell{i}" for i in range(len(labels))], dtype=object),
    )
    var = pd.DataFrame({"gene_name": GENES}, index=IDS)
    return ad.AnnData(counts.astype(np.float32), obs=obs, var=var)


def log_normalised(counts):
    totals = counts.sum(1, keepdims=True, dtype=float)
    return np.log1p(counts / totals * np.median(totals))


def small_table(seed=0):
    """The same screen as a clean table of log-normalised values."""
    screen = small_screen(seed)
    table = pd.DataFrame(log_normalised(screen.X).round(4), columns=GENES)
    return table.assign(perturbation=screen.obs["gene"].astype(str).to_numpy())


def save(screen, path):
    with ad.settings.override(allow_write_nullable_strings=True):
        screen.write_h5ad(path)
    return path


def processed(path, tmp_path, strong=None, **settings):
    write_screen(
        path, PreprocessingRequest(Preprocessing(**settings), strong), tmp_path / "screen.h5ad"
    )
    return ad.read_h5ad(tmp_path / "screen.h5ad")


def load_with_warnings(data, **settings):
    """Return the screen, and the text of all the warnings that loading it raised."""
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always", ScreenWarning)
        screen = robid.load_screen(data, **settings)
    return screen, " ".join(str(w.message) for w in raised if w.category is ScreenWarning)


def assert_loads_as(data, clean, **settings):
    """Assert that the data give the labels and values of the `clean` counts, without a warning."""
    screen, warned = load_with_warnings(data, **settings)
    expected = robid.load_screen(clean)
    assert warned == ""
    assert list(screen.obs["perturbation"]) == list(expected.obs["perturbation"])
    np.testing.assert_allclose(screen[:, screen.var["perturbed"]].X, expected.X, atol=1e-4)
    return screen
