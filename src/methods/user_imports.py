"""Let a user's file import the modules beside it, read afresh and kept apart from other files'."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from types import ModuleType

from ..files.paths import is_installed


class UserImports:
    """The import state of one user's file: its `sys.path`, and the modules that it has imported.

    Python keeps one module for each name. Without this, two methods with a `utils.py` each would
    share the first one's, and an edited helper would be ignored until Python restarts.
    """

    def __init__(self, file: Path) -> None:
        """Put the file's folder on the path after the installed packages, so that it hides none."""
        importlib.invalidate_caches()  # to find helpers that were written since Python started
        self.folder = file.resolve().parent
        installed = [entry for entry in sys.path if is_installed(Path(entry))]
        others = [entry for entry in sys.path if entry not in installed]
        self.path = [*installed, str(self.folder), *others]
        self.modules: dict[str, ModuleType] = {}

    @contextmanager
    def active(self) -> Iterator[None]:
        """Use the file's own path and modules within a `with` block, then restore Python's."""
        names = {entry.stem for entry in self.folder.iterdir()} - {"__main__"}
        names |= {_top_level(name) for name in self.modules}
        namesakes = [name for name in sys.modules if _top_level(name) in names]
        hidden = _take_users_modules(namesakes)
        before = set(sys.modules)
        outer = (sys.path, sys.dont_write_bytecode)
        sys.modules.update(self.modules)
        # A .pyc file would miss an edit within the same second.
        sys.path = self.path
        sys.dont_write_bytecode = True
        try:
            yield
        finally:
            self.path = sys.path
            sys.path, sys.dont_write_bytecode = outer
            self.modules = _take_users_modules([name for name in sys.modules if name not in before])
            sys.modules.update(hidden)


def _take_users_modules(names: list[str]) -> dict[str, ModuleType]:
    """Remove the named modules that are the user's from `sys.modules`, and return them.

    Installed modules stay. So do packages with compiled parts, which cannot be loaded twice.
    """
    places = {name: place for name in names if (place := _find_location(sys.modules[name]))}
    compiled = {
        _top_level(name)
        for name, place in places.items()
        if place.endswith(tuple(EXTENSION_SUFFIXES))
    }
    return {
        name: sys.modules.pop(name)
        for name, place in places.items()
        if _top_level(name) not in compiled and not is_installed(Path(place))
    }


def _find_location(module: ModuleType) -> str | None:
    """Return a module's file, its folder if it has no `__init__.py`, or None if it has neither."""
    spec = getattr(module, "__spec__", None)
    if spec is None:
        return None
    places = [spec.origin] if spec.has_location else list(spec.submodule_search_locations or ())
    return places[0] if places else None


def _top_level(name: str) -> str:
    """Return the first part of a dotted module name: "a" for "a.b.c"."""
    return name.partition(".")[0]
