"""The methods as scikit-learn classes.

They stand apart from the functions `fit`, so that a study's jobs need not import scikit-learn.
"""

from importlib import import_module
from typing import Any

_MODULES = {
    "AnchorRegression": "baselines",
    "ControlMean": "baselines",
    "DRIG": "baselines",
    "GatedRobID": "rob_id_gate",
    "GroupDRO": "baselines",
    "ICP": "baselines",
    "IRM": "baselines",
    "OLS": "baselines",
    "Ridge": "baselines",
    "RobID": "rob_id",
    "VREx": "baselines",
}


def __getattr__(name: str) -> Any:
    """A class, whose module is imported only now."""
    if name not in _MODULES:
        raise AttributeError(f"robid.methods has no estimator {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)
