"""Regression methods. Each module has a description, a function `fit` and a scikit-learn class.

The classes load on first use, so that what only needs their names does not pay for scikit-learn.
"""

from importlib import import_module
from typing import Any

from .registry import METHODS

_MODULES = {estimator: module for module, estimator in METHODS.items() if estimator}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
