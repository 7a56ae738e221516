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
from ..shifts.linalg import Array
from ..shifts.moments import Moments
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
        """Return the values of these rows in two parts: those to fit on, and those held out."""
        held = np.s_[self.number :: SETTING_FOLDS]
        return self.values[np.delete(rows, held)], self.values[rows[held]]

    @cached_property
    def moments(self) -> list[Moments]:
        """The moments (D, 1 + K) of the cells to fit on, and those of the held-out cells.

        Both have all the controls.
        """
        by_draw = []
        controls = Moments.stack([self.experiment.label_moments[0]] * 2)
        for draw in range(len(self.experiment.draws)):
            environments = [controls]
            for rows in training_rows(self.experiment, draw)[1:]:
                held = np.arange(len(rows)) % SETTING_FOLDS == self.number
                environments.append(Moments.of_subsets(self.values[rows], np.array([~held, held])))
            by_draw.append(Moments.stack(environments, axis=1))
        both = Moments.stack(by_draw, axis=1)
        return [both[0], both[1]]

    @cached_property
    def without(self) -> Experiment:
        """The experiment with this fold left out of its training moments. It serves only to fit."""
        whole = self.experiment
        training = training_of(self.moments[0], whole.cells, whole.genes, whole.variant.design)
        return replace(whole, draws=replace(whole.draws, training=training))


def tune_settings(
    experiment: Experiment, fits: Mapping[str, Fits], methods: Sequence[ConfiguredMethod]
) -> dict[str, Fits]:
    """Cross-validate each method's settings, and return the fits with `chosen` filled in.

    Each draw chooses the setting with the lowest error over the folds. A setting that fails on a
    fold is passed over.
    """
    values = experiment.cells.of(experiment.genes)
    folds = [DrawFold(experiment, values, number) for number in range(SETTING_FOLDS)]
    tuned = dict(fits)
    for method in methods:
        chosen = np.zeros(len(experiment.draws), int)
        if len(method.settings) > 1:
            chosen = first_best(np.sum([_fold_errors(method, fold) for fold in folds], axis=0))
        tuned[method.name] = replace(fits[method.name], chosen=chosen)
    return tuned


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
            errors[fitted] = fold.moments[1].error(fits.coef[:, :, None]).sum(-1)[fitted]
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
