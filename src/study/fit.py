"""The fit stage for built-in methods, batched over tasks, draws and settings."""

from collections.abc import Container, Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any

import numpy as np

from ..files import read_json
from ..methods.registry import METHODS
from ..methods.result import NotApplicableError, Status
from ..shifts.linalg import Array
from ..shifts.training import Training
from .design import sample_of
from .draws import Draws, Shifts
from .fits import Fits
from .instances import Instance
from .records import read_records
from .shard import read_experiments

BATCH_VALUES = 1 << 19


def fit_shard(
    instance: Instance, files: Mapping[str, Any], sample: Mapping[str, int] | None
) -> Iterator[Fits]:
    if not instance.informed:
        return fit_tasks(instance, read_records(files["training"], Draws))
    targets = read_json(files["orders"])
    sampled = sample_of(targets, **sample) if sample else targets
    return fit_informed(instance, read_experiments(files), sampled)


def fit_tasks(instance: Instance, tasks: Iterable[Draws]) -> Iterator[Fits]:
    """Fit every setting on every draw. Neighbouring tasks of one shape share their batches."""
    for _, alike in groupby(tasks, lambda draws: draws.training.moments.mean.shape[1:]):
        batch = list(alike)
        try:
            coef, status = _fit_grid(instance, Training.concatenate([t.training for t in batch]))
        except NotApplicableError as error:
            for draws in batch:
                yield Fits.absent(len(instance.settings), draws, Status.SKIPPED, str(error))
            continue
        cuts = np.cumsum([len(draws.repeat) for draws in batch])[:-1]
        for own_coef, own in zip(np.split(coef, cuts, 1), np.split(status, cuts, 1), strict=True):
            yield Fits(own[..., None], own_coef[:, :, None])


def _fit_grid(instance: Instance, training: Training) -> tuple[Array, Array]:
    settings, fit = instance.settings, METHODS[str(instance.method)].fit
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


def fit_informed(
    instance: Instance, tasks: Iterable[tuple[Draws, Shifts]], sample: Container[str]
) -> Iterator[Fits]:
    """Fit a method that knows something of each test shift. It is never handed a test cell's Y.

    One that needs a solve for each shift runs on the `sample` of targets only.
    """
    fit = METHODS[str(instance.method)].fit
    for draws, shifts in tasks:
        if instance.knows == "gene":
            patterns, version = np.unique(shifts.perturbed, axis=0, return_inverse=True)
            fits = [fit(draws.training[:, None], patterns, **instance.fixed)]
        elif draws.target in sample:
            x, version = shifts.moments.without_target(), np.arange(len(shifts.labels))
            fits = [
                fit(draws.training[i, None], x[index[None]], **instance.fixed)
                for i, index in enumerate(shifts.index)
            ]
        else:
            yield Fits.absent(1, draws, Status.NOT_SAMPLED, "not in the sample of targets")
            continue
        status = np.concatenate([part.status for part in fits]).astype(np.int8)
        yield Fits(
            status[None], np.concatenate([part.coef for part in fits])[None], version.ravel()
        )
