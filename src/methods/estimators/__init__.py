"""The methods as scikit-learn classes. Start reading at `base.py`, which has their shared `fit`.

They stand apart from the functions `fit`, so that a study's jobs need not import scikit-learn.
"""

from importlib import import_module
from typing import Any

from ... import methods

# The module of each class that is not in `baselines.py`.
_MODULES = {"RobID": "rob_id", "GatedRobID": "rob_id_gate", "LeaveOnePerturbationOut": "splitter"}


def __getattr__(name: str) -> Any:
    """Import the module of the class with this name, and return the class."""
    if name not in methods.__all__:
        raise AttributeError(f"robid.methods has no estimator {name!r}")
    module = _MODULES.get(name, "baselines")
    return getattr(import_module(f".{module}", __name__), name)
