"""A simulated CRISPRi screen, for trying the workflow offline.

Log expression follows a linear network with hidden confounders, and counts are Poisson. A
knock-down of a measured gene lowers that gene and spreads through the network. One of an
unmeasured gene moves the confounders, and so every gene directly.
"""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData

from ..files.writing import atomic
from ..settings.dataset import Simulation
from .read.obs import make_storable, write_elements

CONFOUNDERS = 3
FAINT_GENES = 4  # perturbed, but too faint to be non-zero in every control
BACKGROUND_GENES = 100


def simulate_screen(settings: Simulation) -> AnnData:
    """Return raw counts, with `cells` cells for each knock-down and `genes`
    well-expressed genes.
    """
    genes = settings.genes
    unmeasured = settings.unmeasured
    controls = settings.controls
    cells = settings.cells
    rng = np.random.default_rng(settings.seed)
    perturbed = genes + FAINT_GENES
    width = perturbed + BACKGROUND_GENES
    symbols = [f"SIM{i + 1}" for i in range(width)]
    names = ["non-targeting", *symbols[:perturbed], *(f"HIDDEN{i + 1}" for i in range(unmeasured))]
    label = rng.permutation(
        np.repeat(np.arange(len(names)), [controls] + [cells] * (len(names) - 1))
    )

    edges = np.triu(rng.random((perturbed, perturbed)) < 3 / perturbed, 1)
    network = np.zeros((width, width))
    network[:perturbed, :perturbed] = edges * rng.normal(0.2, 0.25, edges.shape)
    loadings = rng.normal(0.06, 0.1, (CONFOUNDERS, width))
    direct = np.zeros((len(names), width))
    hidden = np.zeros((len(names), CONFOUNDERS))
    direct[1 + np.arange(perturbed), np.arange(perturbed)] = -rng.uniform(1, 2.5, perturbed)
    hidden[1 + perturbed :] = rng.normal(0, 1.2, (unmeasured, CONFOUNDERS))

    confounders = hidden[label] + rng.standard_normal((len(label), CONFOUNDERS))
    efficiency = rng.uniform(0.5, 1.2, (len(label), 1))
    inputs = efficiency * direct[label] + confounders @ loadings
    inputs += rng.normal(0, 0.12, inputs.shape)
    level = np.r_[
        rng.uniform(50, 150, genes), [1.0] * FAINT_GENES, rng.gamma(1, 60, BACKGROUND_GENES)
    ]
    depth = rng.lognormal(0, 0.2, (len(label), 1))
    counts = rng.poisson(depth * level * np.exp(inputs @ np.linalg.inv(np.eye(width) - network)))

    obs = pd.DataFrame(
        {"gene": np.array(names)[label], "batch": rng.integers(1, 5, len(label))},
        index=[f"simulated-{i}" for i in range(len(label))],
    )
    var = pd.DataFrame(index=symbols)
    return AnnData(counts.astype(np.float32), obs, var, {"simulated": True})


def write_simulated(cells: AnnData, path: Path) -> None:
    """Write simulated cells to an .h5ad file atomically."""
    with atomic(path) as scratch, h5py.File(scratch, "w", locking=False) as file:
        obs = make_storable(cells.obs)
        write_elements(file, X=cells.X, obs=obs, var=make_storable(cells.var), uns=dict(cells.uns))
