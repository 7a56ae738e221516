"""Fit every method, at every setting, on every draw."""

from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import groupby

import numpy as np

from ..methods.fit import NotApplicableError, Status
from ..methods.instance import Instance
from ..methods.registry import fit_function
from ..shifts.linalg import Array
from ..shifts.training import Training
from .experiment import Experiment
from .fit_user_code import fit_users_method
from .fits import Fits
from .on_cells import cell_errors

BATCH_VALUES = 1 << 19
BATCH_EXPERIMENTS = 32
PREDICTIONS = 1 << 23  # held at a time


def fit_methods(
    experiments: Iterable[Experiment], methods: Sequence[Instance], sample: Container[str]
) -> Iterator[tuple[Experiment, dict[str, Fits]]]:
    """A method that needs a solve for each test shift runs on the `sample` of targets only."""
    for batch in _batches(experiments):
        found = {method.name: _fit(method, batch, sample) for method in methods}
        for i, experiment in enumerate(batch):
            yield experiment, {name: fits[i] for name, fits in found.items()}


def _batches(experiments: Iterable[Experiment]) -> Iterator[list[Experiment]]:
    """Neighbours of one shape, so that a method's overhead is paid once for them all."""
    for _, alike in groupby(experiments, lambda one: one.draws.training.moments.mean.shape[1:]):
        batch: list[Experiment] = []
        for experiment in alike:
            batch.append(experiment)
            size = experiment.draws.training.moments.second.size + experiment.every.second.size
            if len(batch) == BATCH_EXPERIMENTS or len(batch) * size > 8 * BATCH_VALUES:
                yield batch
                batch = []
        if batch:
            yield batch


def _fit(method: Instance, batch: list[Experiment], sample: Container[str]) -> list[Fits]:
    if method.method is None:
        return [fit_users_method(method, experiment) for experiment in batch]
    if method.informed:
        return [_fit_informed(method, experiment, sample) for experiment in batch]
    if method.about.takes == "cells":
        return [_fit_on_cells(method, experiment) for experiment in batch]
    sizes = [len(experiment.draws) for experiment in batch]
    try:
        coef, status = _fit_grid(method, Training.concatenate([e.draws.training for e in batch]))
    except NotApplicableError as error:
        return [Fits.absent(len(method.settings), n, Status.SKIPPED, str(error)) for n in sizes]
    cuts = np.cumsum(sizes)[:-1]
    return list(map(Fits, np.split(status[..., None], cuts, 1), np.split(coef, cuts, 1)))


def _fit_grid(method: Instance, training: Training) -> tuple[Array, Array]:
    settings, fit = method.settings, fit_function(str(method.method))
    grid = {name: np.array([[s[name]] for s in settings], dtype=float) for name in settings[0]}
    total = len(training.weights)
    coef = np.empty((len(settings), total, training.d))
    status = np.empty((len(settings), total), np.int8)
    step = max(BATCH_VALUES // (len(settings) * (training.d + 1) ** 2), 1)
    for start in range(0, total, step):
        part = slice(start, start + step)
        fitted = fit(training[part], **grid)
        coef[:, part], status[:, part] = fitted.coef, fitted.status
    return coef, status


def _fit_on_cells(method: Instance, experiment: Experiment) -> Fits:
    fit, values = fit_function(str(method.method)), experiment.cells.of(experiment.genes)
    draws, step = range(len(experiment.draws)), max(PREDICTIONS // len(values), 1)
    by_setting = []
    for setting in method.settings:
        parts = []
        for some in (draws[start : start + step] for start in draws[::step]):
            predicted = fit(experiment.draws.training[some], **setting).predict(values[:, :-1])
            parts.append(cell_errors(experiment, predicted, values[:, -1], some))
        by_setting.append({name: np.concatenate([p[name] for p in parts]) for name in parts[0]})
    errors = {name: np.stack([own[name] for own in by_setting]) for name in by_setting[0]}
    return Fits(np.full((len(by_setting), len(draws), 1), Status.OK, np.int8), **errors)  # type: ignore[arg-type]


def _fit_informed(method: Instance, experiment: Experiment, sample: Container[str]) -> Fits:
    """The method is told something of each test shift, but never a test cell's Y."""
    fit, training = fit_function(str(method.method)), experiment.draws.training
    if method.about.knows == "test_x" and experiment.target not in sample:
        return Fits.absent(1, len(experiment.draws), Status.NOT_SAMPLED, "not in the sample")
    cells = experiment.shifts.cells
    if method.about.knows == "gene":
        told, version = np.unique(experiment.shifts.perturbed, axis=0, return_inverse=True)
        width = len(told)
    else:
        told, width = cells.whole.without_target(), len(cells.whole.n)  # type: ignore[assignment]
        version = np.arange(width)
    step = max(BATCH_VALUES // (width * training.d**2), 1)
    parts = [
        fit(training[start : start + step, None], told, **method.fixed)
        for start in range(0, cells.draws, step)
    ]
    coef = np.concatenate([part.coef for part in parts])
    status = np.concatenate([part.status for part in parts]).astype(np.int8)
    if method.about.knows == "test_x":  # a draw's own training cells are no test cells
        rest = fit(training[cells.draw], cells.rest.without_target(), **method.fixed)
        coef[cells.draw, cells.place], status[cells.draw, cells.place] = rest.coef, rest.status
    errors = cells.errors_of_each(coef[:, version.ravel()])
    return Fits(status[None], version=version.ravel(), errors=errors[None])
