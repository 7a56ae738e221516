"""The fit stage for a method in a user's own file, on moments or on cells."""

import copy
import importlib.util
import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter
from tqdm import tqdm

from ..errors import InputError
from ..methods.result import Status
from ..shifts.linalg import Array
from .cells import Cells
from .design import rng_for
from .draws import Draws, Shifts, weakest_cells
from .fits import Fits
from .instances import Instance

log = logging.getLogger(__name__)

# From a draw's number and a setting to arrays that `Fits` holds.
Fitter = Callable[[int, dict[str, Any]], dict[str, Array]]


def fit_user_method(
    instance: Instance, file: Path, cells: Cells, tasks: Iterable[tuple[Draws, Shifts]]
) -> Iterator[Fits]:
    """An exception or a non-finite result fails that one fit, and is recorded."""
    module = _load(instance.name, file)
    for draws, shifts in tqdm(
        tasks, f"Fitting {instance.name}", unit="task", delay=5, mininterval=10
    ):
        d = len(draws.predictors)
        if hasattr(module, "make_regressor"):
            fitter = _on_cells(module, cells.on_scale(draws.scale), draws, shifts)
            shapes = {"errors": shifts.index.shape[1:], "curve_errors": shifts.curves.n.shape[1:]}
        else:
            fitter, shapes = partial(_on_moments, module, draws), {"coef": (1, d)}
        fits = _fit_all(fitter, shapes, instance.settings, len(draws.repeat))
        if fits.message:
            symbol = cells.info.symbols[draws.target]
            log.warning("The method %s failed on %s: %s", instance.name, symbol, fits.message)
        yield fits


def _load(name: str, file: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"robid_user_method_{name}", file)
    if spec is None or spec.loader is None:
        raise InputError(f"The method {name!r} needs a Python file ending in .py, not {file}.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(file.resolve().parent))  # it may import modules that lie beside it
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"The method {name!r} cannot be loaded from {file}: {error!r}. Fix the file."
        ) from error
    if not (hasattr(module, "make_regressor") or hasattr(module, "fit")):
        raise InputError(
            f"{file} must define fit(training, **settings) or make_regressor(**settings) "
            f"to serve as the method {name!r}."
        )
    return module


def _fit_all(
    fitter: Fitter, shapes: dict[str, tuple[int, ...]], settings: list[dict[str, Any]], draws: int
) -> Fits:
    arrays = {
        name: np.full((len(settings), draws, *shape), np.nan) for name, shape in shapes.items()
    }
    status, message = np.full((len(settings), draws, 1), Status.OK, np.int8), ""
    for g, draw in np.ndindex(len(settings), draws):
        try:
            for name, values in fitter(draw, copy.deepcopy(settings[g])).items():
                arrays[name][g, draw] = values
        except (Exception, SystemExit) as error:
            status[g, draw] = Status.FAILED
            message = message or " ".join(f"{type(error).__name__}: {error}".split())[:300]
    return Fits(status, **arrays, message=message)


def _checked(result: Any, length: int, what: str) -> Array:
    values = np.asarray(result, dtype=float).ravel()
    if len(values) != length:
        raise ValueError(f"it returned {len(values)} {what} instead of {length}")
    if not (np.abs(values) < 1e100).all():  # their squares must be finite too
        raise ValueError(f"it returned NaN or infinite {what}")
    return values


def _on_moments(
    module: ModuleType, draws: Draws, draw: int, setting: dict[str, Any]
) -> dict[str, Array]:
    coef = module.fit(copy.deepcopy(draws.training[draw]), **setting)
    return {"coef": _checked(coef, len(draws.predictors), "coefficients")}


def _on_cells(module: ModuleType, cells: Cells, draws: Draws, shifts: Shifts) -> Fitter:
    info, values = cells.info, cells.of(draws.genes)
    label = np.repeat(np.arange(len(info.sizes)), info.sizes)
    names = np.array(info.labels, dtype=object)

    def fit(draw: int, setting: dict[str, Any]) -> dict[str, Array]:
        drawn = info.starts[draws.trained_on[draw], None] + draws.rows[draw]
        train = np.concatenate([np.arange(info.sizes[0]), drawn.ravel()])
        model = module.make_regressor(**setting)
        _seed(model, rng_for(draws.design, draws.target, draw))
        n, weights = draws.training.moments.n[draw], draws.training.weights[draw]
        weight = np.repeat(weights / n * n.sum(), n.astype(int))
        extras = {"environment": names[label[train]]}
        extras |= {} if np.allclose(weight, 1) else {"sample_weight": weight}
        model.fit(values[train, :-1], values[train, -1], **_accepted(model, extras))

        test = np.isin(label, shifts.labels)
        test[train] = False
        predicted = _checked(model.predict(values[test, :-1]), int(test.sum()), "predictions")
        squares = np.zeros(len(values))
        squares[test] = (values[test, -1] - predicted) ** 2
        sums = np.add.reduceat(squares, info.starts[:-1])[shifts.labels]
        curve_sums = []
        for k, e in enumerate(shifts.labels[shifts.own]):
            own = slice(*info.starts[e : e + 2])
            kept = weakest_cells(values[own, k], test[None, own], shifts.strengths)[0]
            curve_sums.append(kept @ squares[own])
        return {
            "errors": sums / np.maximum(shifts.moments.n[shifts.index[draw]], 1),
            "curve_errors": np.array(curve_sums) / np.maximum(shifts.curves.n[draw], 1),
        }

    return fit


def _accepted(model: Any, arguments: dict[str, Array]) -> dict[str, Array]:
    """Those of the arguments that the model's `fit` takes, or a pipeline's last step."""
    if isinstance(model, Pipeline):
        step, last = model.steps[-1]
        return {f"{step}__{name}": value for name, value in _accepted(last, arguments).items()}
    return {name: value for name, value in arguments.items() if has_fit_parameter(model, name)}


def _seed(model: Any, rng: np.random.Generator) -> None:
    """Set every `random_state` that the user left open, so that a rerun gives the same tables."""
    for name, value in getattr(model, "get_params", dict)().items():
        if name.endswith("random_state") and value is None:
            model.set_params(**{name: int(rng.integers(2**31))})
