"""Regression methods: one function on moments for each, and scikit-learn classes around them.

The classes load on first use, so that a workflow job does not pay for scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .estimators import DRIG, ICP, OLS, AnchorRegression, ControlMean, Ridge, RobID

__all__ = ["DRIG", "ICP", "OLS", "AnchorRegression", "ControlMean", "Ridge", "RobID"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(".estimators", __name__), name)


def __dir__() -> list[str]:
    return __all__
