"""Score predictions cell by cell, for methods whose error does not follow from moments."""

from collections.abc import Callable

import numpy as np

from ..shifts.linalg import Array
from .experiment import Experiment
from .shifts import weakest_cells

BLOCK_CELLS = 1 << 14


def training_rows(experiment: Experiment, draw: int) -> Array:
    """The rows of a draw's perturbed training cells, among all cells."""
    draws, starts = experiment.draws, experiment.cells.perturbations.starts
    pairs = zip(draws.trained_on[draw], draws.rows[draw], strict=True)
    return np.concatenate([starts[label] + rows for label, rows in pairs])


def cell_errors(
    experiment: Experiment, predict: Callable[[slice], Array], y: Array, draws: slice
) -> dict[str, Array]:
    """The error fields of `Fits` for some draws.

    `predict(rows)` gives their predictions (draws, rows) of `y[rows]`, as an array of its own.
    """
    shifts, known = experiment.shifts, experiment.cells.perturbations
    sizes = shifts.cells.n[draws]

    def squares(rows: slice) -> Array:
        residuals = predict(rows)
        residuals -= y[rows]
        return np.square(residuals, out=residuals)

    def held_out(label: int) -> Array:
        return experiment.draws.held_out(label, known.sizes[label])[draws]

    sums = np.zeros((len(sizes), len(known.sizes)))
    for rows, labels, starts in known.blocks(BLOCK_CELLS):
        sums[:, labels] += np.add.reduceat(squares(rows), starts, axis=1)
    for label in np.unique(experiment.draws.trained_on[draws]):
        sums[:, label] = (squares(known.rows(label)) * held_out(label)).sum(1)
    curves = []
    for gene, label in zip(experiment.predictors, shifts.labels[shifts.own], strict=True):
        values = experiment.cells.of([gene], label)[:, 0]
        kept = weakest_cells(values, held_out(label), experiment.strengths)
        curves.append((kept @ squares(known.rows(label))[..., None])[..., 0])
    return {
        "errors": sums[:, shifts.labels] / np.maximum(sizes, 1),
        "curve_errors": np.stack(curves, axis=1) / np.maximum(experiment.curves.n[draws], 1),
        "control_errors": sums[:, 0] / known.sizes[0],
    }
