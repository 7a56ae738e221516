"""Which regression method still predicts well under shifts that training never showed?

`run_study` ranks methods on a Perturb-seq screen and returns `Results`, and `load_screen` only
preprocesses one. `compare` pools studies, and `fit_model` gives one `Model` to take away.
The estimators are in `robid.methods` and the risks in `robid.theory`.

To read the code, start with pipeline.py, which has one function for each stage of a study.

The public names are imported on first use, because every job of the workflow imports this file.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .files.paths import VERSION

if TYPE_CHECKING:
    from . import methods as methods
    from . import theory as theory
    from .comparison import Comparison as Comparison
    from .comparison import compare as compare
    from .errors import InputError as InputError
    from .errors import ModelWarning as ModelWarning
    from .errors import ScreenWarning as ScreenWarning
    from .library import load_screen as load_screen
    from .library import run_study as run_study
    from .model.evaluation import Evaluation as Evaluation
    from .model.fit import fit_model as fit_model
    from .model.model import Model as Model
    from .results import Results as Results
else:

    def __getattr__(name: str) -> Any:
        if name in ("methods", "theory"):
            return import_module(f".{name}", __name__)
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f".{_MODULES[name]}", __name__), name)


__version__ = VERSION
_MODULES = {
    "Comparison": "comparison",
    "Evaluation": "model.evaluation",
    "InputError": "errors",
    "Model": "model.model",
    "ModelWarning": "errors",
    "Results": "results",
    "ScreenWarning": "errors",
    "compare": "comparison",
    "fit_model": "model.fit",
    "load_screen": "library",
    "run_study": "library",
}
__all__ = sorted([*_MODULES, "methods", "theory"])


def __dir__() -> list[str]:
    return __all__
