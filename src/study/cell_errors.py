"""The rows that a draw trains on, and the test errors of a method that predicts cell by cell."""

from collections.abc import Callable

import numpy as np

from ..shifts.linalg import Array
from .experiment import Experiment
from .held_out import own_labels, weakest_cells

BLOCK_CELLS = 1 << 14  # how many cells are predicted at a time, which bounds the memory


def training_rows(experiment: Experiment, draw: int) -> list[Array]:
    """Return the rows that a draw trains on: an array for the controls, then each perturbation.

    The rows are positions among all cells.
    """
    draws = experiment.draws
    starts = experiment.cells.perturbations.starts
    pairs = zip(draws.trained_on[draw], draws.rows[draw], strict=True)
    return [np.arange(starts[1]), *(starts[label] + rows for label, rows in pairs)]


def cell_errors(
    experiment: Experiment, predict: Callable[[slice], Array], y: Array, draws: slice
) -> dict[str, Array]:
    """Compute mean squared errors from predictions for single cells, for a slice of the draws.

    Return `errors` as `Fits` holds them for one setting, and in the main study also `curve_errors`
    and `control_errors`. A test shift's errors leave out the cells that the draw trained on.
    `predict(rows)` must return the predictions (draws, rows) of `y[rows]` in a new array, because
    that array is overwritten.
    """
    shifts = experiment.shifts
    perturbations = experiment.cells.perturbations
    sizes = shifts.cells.n[draws]

    def squares(rows: slice) -> Array:
        """Return each draw's squared errors (draws, rows) on these rows."""
        residuals = predict(rows)
        residuals -= y[rows]
        return np.square(residuals, out=residuals)

    def held_out(label: int) -> Array:
        """Return the mask (draws, cells) of a label's cells that each draw did not train on."""
        return experiment.draws.held_out(label, perturbations.sizes[label])[draws]

    is_side_study = bool(experiment.variant.factor)
    first = perturbations.sizes[0] if is_side_study else 0  # the controls may be most of its cells
    sums = np.zeros((len(sizes), len(perturbations.sizes)))
    for rows, labels, starts in perturbations.blocks(BLOCK_CELLS, first):
        sums[:, labels] += np.add.reduceat(squares(rows), starts, axis=1)
    for label in np.unique(experiment.draws.trained_on[draws]):
        sums[:, label] = (squares(perturbations.rows(label)) * held_out(label)).sum(1)
    errors = {"errors": sums[:, shifts.labels] / np.maximum(sizes, 1)}
    if is_side_study:
        return errors
    curves = []
    for k, label in own_labels(experiment.cells, experiment.predictors):
        values = experiment.cells.of([experiment.predictors[k]], label)[:, 0]
        kept = weakest_cells(values, held_out(label), experiment.strengths)
        curves.append((kept @ squares(perturbations.rows(label))[..., None])[..., 0])
    return errors | {
        "curve_errors": np.stack(curves, axis=1) / np.maximum(experiment.curves.n[draws], 1),
        "control_errors": sums[:, 0] / perturbations.sizes[0],
    }
