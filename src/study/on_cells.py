"""Score predictions cell by cell, for methods whose error does not follow from moments."""

import numpy as np

from ..shifts.linalg import Array
from .experiment import Experiment
from .shifts import weakest_cells


def training_rows(experiment: Experiment, draw: int) -> Array:
    """The rows of a draw's perturbed training cells, among all cells."""
    draws, starts = experiment.draws, experiment.cells.perturbations.starts
    pairs = zip(draws.trained_on[draw], draws.rows[draw], strict=True)
    return np.concatenate([starts[label] + rows for label, rows in pairs])


def cell_errors(
    experiment: Experiment, predicted: Array, y: Array, draws: range
) -> dict[str, Array]:
    """The error fields of `Fits` for some draws, from their predictions (draws, all cells) of y.

    The predictions are overwritten.
    """
    shifts, known = experiment.shifts, experiment.cells.perturbations
    squares = np.square(np.subtract(predicted, y, out=predicted), out=predicted)
    for row, draw in enumerate(draws):
        squares[row, training_rows(experiment, draw)] = 0
    sums = known.sums(squares)
    curves = []
    for gene, label in zip(experiment.predictors, shifts.labels[shifts.own], strict=True):
        values = experiment.cells.of([gene], label)[:, 0]
        held_out = experiment.draws.held_out(label, len(values))[draws]
        kept = weakest_cells(values, held_out, shifts.strengths)
        curves.append((kept @ squares[:, known.rows(label), None])[..., 0])
    return {
        "errors": sums[:, shifts.labels] / np.maximum(shifts.cells.n[draws], 1),
        "curve_errors": np.stack(curves, axis=1) / np.maximum(shifts.curves.n[draws], 1),
        "control_errors": sums[:, 0] / known.sizes[0],
    }
