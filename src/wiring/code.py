"""Fingerprints of library code, so that editing a module reruns just the stages that use it."""

import hashlib
import re
from functools import cache
from pathlib import Path

from .home import HOME, PACKAGE

IMPORT = re.compile(r"^\s*from (\.+|robid\.)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def fingerprint(script: str, *extra: str) -> str:
    """A hash of all that a workflow script imports from the library, and of `extra` files in it."""
    seen: set[Path] = set()
    waiting = [HOME / "workflow" / "scripts" / script, *(PACKAGE / name for name in extra)]
    while waiting:
        if (path := waiting.pop()) not in seen:
            seen.add(path)
            waiting += _imports(path)
    return digest(*sorted(file_digest(path) for path in seen))


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


@cache
def file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@cache
def _imports(path: Path) -> list[Path]:
    found = []
    for start, module, names in IMPORT.findall(path.read_text(encoding="utf-8")):
        base = PACKAGE if start == "robid." else path.parents[len(start) - 1]
        target = base.joinpath(*module.split("."))
        modules = (
            [target / name for name in re.findall(r"\w+", names)] if target.is_dir() else [target]
        )
        found += [file for name in modules if (file := name.with_suffix(".py")).is_file()]
    return found
