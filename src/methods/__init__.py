"""Regression methods as scikit-learn estimators. Each module also has a function `fit`.

The classes load on first use, so that what only needs their names does not pay for scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .anchor import AnchorRegression
    from .drig import DRIG
    from .group_dro import GroupDRO
    from .icp import ICP
    from .irm import IRM
    from .mean import ControlMean
    from .ols import OLS
    from .ridge import Ridge
    from .rob_id import RobID
    from .rob_id_gate import GatedRobID
    from .vrex import VREx
else:

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f".{_MODULES[name]}", __name__), name)


__all__ = [
    "DRIG",
    "ICP",
    "IRM",
    "OLS",
    "AnchorRegression",
    "ControlMean",
    "GatedRobID",
    "GroupDRO",
    "Ridge",
    "RobID",
    "VREx",
]
_MODULES = {
    "AnchorRegression": "anchor",
    "ControlMean": "mean",
    "DRIG": "drig",
    "GatedRobID": "rob_id_gate",
    "GroupDRO": "group_dro",
    "ICP": "icp",
    "IRM": "irm",
    "OLS": "ols",
    "Ridge": "ridge",
    "RobID": "rob_id",
    "VREx": "vrex",
}


def __dir__() -> list[str]:
    return __all__
