"""Fit every method, at every setting, on every draw, and keep what gives its test errors."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from ..methods.fit import (
    Fit,
    NotApplicableError,
    Status,
)
from ..methods.registry import AUTO, ConfiguredMethod, load_fit_function
from ..shifts.linalg import Array, slices
from ..shifts.moments import Moments
from ..shifts.training import Training
from .cell_errors import cell_errors
from .experiment import Experiment
from .held_out import HeldOut, Shifts
from .user_fitting import fit_users_adapted_method, fit_users_method

# These limits bound the memory.
BATCH_VALUES = 1 << 19  # about how many numbers an array may hold in one call of a method
BATCH_EXPERIMENTS = 32  # how many experiments are fitted together
DRAWS_ON_CELLS = 320  # how many draws predict single cells at a time

# Used in place of a setting's number, this means each draw's own setting in `Fits.chosen`.
BY_DRAW = -2


def _empty_array() -> Array:
    return np.zeros(0)


@dataclass(frozen=True)
class Fits:
    """One method's fits on one experiment, at each of its S settings and on each of the D draws.

    A linear method has `coef` (S, D, d). `status` (S, D, V) says how each fit went, and `message`
    why some are lacking. Fields that do not apply are empty arrays.

    V is 1 unless the method knows something of the test shift. Then it has V versions of the fit
    for each draw, and `version` (E) says which of them predicts each shift. Where they are few,
    their coefficients are kept in `coef_by_version` (D, V, d).

    A method without coefficients to keep stores its errors instead: `errors` (S, D, E) under the
    shifts, `curve_errors` (S, D, O, T), and `control_errors` (S, D) on the controls. A side
    study has only the first. For a regressor, `received` (S, D, 3) is 1 for each of
    `FIT_ARGUMENTS` that its `fit` was given.

    Under the rule `training`, `chosen` (D) has the setting that each draw's cross-validation chose.
    """

    status: Array
    coef: Array = field(default_factory=_empty_array)
    version: Array = field(default_factory=_empty_array)
    coef_by_version: Array = field(default_factory=_empty_array)
    errors: Array = field(default_factory=_empty_array)
    curve_errors: Array = field(default_factory=_empty_array)
    control_errors: Array = field(default_factory=_empty_array)
    received: Array = field(default_factory=_empty_array)
    chosen: Array = field(default_factory=_empty_array)
    message: str = ""

    @classmethod
    def absent(cls, settings: int, draws: int, status: Status, message: str) -> "Fits":
        """Return the `Fits` of a method that has no fit on any draw. `message` says why."""
        return cls(np.full((settings, draws, 1), status, np.int8), message=message)

    @property
    def complete(self) -> Array:
        """For each setting, whether every draw has a fit."""
        return np.asarray((self.status < Status.SKIPPED.value).all(axis=(1, 2)))

    @property
    def complete_by_draw(self) -> bool:
        """Whether every draw has chosen a setting, and has a fit at it."""
        return bool(self.chosen.size and self.shift_status(BY_DRAW).max() < Status.SKIPPED)

    def _at(self, setting: int, values: Array) -> Array:
        """Pick one setting's entries (D, …) from `values` (S, D, …).

        The setting `BY_DRAW` picks in each draw the one that the draw has `chosen`.
        """
        if setting == BY_DRAW:
            return np.asarray(values[self.chosen, np.arange(len(self.chosen))])
        return np.asarray(values[setting])

    def shift_status(self, setting: int) -> Array:
        """Return the status of the fit that predicts each shift. It broadcasts to (D, E)."""
        status = self._at(setting, self.status)
        return np.asarray(status[:, self.version] if self.version.size else status)

    def shift_errors(self, setting: int, shifts: Shifts) -> Array:
        """Return the mean squared error (D, E) of each draw under each shift."""
        if self.coef.size:
            return shifts.cells.errors(self._at(setting, self.coef))
        if self.coef_by_version.size:
            return shifts.cells.errors_by_version(self.coef_by_version, self.version)
        return self._at(setting, self.errors)

    def strength_errors(self, setting: int, curves: HeldOut) -> Array:
        """Return the error (D, O, T) on each predictor's own perturbation, at each strength."""
        if self.coef.size:
            return curves.errors(self._at(setting, self.coef))
        return self._at(setting, self.curve_errors)

    def control_error(self, shifts: Shifts) -> Array:
        """Return each draw's mean squared error (D) on the controls, at the fixed setting."""
        if self.coef.size:
            return shifts.reference.error(self.coef[0])
        return np.asarray(self.control_errors[0])


def fit_all(
    experiments: Iterable[Experiment], methods: Sequence[ConfiguredMethod], sample: Container[str]
) -> dict[str, dict[str, Fits]]:
    """Fit every method on every experiment, and return the fits by experiment and method name."""
    fits = {}
    for batch in _in_batches(experiments):
        by_method = {method.name: fit_batch(method, batch, sample) for method in methods}
        for place, experiment in enumerate(batch):
            fits[experiment.name] = {name: of_batch[place] for name, of_batch in by_method.items()}
    return fits


def _in_batches(experiments: Iterable[Experiment]) -> Iterator[list[Experiment]]:
    """Yield the experiments in lists of neighbours with one shape of moments and one kind of span.

    A method fits a whole list in one call, so its overhead is paid once for each list.
    """

    def form(experiment: Experiment) -> tuple[tuple[int, ...], str]:
        training = experiment.draws.training
        return training.moments.mean.shape[1:], training.span_source

    for _, alike in groupby(experiments, form):
        batch: list[Experiment] = []
        for experiment in alike:
            batch.append(experiment)
            errors = len(experiment.draws) * len(experiment.cells.perturbations.labels)
            size = errors + experiment.draws.training.moments.second.size
            if len(batch) == BATCH_EXPERIMENTS or len(batch) * size > 2 * BATCH_VALUES:
                yield batch
                batch = []
        if batch:
            yield batch


def fit_batch(
    method: ConfiguredMethod, batch: list[Experiment], sample: Container[str]
) -> list[Fits]:
    """Fit one method at all its settings, and return its `Fits` for each experiment of the batch.

    A method that needs a solve for each test shift runs on the `sample` of targets only.
    """
    if method.description.knows == "test_x":
        return [_fit_knowing_test_x(method, experiment, sample) for experiment in batch]
    if method.method is None:
        with method.code.imports():
            return [Fits(**fit_users_method(method, experiment)) for experiment in batch]
    if method.description.takes == "regressor":
        from ..methods.user_code import UserCode  # here, because it imports scikit-learn

        as_users = replace(method, code=UserCode(load_fit_function(method.method), on_cells=True))
        return [Fits(**fit_users_method(as_users, experiment)) for experiment in batch]
    if method.description.knows == "gene":
        return [_fit_knowing_gene(method, experiment) for experiment in batch]
    if method.description.takes == "cells":
        return [_fit_on_cells(method, experiment) for experiment in batch]
    sizes = [len(experiment.draws) for experiment in batch]
    try:
        coef, status = _fit_grid(method, Training.concatenate([e.draws.training for e in batch]))
    except NotApplicableError as error:
        return [Fits.absent(len(method.settings), n, Status.SKIPPED, str(error)) for n in sizes]
    cuts = np.cumsum(sizes)[:-1]
    statuses, coefs = np.split(status[..., None], cuts, axis=1), np.split(coef, cuts, axis=1)
    return [Fits(status, coef) for status, coef in zip(statuses, coefs, strict=True)]


def _fit_grid(method: ConfiguredMethod, training: Training) -> tuple[Array, Array]:
    """Fit a built-in linear method at all its settings, on a batch of draws.

    Return the coefficients (S, D, d) and the status (S, D). Settings that differ only in numbers
    are fitted together, and a value such as `auto` is passed as it is.
    """
    fit = load_fit_function(str(method.method))
    settings = method.settings
    alike: dict[tuple[tuple[Any, ...], tuple[str, ...]], list[int]] = {}
    for point, setting in enumerate(settings):
        numeric = tuple(name for name in setting if setting[name] not in (AUTO, None))
        others = tuple((name, value) for name, value in setting.items() if name not in numeric)
        alike.setdefault((others, numeric), []).append(point)
    coef = np.empty((len(settings), len(training.weights), training.d))
    status = np.empty(coef.shape[:-1], np.int8)
    for (others, numeric), points in alike.items():
        numbers = [{name: settings[point][name] for name in numeric} for point in points]
        coef[points], status[points] = _fit_numbers(partial(fit, **dict(others)), numbers, training)
    return coef, status


def _fit_numbers(
    fit: Callable[..., Fit], settings: Sequence[Mapping[str, float]], training: Training
) -> tuple[Array, Array]:
    """Return what `_fit_grid` does, for settings that have a number for each of some parameters.

    The method gets each parameter on an axis of its own, so that it works out only once what
    depends on a single parameter.
    """
    axes = {
        name: np.unique([s[name] for s in settings], return_inverse=True) for name in settings[0]
    }
    values = np.ix_(*(distinct.astype(float) for distinct, _ in axes.values()))
    grid = {name: axis[..., None] for name, axis in zip(axes, values, strict=True)}
    shape = tuple(axis.size for axis in values)
    points = tuple(place for _, place in axes.values())  # where each setting lies in the grid
    coef = np.empty((len(settings), len(training.weights), training.d))
    status = np.empty(coef.shape[:-1], np.int8)
    for part in slices(coef.shape[1], BATCH_VALUES // (len(settings) * (training.d + 1) ** 2)):
        fitted = fit(training[part], **grid)
        coef[:, part] = np.broadcast_to(fitted.coef, shape + coef[0, part].shape)[points]
        status[:, part] = np.broadcast_to(fitted.status, shape + status[0, part].shape)[points]
    return coef, status


def _fit_on_cells(method: ConfiguredMethod, experiment: Experiment) -> Fits:
    """Fit a built-in method that predicts cell by cell, such as the gate, and keep its errors."""
    fit = load_fit_function(str(method.method))
    values = experiment.cells.of(experiment.genes)
    x = values[:, :-1]
    y = values[:, -1]
    draws = len(experiment.draws)

    def errors_of(part: slice, setting: Mapping[str, Any]) -> dict[str, Array]:
        """Fit the draws in `part` at one setting, and return their error fields for `Fits`."""
        fitted = fit(experiment.draws.training[part], **setting)
        return cell_errors(experiment, lambda rows: fitted.predict(x[rows]), y, part)

    by_setting = []
    for setting in method.settings:
        parts = [errors_of(part, setting) for part in slices(draws, DRAWS_ON_CELLS)]
        by_setting.append({name: np.concatenate([p[name] for p in parts]) for name in parts[0]})
    errors = {name: np.stack([fields[name] for fields in by_setting]) for name in by_setting[0]}
    return Fits(np.full((len(by_setting), draws, 1), Status.OK, np.int8), **errors)  # type: ignore[arg-type]


def _fit_knowing_gene(method: ConfiguredMethod, experiment: Experiment) -> Fits:
    """Fit a method that is told which predictors a test shift perturbs.

    Each draw gets one version of the fit for each set of predictors that some shift perturbs.
    """
    fit = load_fit_function(str(method.method))
    training = experiment.draws.training
    perturbed, version = np.unique(experiment.shifts.perturbed, axis=0, return_inverse=True)
    step = BATCH_VALUES // (len(perturbed) * training.d**2)
    parts = [
        fit(training[draws, None], perturbed, **method.fixed)
        for draws in slices(len(experiment.draws), step)
    ]
    return Fits(
        np.concatenate([part.status for part in parts]).astype(np.int8)[None],
        version=version.ravel(),
        coef_by_version=np.concatenate([part.coef for part in parts]),
    )


def _fit_knowing_test_x(
    method: ConfiguredMethod, experiment: Experiment, sample: Container[str]
) -> Fits:
    """Fit a method that sees the test cells' X, once for each draw and shift, and keep its errors.

    The method never sees a test cell's Y. Targets outside `sample` get no fit.
    """
    if experiment.target not in sample:
        return Fits.absent(1, len(experiment.draws), Status.NOT_SAMPLED, "not in the sample")
    if method.adapts:
        with method.code.imports():
            errors, status, message = fit_users_adapted_method(method, experiment)
    else:
        (errors, status), message = _adapt_built_in(method, experiment), ""
    version = np.arange(errors.shape[1])
    return Fits(status[None], version=version, errors=errors[None], message=message)


def _adapt_built_in(method: ConfiguredMethod, experiment: Experiment) -> tuple[Array, Array]:
    """Fit a built-in method on many shifts at once, and return its errors and status (D, E)."""
    fit = load_fit_function(str(method.method))
    training = experiment.draws.training
    cells = experiment.shifts.cells
    errors = np.empty(cells.n.shape)
    status = np.empty(cells.n.shape, np.int8)

    def answer(place: Any, draws: Training, tested: Moments) -> None:
        """Fit on the X of the `tested` cells, and store the error and the status at `place`."""
        fitted = fit(draws, tested.without_target(), **method.fixed)
        errors[place], status[place] = tested.error(fitted.coef), fitted.status

    for shifts in slices(len(cells.whole.n), BATCH_VALUES // (4 * cells.draws * training.d)):
        answer(np.s_[:, shifts], training[:, None], cells.whole[shifts])
    # A draw's own training cells are no test cells.
    answer((cells.draw, cells.place), training[cells.draw], cells.rest)
    return errors, status
