"""Regression methods. Each has a module with a function `fit`, and most have a scikit-learn class.

The classes load on first use, so that what only needs their names does not pay for scikit-learn.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .estimators.baselines import (
        DRIG,
        ICP,
        IRM,
        OLS,
        AnchorRegression,
        ControlMean,
        GroupDRO,
        Ridge,
        VREx,
    )
    from .estimators.rob_id import RobID
    from .estimators.rob_id_gate import GatedRobID
else:
    from .estimators import __getattr__  # noqa: F401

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


def __dir__() -> list[str]:
    return __all__
