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
    return [np.arange(experiment.cells.perturbations.sizes[0]), *_drawn_rows(experiment, draw)]


def _drawn_rows(experiment: Experiment, draw: int) -> list[Array]:
    """Return the rows that a draw takes from each of its perturbations, among all cells."""
    draws = experiment.draws
    starts = experiment.cells.perturbations.starts
    pairs = zip(draws.trained_on[draw], draws.rows[draw], strict=True)
    return [starts[label] + rows for label, rows in pairs]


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

    is_side_study = bool(experiment.variant.factor)
    first = perturbations.sizes[0] if is_side_study else 0  # the controls may be most of its cells
    sums = np.zeros((len(sizes), len(perturbations.sizes)))
    drawn = [_drawn_rows(experiment, draw) for draw in range(len(experiment.draws))[draws]]
    drawn_by = np.repeat(np.arange(len(drawn)), [sum(map(len, parts)) for parts in drawn])
    drawn_rows = np.concatenate([part for parts in drawn for part in parts])
    for rows, labels, starts in perturbations.blocks(BLOCK_CELLS, first):
        block = squares(rows)
        here = (drawn_rows >= rows.start) & (drawn_rows < rows.stop)
        block[drawn_by[here], drawn_rows[here] - rows.start] = 0
        sums[:, labels] += np.add.reduceat(block, starts, axis=1)
    errors = {"errors": sums[:, shifts.labels] / np.maximum(sizes, 1)}
    if is_side_study:
        return errors
    curves = []
    for k, label in own_labels(experiment.cells, experiment.predictors):
        values = experiment.cells.of([experiment.predictors[k]], label)[:, 0]
        held_out = experiment.draws.held_out(label, len(values))[draws]
        kept = weakest_cells(values, held_out, experiment.strengths)
        curves.append((kept @ squares(perturbations.rows(label))[..., None])[..., 0])
    return errors | {
        "curve_errors": np.stack(curves, axis=1) / np.maximum(experiment.curves.n[draws], 1),
        "control_errors": sums[:, 0] / perturbations.sizes[0],
    }
