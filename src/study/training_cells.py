"""Choose the number for `training_cells: auto`: the fewest cells that still show their shift.

The choice looks at the predictors alone, never at the target.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from ..settings.study import Design
from .cells import Cells
from .draws import pick_targets, wanted_labels
from .experiment import make_experiments
from .variants import DesignVariant

TRAINING_CELL_LEVELS = (20, 50, 100, 200)
MIN_SHARE_WITH_SPAN = 0.8  # of the trial draws
TRIAL_TARGETS = 30
TRIAL_REPEATS = 10


def choose_training_cells(cells: Cells, orders: Mapping[str, Sequence[str]], design: Design) -> int:
    """Return the fewest training cells with which enough trial draws show a shift.

    The candidates are `TRAINING_CELL_LEVELS`, and the largest is returned if none is enough.
    Beyond the first, a level must leave half of the median training perturbation's cells to test.
    `orders` are those of the tasks that can run at the first level.
    """
    scaled = cells.view(design.scale, design.adjust)
    trained_on = {
        label
        for target, order in orders.items()
        for label in wanted_labels(scaled, [*order[: design.predictors], target], design.train_on)
    }
    median = np.median(np.take(scaled.perturbations.sizes, list(trained_on)))
    levels = [
        TRAINING_CELL_LEVELS[0],
        *(level for level in TRAINING_CELL_LEVELS[1:] if 2 * level <= median),
    ]
    trial = {
        target: orders[target]
        for target in sorted(pick_targets(orders, TRIAL_TARGETS, design.seed))
    }
    draws = 0
    for level in levels[:-1]:
        tried = design.model_copy(update={"training_cells": level, "repeats": TRIAL_REPEATS})
        drawn = make_experiments(cells, trial, [DesignVariant(tried)])
        ranks = [rank for experiment in drawn for rank in experiment.draws.training.span.rank]
        draws = max(draws, len(ranks))  # a draw that has become impossible has no span
        if np.count_nonzero(ranks) >= MIN_SHARE_WITH_SPAN * draws:
            return level
    return levels[-1]
