"""Fit every method, at every setting, on every draw, and keep what gives its test errors."""

import copy
import logging
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from ..methods.fit import (
    FIT_ARGUMENTS,
    Fit,
    NotApplicableError,
    Status,
    encode_environments,
    raise_if_machine_failed,
)
from ..methods.registry import AUTO, ConfiguredMethod, load_fit_function
from ..methods.row_independence import require_independent_rows
from ..shifts.linalg import Array, slices
from ..shifts.moments import Moments, environment_weights
from ..shifts.training import Training
from .draws import rng_for
from .experiment import Experiment
from .held_out import HeldOut, Shifts, own_labels, weakest_cells

if TYPE_CHECKING:  # it imports scikit-learn, which only the jobs that fit need
    from ..methods.user_code import UserCode

# These limits bound the memory.
BATCH_VALUES = 1 << 19  # about how many numbers an array may hold in one call of a method
BATCH_EXPERIMENTS = 32  # how many experiments are fitted together
DRAWS_ON_CELLS = 320  # how many draws predict single cells at a time
BLOCK_CELLS = 1 << 14  # how many cells they predict at a time

# Used in place of a setting's number, this means each draw's own setting in `Fits.chosen`.
BY_DRAW = -2
log = logging.getLogger(__name__)

# A function that takes a draw's number and a setting, and returns fields of `Fits`.
Fitter = Callable[[int, dict[str, Any]], dict[str, Array]]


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
    shifts, `curve_errors` (S, D, O, T), and `control_errors` (S, D) on the controls. For a
    regressor, `received` (S, D, 3) is 1 for each of `FIT_ARGUMENTS` that its `fit` was given.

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
    if method.method is None:
        with method.code.imports():
            return [fit_users_method(method, experiment) for experiment in batch]
    if method.description.takes == "regressor":
        from ..methods.user_code import UserCode

        as_users = replace(method, code=UserCode(load_fit_function(method.method), on_cells=True))
        return [fit_users_method(as_users, experiment) for experiment in batch]
    if method.description.knows == "gene":
        return [_fit_knowing_gene(method, experiment) for experiment in batch]
    if method.description.knows == "test_x":
        return [_fit_knowing_test_x(method, experiment, sample) for experiment in batch]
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
    fit = load_fit_function(str(method.method))
    training = experiment.draws.training
    if experiment.target not in sample:
        return Fits.absent(1, len(experiment.draws), Status.NOT_SAMPLED, "not in the sample")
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
    return Fits(status[None], version=np.arange(len(cells.whole.n)), errors=errors[None])


def fit_users_method(method: ConfiguredMethod, experiment: Experiment) -> Fits:
    """Fit a user's method on every draw and at every setting.

    A fit that raises an exception or gives a non-finite result gets the status `failed`.
    """
    code = method.code
    shape = (len(method.settings), len(experiment.draws))
    fitter: Fitter = partial(_call_users_fit, code, experiment)
    if code.on_cells:
        fitter = _cell_fitter(code, experiment)
    arrays: dict[str, Array] = {}
    status = np.full((*shape, 1), Status.OK, np.int8)
    message = ""
    for setting, draw in np.ndindex(shape):
        try:
            fields = fitter(draw, copy.deepcopy(method.settings[setting]))
        except (Exception, SystemExit) as error:
            raise_if_machine_failed(method.name, error)
            status[setting, draw] = Status.FAILED
            message = message or " ".join(f"{type(error).__name__}: {error}".split())[:300]
            continue
        for name, values in fields.items():
            if name not in arrays:
                arrays[name] = np.full((*shape, *values.shape), np.nan)
            arrays[name][setting, draw] = values
    if message:
        symbol = experiment.cells.panel.symbols[experiment.target]
        log.info("The method %s failed on %s: %s", method.name, symbol, message)
    return Fits(status, **arrays, message=message)


def _call_users_fit(
    code: "UserCode", experiment: Experiment, draw: int, setting: dict[str, Any]
) -> dict[str, Array]:
    """Call a user's `fit(training, …)` on a copy of one draw, and return its checked `coef`."""
    coef = code.function(copy.deepcopy(experiment.draws.training[draw]), **setting)
    return {"coef": _check_result(coef, len(experiment.predictors), "coefficients")}


def _cell_fitter(code: "UserCode", experiment: Experiment) -> Fitter:
    """Return a function that fits a user's regressor on one draw and at one setting.

    That function returns the fields of `Fits` with the regressor's errors and what it received.
    """
    values = experiment.cells.of(experiment.genes)
    x = values[:, :-1]
    y = values[:, -1]
    spread = y[experiment.cells.perturbations.rows(0)].std()

    def fit(draw: int, setting: dict[str, Any]) -> dict[str, Array]:
        """Fit the regressor on one draw, check it, and return its fields for `Fits`."""
        train = [values[rows] for rows in training_rows(experiment, draw)]
        predict, received = fit_regressor(code, setting, experiment, draw, train)
        predicted = predict(x)
        require_independent_rows(predict, x, draw % x.shape[1], spread)
        error_fields = cell_errors(
            experiment, lambda rows: predicted[None, rows].copy(), y, slice(draw, draw + 1)
        )
        fields = {name: errors[0] for name, errors in error_fields.items()}
        return fields | {"received": np.array([name in received for name in FIT_ARGUMENTS])}

    return fit


def fit_regressor(
    code: "UserCode",
    setting: Mapping[str, Any],
    experiment: Experiment,
    draw: int,
    train: Sequence[Array],
) -> tuple[Callable[[Array], Array], set[str]]:
    """Fit a regressor on the cells in `train`, which has those of each of a draw's environments.

    Return a function that gives its checked predictions, and the `FIT_ARGUMENTS` that it took.
    """
    from ..methods.user_code import list_received  # it imports scikit-learn

    design = experiment.variant.design
    labels = experiment.cells.perturbations.labels
    environments = [labels[e] for e in (0, *experiment.draws.trained_on[draw])]
    n = np.array([len(cells) for cells in train])
    weight = np.repeat(environment_weights(n, design.weights) / n * n.sum(), n)
    extras = encode_environments(environments, n)
    if not np.allclose(weight, 1):
        extras["sample_weight"] = weight
    repeat = int(experiment.draws.repeat[draw])
    rng = rng_for(design.seed, "regressor", experiment.target, *environments, repeat)
    cells = np.concatenate(train)
    model = code.fitted(setting, cells[:, :-1], cells[:, -1], extras, rng)

    def predict(x: Array) -> Array:
        return _check_result(model.predict(x.copy()), len(x), "predictions")

    return predict, list_received(model, extras)


def _check_result(result: Any, length: int, what: str) -> Array:
    """Return what a user's method returned as a vector of `length` floats.

    Raise a `ValueError` that names `what` it is, if the length is wrong or a value is not finite.
    """
    values = np.array(result, dtype=float).ravel()  # a copy: the method may use its array again
    if len(values) != length:
        raise ValueError(f"it returned {len(values)} {what} instead of {length}")
    if not (np.abs(values) < 1e100).all():  # their squares must be finite too
        raise ValueError(f"it returned NaN or infinite {what}")
    return values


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

    Return `errors`, `curve_errors` and `control_errors`, as `Fits` holds them for one setting. A
    test shift's errors leave out the cells that the draw trained on. `predict(rows)` must return
    the predictions (draws, rows) of `y[rows]` in a new array, because that array is overwritten.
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

    sums = np.zeros((len(sizes), len(perturbations.sizes)))
    for rows, labels, starts in perturbations.blocks(BLOCK_CELLS):
        sums[:, labels] += np.add.reduceat(squares(rows), starts, axis=1)
    for label in np.unique(experiment.draws.trained_on[draws]):
        sums[:, label] = (squares(perturbations.rows(label)) * held_out(label)).sum(1)
    curves = []
    for k, label in own_labels(experiment.cells, experiment.predictors):
        values = experiment.cells.of([experiment.predictors[k]], label)[:, 0]
        kept = weakest_cells(values, held_out(label), experiment.strengths)
        curves.append((kept @ squares(perturbations.rows(label))[..., None])[..., 0])
    return {
        "errors": sums[:, shifts.labels] / np.maximum(sizes, 1),
        "curve_errors": np.stack(curves, axis=1) / np.maximum(experiment.curves.n[draws], 1),
        "control_errors": sums[:, 0] / perturbations.sizes[0],
    }
