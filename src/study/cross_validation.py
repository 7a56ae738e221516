"""The rule `training`: in each draw, the setting that does best on folds of its training cells.

A fold's error is the sum over the draw's environments, so the controls count as one perturbation.
"""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..methods.fit import Status, require_a_result
from ..methods.registry import ConfiguredMethod, fit_function
from ..shifts.linalg import Array
from ..shifts.moments import Moments
from .draws import training_of
from .experiment import Experiment
from .fitting import Fits, fit_batch, fit_regressor, training_rows
from .selection import first_best

FOLDS = 5


@dataclass(frozen=True)
class Fold:
    """One fold of every draw of an experiment. `values` are all cells, with the target last.

    Drawn cells are dealt in their order: the fold `number` has every fifth, from that place on.
    """

    experiment: Experiment
    values: Array
    number: int

    def split(self, rows: Array) -> tuple[Array, Array]:
        """The cells in these rows that lie outside the fold, and those in it."""
        held = np.s_[self.number :: FOLDS]
        return self.values[np.delete(rows, held)], self.values[rows[held]]

    @cached_property
    def moments(self) -> list[Moments]:
        """Those (D, 1 + K) outside the fold, and those in it. Both have all the controls."""
        by_draw = []
        controls = Moments.stack([self.experiment.label_moments[0]] * 2)
        for draw in range(len(self.experiment.draws)):
            environments = [controls]
            for rows in training_rows(self.experiment, draw)[1:]:
                held = np.arange(len(rows)) % FOLDS == self.number
                environments.append(Moments.of_subsets(self.values[rows], np.array([~held, held])))
            by_draw.append(Moments.stack(environments, axis=1))
        both = Moments.stack(by_draw, axis=1)
        return [both[0], both[1]]

    @cached_property
    def without(self) -> Experiment:
        """The experiment whose methods see the other folds alone. It serves only to fit."""
        whole = self.experiment
        training = training_of(self.moments[0], whole.cells, whole.genes, whole.variant.design)
        return replace(whole, draws=replace(whole.draws, training=training))


def with_choices(
    experiment: Experiment, fits: Mapping[str, Fits], methods: Sequence[ConfiguredMethod]
) -> dict[str, Fits]:
    """The fits with what each draw has `chosen`. A setting that fails on a fold is passed over."""
    values = experiment.cells.of(experiment.genes)
    folds = [Fold(experiment, values, number) for number in range(FOLDS)]
    tuned = dict(fits)
    for method in methods:
        chosen = np.zeros(len(experiment.draws), int)
        if len(method.settings) > 1:
            chosen = first_best(np.sum([_errors(method, fold) for fold in folds], axis=0))
        tuned[method.name] = replace(fits[method.name], chosen=chosen)
    return tuned


def _errors(method: ConfiguredMethod, fold: Fold) -> Array:
    """The fold's error (S, D), which is infinite where there is no fit."""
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


def _error_on_cells(method: ConfiguredMethod, setting: int, fold: Fold, draw: int) -> float:
    fit = fit_function(str(method.method))
    fitted = fit(fold.without.draws.training[draw], **method.settings[setting])
    controls, *perturbed = training_rows(fold.experiment, draw)
    held = [fold.values[controls], *(fold.split(rows)[1] for rows in perturbed)]
    return _summed_error(held, fitted.predict(np.concatenate(held)[:, :-1])[0])


def _regressors_error(method: ConfiguredMethod, setting: int, fold: Fold, draw: int) -> float:
    """A regressor could learn the controls by heart, so they are folded too."""
    train, held = zip(*map(fold.split, training_rows(fold.experiment, draw)), strict=True)
    x = np.concatenate(held)[:, :-1]
    values = copy.deepcopy(method.settings[setting])
    try:
        predict, _ = fit_regressor(method.code, values, fold.experiment, draw, train)
        predicted = predict(x)
    except (Exception, SystemExit) as error:
        require_a_result(method.name, error)
        return np.inf
    return _summed_error(held, predicted)


def _summed_error(environments: Sequence[Array], predicted: Array) -> float:
    """The sum of the environments' mean squared errors. An empty one adds nothing."""
    n = np.array([len(cells) for cells in environments])
    squares = (np.concatenate(environments)[:, -1] - predicted) ** 2
    return float((squares / np.repeat(n, n)).sum())
