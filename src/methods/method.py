"""How a built-in method describes itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import inf
from typing import Literal


@dataclass(frozen=True)
class Setting:
    """A number from `least` to `most`, with its default and the default grid of other values."""

    default: float
    grid: tuple[float, ...] = ()
    least: float = 0
    most: float = inf


@dataclass(frozen=True)
class Method:
    """The `METHOD` of a module in `robid.methods`, beside which stands its function `fit`.

    `fit(training, **settings)` takes a batch of training draws. A setting may be an array that
    broadcasts against the batch and the others, which fits a whole grid in one call.

    The registry reads `METHOD` without importing the module, so it may use no name but `Method`,
    `Setting` and `inf`.

    Attributes
    ----------
    label, prose : its name in a table, and within a sentence if that differs.
    look : its colour, marker and dash in figures.
    knows : what `fit` is told about a test shift, as its second argument: "nothing", the mask of
        the perturbed predictors ("gene"), or the moments of the test cells' X ("test_x").
    takes : what it is scored on. On "moments", `fit` returns a `Fit` with coefficients. On "cells",
        it gets one task's draws at one setting, and returns something whose `predict(x)` gives
        each draw's predictions (draws, rows). Those are slow, and left out of the side studies.
    addition : whether it is this project's own, which a report then says.
    source : the paper that a report cites for it.
    """

    label: str
    prose: str = ""
    look: tuple[str, str, str] | None = None
    settings: Mapping[str, Setting] = field(default_factory=dict)
    knows: Literal["nothing", "gene", "test_x"] = "nothing"
    takes: Literal["moments", "cells"] = "moments"
    addition: bool = False
    source: str = ""

    def __getitem__(self, setting: str) -> float:
        """A setting's default."""
        return float(self.settings[setting].default)
