"""The regression methods that a study compares, and the means to run a user's own.

Start reading at `registry.py`, which lists the built-in methods with their settings. Each has a
module of its name, nearly always with a function `fit` that works on a batch of training moments;
`ols.py` is the simplest. `estimators/` wraps most of them as scikit-learn classes, and
`user_code.py` loads a user's method, of which `adapting.py` tells beforehand whether it sees the
test shift. `robid.shifts` explains the symbols in the formulas.

The classes are imported on first use, so that code which needs only the methods' names does not
wait for scikit-learn.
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
    from .estimators.splitter import LeaveOnePerturbationOut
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
    "LeaveOnePerturbationOut",
    "Ridge",
    "RobID",
    "VREx",
]


def __dir__() -> list[str]:
    return __all__
