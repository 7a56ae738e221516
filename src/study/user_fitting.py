"""Fit a user's method: one call at a time, on copies of the data, and with its results checked."""

import copy
import logging
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ..methods.fit import FIT_ARGUMENTS, Status, encode_environments, raise_if_machine_failed
from ..methods.registry import ConfiguredMethod
from ..methods.row_independence import require_independent_rows
from ..shifts.linalg import Array
from ..shifts.moments import Moments, environment_weights
from .cell_errors import cell_errors, training_rows
from .draws import rng_for
from .experiment import Experiment

if TYPE_CHECKING:  # it imports scikit-learn, which only the jobs that fit need
    from ..methods.user_code import UserCode

log = logging.getLogger(__name__)

# A function that takes a draw's number and a setting, and returns fields of `Fits`.
Fitter = Callable[[int, dict[str, Any]], dict[str, Array]]


class PredictorMoments(Moments):
    """The moments of X alone, which `fit_adapted` gets as `test`. No column is the target."""

    @property
    def d(self) -> int:
        """The number of predictors."""
        return int(self.mean.shape[-1])


def fit_users_method(method: ConfiguredMethod, experiment: Experiment) -> dict[str, Any]:
    """Fit a user's method on every draw and at every setting, and return the fields of `Fits`."""
    code = method.code
    fitter: Fitter = partial(_call_users_fit, code, experiment)
    if code.on_cells:
        fitter = _cell_fitter(code, experiment)

    def fit(setting: int, draw: int) -> dict[str, Array]:
        return fitter(draw, copy.deepcopy(method.settings[setting]))

    fields = _try_each(method, experiment, fit, (len(method.settings), len(experiment.draws)))
    return fields | {"status": fields["status"][..., None]}


def fit_users_adapted_method(
    method: ConfiguredMethod, experiment: Experiment
) -> tuple[Array, Array, str]:
    """Call a user's `fit_adapted` for each draw and test shift.

    Return the errors and the status, both (D, E), and why fits failed. The function gets deep
    copies, because a view of the moments of X would still lead to those of Y.
    """
    cells = experiment.shifts.cells
    # A draw's own training cells are no test cells.
    rest_of = {pair: p for p, pair in enumerate(zip(cells.draw, cells.place, strict=True))}

    def fit(draw: int, shift: int) -> dict[str, Array]:
        tested = cells.rest[rest_of[draw, shift]] if cells.seen[draw, shift] else cells.whole[shift]
        if not tested.n:  # nothing is left to adapt to, and the error counts nowhere
            return {"errors": np.zeros(())}
        x = tested.without_target()
        given = experiment.draws.training[draw], PredictorMoments(x.n, x.mean, x.second)
        coef = method.code.function(*copy.deepcopy(given), **copy.deepcopy(method.fixed))
        return {"errors": tested.error(_check_result(coef, tested.d, "coefficients"))}

    fields = _try_each(method, experiment, fit, cells.n.shape)
    errors = fields.get("errors", np.full(cells.n.shape, np.nan))
    return errors, fields["status"], fields["message"]


def _try_each(
    method: ConfiguredMethod,
    experiment: Experiment,
    fit: Callable[..., dict[str, Array]],
    shape: tuple[int, ...],
) -> dict[str, Any]:
    """Call `fit` with each index of `shape`, and return its fields with these axes in front.

    The fields `status` and `message` are added. A call that raises an exception, as it does for a
    result that is not finite, gets the status `failed` and leaves NaN in the other fields.
    """
    arrays: dict[str, Array] = {}
    status = np.full(shape, Status.OK, np.int8)
    message = ""
    for index in np.ndindex(shape):
        try:
            fields = fit(*index)
        except (Exception, SystemExit) as error:
            raise_if_machine_failed(method.name, error)
            status[index] = Status.FAILED
            message = message or " ".join(f"{type(error).__name__}: {error}".split())[:300]
            continue
        for name, values in fields.items():
            if name not in arrays:
                arrays[name] = np.full((*shape, *values.shape), np.nan)
            arrays[name][index] = values
    if message:
        symbol = experiment.cells.panel.symbols[experiment.target]
        log.info("The method %s failed on %s: %s", method.name, symbol, message)
    return {**arrays, "status": status, "message": message}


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
