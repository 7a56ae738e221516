"""A user's own method: a file, a scikit-learn estimator or a function."""

import importlib.util
import inspect
import sys
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import sklearn
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from ..errors import InputError
from ..shifts.linalg import Array
from .adapting import ADAPTED_FIT, build_load_error, has_adapted_fit
from .registry import ConfiguredMethod
from .user_imports import UserImports


@dataclass(frozen=True)
class UserCode:
    """A user's method, loaded and ready to call.

    If `on_cells`, `function` is `make_regressor(**settings)`, and otherwise
    `fit(training, **settings)`, or `fit_adapted(training, test, **settings)` for a method that
    adapts. It must be called within the context `imports()`, where it finds the modules that lie
    beside the user's file.
    """

    function: Callable[..., Any]
    on_cells: bool
    imports: Callable[[], AbstractContextManager[None]] = nullcontext

    def fitted(
        self,
        setting: Mapping[str, Any],
        x: Array,
        y: Array,
        extras: Mapping[str, Array],
        rng: np.random.Generator,
    ) -> Any:
        """Return a new regressor, fitted with those of the `extras` that it takes."""
        model = self.function(**setting)
        for name, value in getattr(model, "get_params", dict)().items():
            if name.endswith("random_state") and value is None:  # so that a rerun gives the same
                model.set_params(**{name: int(rng.integers(2**31))})
        routed = _routed_arguments(model, extras)
        with sklearn.config_context(enable_metadata_routing=bool(routed)):
            model.fit(x, y, **(routed or _named_arguments(model, extras)))
        return model


def list_received(model: Any, extras: Mapping[str, Array]) -> set[str]:
    """Return the names of the `extras` that `UserCode.fitted` passes to this regressor."""
    arguments = _routed_arguments(model, extras) or _named_arguments(model, extras)
    return {name.rpartition("__")[2] for name in arguments}  # without a pipeline's steps


def load_user_code(method: ConfiguredMethod) -> ConfiguredMethod:
    """Return the method with its file, estimator or function turned into a `UserCode`.

    A built-in method, or one that is loaded already, is returned unchanged.
    """
    code = method.code
    if code is None or isinstance(code, UserCode):
        return method
    if isinstance(code, Path):
        ready = _load_file(method.name, code, method.adapts)
    elif method.adapts:
        ready = UserCode(code, on_cells=False)
    elif hasattr(code, "fit") and not isinstance(code, type):
        ready = UserCode(lambda **setting: _clone_with(code, setting), on_cells=True)
    elif callable(code):
        ready = UserCode(code, on_cells=not _takes_training(code, method.fixed))
    else:
        raise InputError(
            f"The method {method.name!r} is neither an estimator nor a function. Give a "
            "scikit-learn regressor, or a function fit(training) that returns coefficients."
        )
    return replace(method, code=ready)


def _clone_with(estimator: Any, setting: Mapping[str, Any]) -> Any:
    """Return a fresh copy of an estimator, with the parameters in `setting`."""
    fresh = sklearn.clone(estimator, safe=False)
    return fresh.set_params(**setting) if setting else fresh


def _takes_training(function: Callable[..., Any], settings: Mapping[str, Any]) -> bool:
    """Return whether a user's function is a `fit(training, …)`, not a maker of regressors.

    It is taken for a `fit` if it is no class, and cannot be called with its settings alone.
    """
    try:
        inspect.signature(function).bind(**settings)
    except TypeError:
        return not isinstance(function, type)
    return False


def _load_file(name: str, file: Path, adapts: bool) -> UserCode:
    """Run a user's Python file, and return its `fit_adapted`, its `make_regressor` or its `fit`.

    `adapts` is what was concluded from the file's source, and the names that it has must bear that
    out. Otherwise a method that sees the test shift could be ranked as one that does not.
    """
    spec = importlib.util.spec_from_file_location(f"robid_user_method_{name}", file)
    assert spec, "`is_adapting` has checked the file's ending"
    imports = UserImports(file).active
    try:
        with imports():
            module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            exec(compile(file.read_bytes(), file, "exec"), vars(module))  # never a cached .pyc
    except (Exception, SystemExit) as error:
        raise build_load_error(name, file, error) from error
    if has_adapted_fit(file, vars(module)) != adapts:
        raise InputError(
            f"{file} {'lacks' if adapts else 'has'} `{ADAPTED_FIT}` when it is run, although its "
            "source said otherwise when the run began. Define or import that function by name at "
            "the file's top level, without `import *` or a condition, and run again."
        )
    if adapts:
        return UserCode(module.fit_adapted, on_cells=False, imports=imports)
    if hasattr(module, "make_regressor"):
        return UserCode(module.make_regressor, on_cells=True, imports=imports)
    if hasattr(module, "fit"):
        return UserCode(module.fit, on_cells=False, imports=imports)
    raise InputError(
        f"{file} must define fit(training, **settings), fit_adapted(training, test, **settings) "
        f"or make_regressor(**settings) to serve as the method {name!r}."
    )


def _routed_arguments(model: Any, extras: Mapping[str, Array]) -> dict[str, Array]:
    """Return those of the `extras` that the model requests by scikit-learn's metadata routing.

    The result is empty unless routing is on and the model requests `environment` or `Z`.
    """
    if not sklearn.get_config()["enable_metadata_routing"]:
        return {}
    names = get_routing_for_object(model).consumes("fit", list(extras))
    return {name: extras[name] for name in names} if names & {"environment", "Z"} else {}


def _named_arguments(model: Any, extras: Mapping[str, Array]) -> dict[str, Array]:
    """Return those of the `extras` that the model's `fit` takes by name, as keyword arguments.

    For a pipeline its last step decides, and for a wrapper such as a search, the model inside it.
    """
    if isinstance(model, Pipeline):
        step, last = model.steps[-1]
        return {f"{step}__{name}": value for name, value in _named_arguments(last, extras).items()}
    inner = getattr(model, "estimator", getattr(model, "regressor", None))
    parameters = list(inspect.signature(model.fit).parameters.values())
    forwards = inner is not None and any(p.kind is p.VAR_KEYWORD for p in parameters)
    if forwards and not has_fit_parameter(model, "sample_weight"):
        return _named_arguments(inner, extras)
    # Z is also a common name for the predictors themselves, which come first.
    names = {parameter.name for parameter in parameters[1:]}
    if "environment" in names:  # then a Z stands for something else
        names.discard("Z")
    return {name: value for name, value in extras.items() if name in names}
