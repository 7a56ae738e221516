"""Which regression method still predicts well under shifts that training never showed?

`run_study` ranks methods on a Perturb-seq screen and returns `Results`, and `load_screen` only
preprocesses one. The estimators are in `robid.methods` and the risks in `robid.theory`.

Names load on first use, because every workflow job pays for this file.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .files.paths import VERSION

if TYPE_CHECKING:
    from .library import load_screen, run_study
    from .results import Results

__version__ = VERSION
__all__ = ["Results", "load_screen", "run_study"]
_HOMES = {"Results": ".results", "load_screen": ".library", "run_study": ".library"}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(_HOMES[name], __name__), name)
    if name in ("methods", "theory"):
        return import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "methods", "theory"]
