"""The built-in methods. Each is the function `fit` of the module with its name.

`fit(training, **settings)` takes a batch of training draws. A setting may be an array that
broadcasts against the batch, which fits a whole grid in one call.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .result import Fit


@dataclass(frozen=True)
class Method:
    """`knows` is what the method is told about a test shift: "nothing", "gene" or "test_x"."""

    name: str
    label: str
    knows: str = "nothing"

    @property
    def fit(self) -> Callable[..., "Fit"]:
        function: Callable[..., Fit] = import_module(f".{self.name}", __package__).fit
        return function


METHODS = {
    method.name: method
    for method in (
        Method("mean", "Control mean"),
        Method("ols", "OLS"),
        Method("ridge", "Ridge"),
        Method("anchor", "Anchor"),
        Method("drig", "DRIG"),
        Method("icp", "ICP"),
        Method("rob_id", "Rob-ID"),
        Method("rob_id_gene", "Rob-ID gene", knows="gene"),
        Method("rob_id_adapt", "Rob-ID adapt", knows="test_x"),
    )
}
