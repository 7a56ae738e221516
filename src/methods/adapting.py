"""Tell whether a user's method adapts to the test shift, without running its code.

The plan of a run needs that before any job starts, so this module must not import NumPy.
"""

import inspect
import symtable
from collections.abc import Container
from functools import partial
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from ..errors import InputError

ADAPTED_FIT = "fit_adapted"


def is_adapting(name: str, code: Any, settings: Container[str]) -> bool:
    """Return whether the user's file or Python object `code` is a `fit_adapted(training, test)`.

    A file is one if it defines, imports or assigns that name at its top level. A function is one
    if it has that name, or needs a second argument `test` that is not among its `settings`.
    """
    if isinstance(code, Path):
        return has_adapted_fit(code, _list_top_level_names(name, code))
    function = code.func if isinstance(code, partial) else code
    if not inspect.isroutine(function):
        return False
    second = list(inspect.signature(code).parameters.values())[1:2]
    needs_test = any(p.name == "test" and p.default is p.empty for p in second)
    return function.__name__ == ADAPTED_FIT or (needs_test and "test" not in settings)


def has_adapted_fit(file: Path, names: Container[str]) -> bool:
    """Return whether `fit_adapted` is among a file's `names`. Raise if another fit is too."""
    if ADAPTED_FIT not in names:
        return False
    for other in ("fit", "make_regressor"):
        if other in names:
            raise InputError(
                f"{file} has both `{other}` and `{ADAPTED_FIT}`, so it is unclear whether the "
                "method sees the test shift. Put each in a file of its own, or rename the one "
                "that is only a helper."
            )
    return True


def build_load_error(name: str, file: Path, error: BaseException) -> InputError:
    """Return the error for a user's file that Python cannot read or run."""
    return InputError(
        f"The method {name!r} cannot be loaded from {file}: {error!r}. Fix the file, or install "
        "any package that it lacks."
    )


def _list_top_level_names(name: str, file: Path) -> set[str]:
    """Return the names that a Python file binds at its top level, as its source shows them."""
    if file.suffix != ".py":
        raise InputError(f"The method {name!r} needs a Python file ending in .py, not {file}.")
    try:
        table = symtable.symtable(decode_source(file.read_bytes()), str(file), "exec")
    except (SyntaxError, ValueError, OSError) as error:
        raise build_load_error(name, file, error) from error
    return {s.get_name() for s in table.get_symbols() if s.is_assigned() or s.is_imported()}
