"""Choose each draw's setting by cross-validation on its training cells: the rule `training`.

A fold's error is the sum over the draw's environments, so the controls count as one perturbation.
"""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..methods.fit import Status, raise_if_machine_failed
from ..methods.registry import ConfiguredMethod, load_fit_function
from ..shifts.linalg import Array, quadratic_form
from ..shifts.moments import Moments, residual_weights
from .cell_errors import training_rows
from .draws import training_of
from .experiment import Experiment
from .fitting import Fits, fit_batch
from .selection import first_best
from .user_fitting import fit_regressor

SETTING_FOLDS = 5


@dataclass(frozen=True)
class DrawFold:
    """One cross-validation fold, in every draw of an experiment.

    `values` holds all cells, with the target last. Of each environment's training cells, the fold
    holds out every fifth, starting at the position `number`.
    """

    experiment: Experiment
    values: Array
    number: int

    def split(self, rows: Array) -> tuple[Array, Array]:
        """Return the values of rows (…, n) in two parts: those to fit on, and those held out."""
        held = np.s_[self.number :: SETTING_FOLDS]
        return self.values[np.delete(rows, held, axis=-1)], self.values[rows[..., held]]

    @cached_property
    def _moments(self) -> tuple[Moments, Array]:
        """The moments (D, 1 + K) of the cells to fit on, and a second moment (D, …) to test on.

        An error is linear in the second moment, so the latter is the sum over the environments of
        their held-out cells' second moments. Both have all the controls.
        """
        draws = self.experiment.draws
        starts = self.experiment.cells.perturbations.starts
        kept = self.experiment.label_moments[np.zeros(draws.training.weights.shape, int)]
        summed = kept.reference.second.copy()
        for label in np.unique(draws.trained_on):
            draw, slot = np.nonzero(draws.trained_on == label)
            rows = np.array([draws.rows[int(i)][int(k)] for i, k in zip(draw, slot, strict=True)])
            cells, held = self.split(starts[label] + rows)
            part = Moments.of(cells)
            place = draw, 1 + slot
            kept.n[place], kept.mean[place], kept.second[place] = part.n, part.mean, part.second
            summed[draw] += held.mT @ held / max(held.shape[1], 1)
        return kept, summed

    @cached_property
    def without(self) -> Experiment:
        """The experiment with this fold left out of its training moments. It serves only to fit."""
        whole = self.experiment
        training = training_of(self._moments[0], whole.cells, whole.genes, whole.variant.design)
        return replace(whole, draws=replace(whole.draws, training=training))

    def compute_errors(self, coef: Array) -> Array:
        """Return the held-out errors (S, D) of linear fits with the coefficients (S, D, d)."""
        return np.asarray(np.maximum(quadratic_form(self._moments[1], residual_weights(coef)), 0))


def tune_settings(
    experiment: Experiment, fits: Mapping[str, Fits], methods: Sequence[ConfiguredMethod]
) -> dict[str, Fits]:
    """Cross-validate each method's settings, and return the fits with `chosen` filled in.

    Each draw chooses the setting with the lowest error over the folds. A setting that fails on a
    fold is passed over.
    """
    values = experiment.cells.of(experiment.genes)
    errors = {m.name: np.zeros((len(m.settings), len(experiment.draws))) for m in methods}
    for number in range(SETTING_FOLDS):  # one at a time, since each is as large as the training
        fold = DrawFold(experiment, values, number)
        for method in methods:
            if len(method.settings) > 1:
                errors[method.name] += _fold_errors(method, fold)
    tuned = {name: replace(fits[name], chosen=first_best(sums)) for name, sums in errors.items()}
    return {**fits, **tuned}


def _fold_errors(method: ConfiguredMethod, fold: DrawFold) -> Array:
    """Return the held-out error (S, D) of each setting and draw, fitted without this fold.

    The error is infinite where there is no fit.
    """
    errors = np.full((len(method.settings), len(fold.experiment.draws)), np.inf)
    if method.code and method.code.on_cells:
        with method.code.imports():
            for setting, draw in np.ndindex(errors.shape):
                errors[setting, draw] = _regressors_error(method, setting, fold, draw)
    elif method.description.takes == "cells":
        for setting, draw in np.ndindex(errors.shape):
            errors[setting, draw] = _error_on_cells(method, setting, fold, draw)
    else:
        [fits] = fit_batch(method, [fold.without], sample=())
        fitted = fits.status[..., 0] < Status.SKIPPED
        if fitted.any():
            errors[fitted] = fold.compute_errors(fits.coef)[fitted]
    return errors


def _error_on_cells(method: ConfiguredMethod, setting: int, fold: DrawFold, draw: int) -> float:
    """Return the held-out error of one setting and draw, for a built-in method scored on cells."""
    fit = load_fit_function(str(method.method))
    fitted = fit(fold.without.draws.training[draw], **method.settings[setting])
    controls, *perturbed = training_rows(fold.experiment, draw)
    held = [fold.values[controls], *(fold.split(rows)[1] for rows in perturbed)]
    return _summed_error(held, fitted.predict(np.concatenate(held)[:, :-1])[0])


def _regressors_error(method: ConfiguredMethod, setting: int, fold: DrawFold, draw: int) -> float:
    """Return a user's regressor's held-out error for one setting and draw, or inf if it fails.

    A regressor could learn the controls by heart, so a fold of them is held out too.
    """
    train, held = zip(*map(fold.split, training_rows(fold.experiment, draw)), strict=True)
    x = np.concatenate(held)[:, :-1]
    values = copy.deepcopy(method.settings[setting])
    try:
        predict, _ = fit_regressor(method.code, values, fold.experiment, draw, train)
        predicted = predict(x)
    except (Exception, SystemExit) as error:
        raise_if_machine_failed(method.name, error)
        return np.inf
    return _summed_error(held, predicted)


def _summed_error(environments: Sequence[Array], predicted: Array) -> float:
    """Return the sum of the environments' mean squared errors. An empty one adds nothing.

    `environments` has each one's cells, with the target last, and `predicted` follows their order.
    """
    n = np.array([len(cells) for cells in environments])
    squares = (np.concatenate(environments)[:, -1] - predicted) ** 2
    return float((squares / np.repeat(n, n)).sum())
