"""Compute what tells a screen's cells from any other's, whatever its file's name and format.

The comparison reads the table `identity.tsv`, so as not to count the same cells twice.
"""

import hashlib

import numpy as np
import pandas as pd

from . import LARGEST_LOG
from .read.matrix import Array, Matrix
from .read.values import pick_columns
from .screen import Screen

GENES = 50  # of the perturbed ones, the most expressed
MIN_DETECTED = 10  # controls, below which a gene has much the same skewness in any screen


def hash_sample(matrix: Matrix) -> str:
    """Return the SHA-256 of values from all over a source's matrix, before any cell is left out.

    It stands in for the hash of the file where the data are in memory.
    """
    sample = matrix.sample_cells(pick_columns(matrix.shape[1]), each=32)
    return hashlib.sha256(sample.astype("<f8").tobytes()).hexdigest()


def tabulate_identity(screen: Screen) -> pd.DataFrame:
    """Return `identity.tsv`: the skewness of some genes in the controls, with their logs undone.

    No filter on perturbations or genes touches the controls. Their skewness depends neither on the
    order of cells and genes nor on the total to which the cells were scaled, but it does differ
    between two samples of one population.
    """
    controls = np.flatnonzero(screen.codes == 0)
    genes = screen.measured
    is_detected = genes["control_detected"] * len(controls) >= MIN_DETECTED
    genes = genes[genes["perturbed"] & is_detected].nlargest(GENES, "control_mean")
    blocks = screen.matrix.gather(controls, screen.stored.get_indexer(genes.index))
    values = np.concatenate(list(blocks)).astype(float)
    return pd.DataFrame(
        {
            "gene": list(genes.index),
            "symbol": list(genes["symbol"]),
            "n_controls": len(controls),
            "skewness": [_measure_skewness(column) for column in values.T],
            "source_sample": screen.history.get("source_sample"),
        }
    )


def _measure_skewness(values: Array) -> float:
    """Return the skewness, of expm1 of the values if they can be logs. NaN if they are constant."""
    if np.ptp(values) == 0:
        return np.nan
    if values.min() >= 0 and values.max() <= LARGEST_LOG:
        values = np.expm1(values)
    centred = (values - values.mean()) / np.ptp(values)
    return round(float(np.mean(centred**3) / np.mean(centred**2) ** 1.5), 8)
