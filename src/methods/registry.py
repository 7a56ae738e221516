"""The built-in methods. Each has a module of its name, which describes it in `METHOD`."""

import ast
from collections.abc import Callable
from functools import cache
from importlib import import_module
from math import inf
from pathlib import Path
from typing import Any

from ..declared import declaration
from .method import Method, Setting

# Each method's module with its estimator class, in the order of the tables.
METHODS = {
    "mean": "ControlMean",
    "ols": "OLS",
    "ridge": "Ridge",
    "anchor": "AnchorRegression",
    "drig": "DRIG",
    "icp": "ICP",
    "rob_id": "RobID",
    "rob_id_gate": "GatedRobID",
    "rob_id_gene": None,
    "rob_id_adapt": None,
}


@cache
def description(name: str) -> Method:
    """A method's `METHOD`, without the cost of importing its module."""
    path = Path(__file__).with_name(f"{name}.py")
    if (expression := declaration(path, "METHOD")) is None:
        raise ImportError(f"{path} must have a line `METHOD = Method(…)`.")
    code = compile(ast.Expression(expression), path, "eval")
    method: Method = eval(code, {"Method": Method, "Setting": Setting, "inf": inf})
    return method


def fit_function(name: str) -> Callable[..., Any]:
    function: Callable[..., Any] = import_module(f".{name}", __package__).fit
    return function
