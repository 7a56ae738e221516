"""Fit a user's method, one draw and setting at a time, so that a failure costs only that fit."""

import copy
import logging
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..methods.fit import Status
from ..methods.instance import Instance
from ..methods.user_code import UserCode
from ..shifts.linalg import Array
from .experiment import Experiment
from .fits import Fits
from .on_cells import cell_errors, training_rows
from .seeds import rng_for

log = logging.getLogger(__name__)

# From a draw's number and a setting to fields of `Fits`.
Fitter = Callable[[int, dict[str, Any]], dict[str, Array]]


def fit_users_method(method: Instance, experiment: Experiment) -> Fits:
    """An exception or a non-finite result is recorded as the status `failed`."""
    code, shape = method.code, (len(method.settings), len(experiment.draws))
    fitter = (
        _on_cells(code, experiment) if code.on_cells else partial(_on_moments, code, experiment)
    )
    arrays: dict[str, Array] = {}
    status, message = np.full((*shape, 1), Status.OK, np.int8), ""
    for place in np.ndindex(shape):
        try:
            found = fitter(place[1], copy.deepcopy(method.settings[place[0]]))
        except (Exception, SystemExit) as error:
            status[place] = Status.FAILED
            message = message or " ".join(f"{type(error).__name__}: {error}".split())[:300]
            continue
        for name, values in found.items():
            if name not in arrays:
                arrays[name] = np.full((*shape, *values.shape), np.nan)
            arrays[name][place] = values
    if message:
        symbol = experiment.cells.panel.symbols[experiment.target]
        log.info("The method %s failed on %s: %s", method.name, symbol, message)
    return Fits(status, **arrays, message=message)


def _on_moments(
    code: UserCode, experiment: Experiment, draw: int, setting: dict[str, Any]
) -> dict[str, Array]:
    coef = code.function(copy.deepcopy(experiment.draws.training[draw]), **setting)
    return {"coef": _checked(coef, len(experiment.predictors), "coefficients")}


def _on_cells(code: UserCode, experiment: Experiment) -> Fitter:
    known, draws = experiment.cells.perturbations, experiment.draws
    values = experiment.cells.of(experiment.genes)
    names = np.array(known.labels, dtype=object)

    def fit(draw: int, setting: dict[str, Any]) -> dict[str, Array]:
        train = values[np.r_[known.rows(0), training_rows(experiment, draw)]]
        n, weights = draws.training.moments.n[draw], draws.training.weights[draw]
        environments = names[[0, *draws.trained_on[draw]]]
        weight = np.repeat(weights / n * n.sum(), n.astype(int))
        extras = {"environment": np.repeat(environments, n.astype(int))}
        extras |= {} if np.allclose(weight, 1) else {"sample_weight": weight}
        seed, repeat = experiment.variant.design.seed, int(draws.repeat[draw])
        rng = rng_for(seed, "regressor", experiment.target, *environments, repeat)
        model = code.fitted(setting, train[:, :-1], train[:, -1], extras, rng)
        predicted = _checked(model.predict(values[:, :-1].copy()), len(values), "predictions")
        found = cell_errors(
            experiment,
            lambda rows: predicted[None, rows].copy(),
            values[:, -1],
            slice(draw, draw + 1),
        )
        return {name: errors[0] for name, errors in found.items()}

    return fit


def _checked(result: Any, length: int, what: str) -> Array:
    values = np.asarray(result, dtype=float).ravel()
    if len(values) != length:
        raise ValueError(f"it returned {len(values)} {what} instead of {length}")
    if not (np.abs(values) < 1e100).all():  # their squares must be finite too
        raise ValueError(f"it returned NaN or infinite {what}")
    return values
