"""Fit every method, at every setting, on every draw."""

from collections.abc import Container, Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any

import numpy as np

from ..methods.fit import NotApplicableError, Status
from ..methods.instance import Instance
from ..methods.registry import fit_function
from ..shifts.linalg import Array
from ..shifts.moments import Moments
from ..shifts.training import Training
from .experiment import Experiment
from .fits import Fits
from .on_cells import cell_errors

BATCH_VALUES = 1 << 19
BATCH_EXPERIMENTS = 32
DRAWS_ON_CELLS = 64  # that predict at a time


def in_batches(experiments: Iterable[Experiment]) -> Iterator[list[Experiment]]:
    """Neighbours of one shape, so that a method's overhead is paid once for them all."""
    for _, alike in groupby(experiments, lambda one: one.draws.training.moments.mean.shape[1:]):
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


def fit_batch(method: Instance, batch: list[Experiment], sample: Container[str]) -> list[Fits]:
    """A method that needs a solve for each test shift runs on the `sample` of targets only."""
    if method.method is None:
        from .fit_user_code import fit_users_method  # the jobs that fit nothing spare scikit-learn

        with method.code.imports():
            return [fit_users_method(method, experiment) for experiment in batch]
    if method.about.knows == "gene":
        return [_fit_knowing_gene(method, experiment) for experiment in batch]
    if method.about.knows == "test_x":
        return [_fit_knowing_test_x(method, experiment, sample) for experiment in batch]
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
    """Each name gets an axis of its own, so that what depends on only one is worked out once."""
    settings, fit = method.settings, fit_function(str(method.method))
    axes = {
        name: np.unique([s[name] for s in settings], return_inverse=True) for name in settings[0]
    }
    values = np.ix_(*(distinct.astype(float) for distinct, _ in axes.values()))
    grid = {name: own[..., None] for name, own in zip(axes, values, strict=True)}
    shape, points = tuple(own.size for own in values), tuple(place for _, place in axes.values())
    coef = np.empty((len(settings), len(training.weights), training.d))
    status = np.empty(coef.shape[:-1], np.int8)
    for part in _slices(coef.shape[1], BATCH_VALUES // (len(settings) * (training.d + 1) ** 2)):
        fitted = fit(training[part], **grid)
        coef[:, part] = np.broadcast_to(fitted.coef, shape + coef[0, part].shape)[points]
        status[:, part] = np.broadcast_to(fitted.status, shape + status[0, part].shape)[points]
    return coef, status


def _fit_on_cells(method: Instance, experiment: Experiment) -> Fits:
    fit, values = fit_function(str(method.method)), experiment.cells.of(experiment.genes)
    x, y, draws = values[:, :-1], values[:, -1], len(experiment.draws)

    def errors_of(some: slice, setting: Mapping[str, Any]) -> dict[str, Array]:
        fitted = fit(experiment.draws.training[some], **setting)
        return cell_errors(experiment, lambda rows: fitted.predict(x[rows]), y, some)

    by_setting = []
    for setting in method.settings:
        parts = [errors_of(some, setting) for some in _slices(draws, DRAWS_ON_CELLS)]
        by_setting.append({name: np.concatenate([p[name] for p in parts]) for name in parts[0]})
    errors = {name: np.stack([own[name] for own in by_setting]) for name in by_setting[0]}
    return Fits(np.full((len(by_setting), draws, 1), Status.OK, np.int8), **errors)  # type: ignore[arg-type]


def _fit_knowing_gene(method: Instance, experiment: Experiment) -> Fits:
    """One version of the fit for each set of predictors that some shift perturbs."""
    fit, training = fit_function(str(method.method)), experiment.draws.training
    told, version = np.unique(experiment.shifts.perturbed, axis=0, return_inverse=True)
    step = BATCH_VALUES // (len(told) * training.d**2)
    parts = [
        fit(training[some, None], told, **method.fixed)
        for some in _slices(len(experiment.draws), step)
    ]
    return Fits(
        np.concatenate([part.status for part in parts]).astype(np.int8)[None],
        version=version.ravel(),
        coef_by_version=np.concatenate([part.coef for part in parts]),
    )


def _fit_knowing_test_x(method: Instance, experiment: Experiment, sample: Container[str]) -> Fits:
    """One fit for each draw and test shift. It never sees a test cell's Y."""
    fit, training = fit_function(str(method.method)), experiment.draws.training
    if experiment.target not in sample:
        return Fits.absent(1, len(experiment.draws), Status.NOT_SAMPLED, "not in the sample")
    cells = experiment.shifts.cells
    errors, status = np.empty(cells.n.shape), np.empty(cells.n.shape, np.int8)

    def answer(place: Any, draws: Training, tested: Moments) -> None:
        fitted = fit(draws, tested.without_target(), **method.fixed)
        errors[place], status[place] = tested.error(fitted.coef), fitted.status

    for some in _slices(len(cells.whole.n), BATCH_VALUES // (4 * cells.draws * training.d)):
        answer(np.s_[:, some], training[:, None], cells.whole[some])
    # A draw's own training cells are no test cells.
    answer((cells.draw, cells.place), training[cells.draw], cells.rest)
    return Fits(status[None], version=np.arange(len(cells.whole.n)), errors=errors[None])


def _slices(total: int, step: int) -> list[slice]:
    return [slice(start, start + max(step, 1)) for start in range(0, total, max(step, 1))]
