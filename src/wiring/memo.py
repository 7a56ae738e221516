"""Hashes that are slow to work out, kept from one invocation to the next. Losing them is safe."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..files import write_text

FOLDER = Path(".snakemake/robid")


def start_remembering() -> None:
    """In the current folder, and for the jobs that run there."""
    FOLDER.mkdir(parents=True, exist_ok=True)


def remembered(compute: Callable[[], str], *key: object) -> str:
    """`key` must change whenever the result can."""
    file = FOLDER / hashlib.sha256(json.dumps(key).encode()).hexdigest()
    with suppress(OSError):
        if found := file.read_text():
            return found
    found = compute()
    if FOLDER.is_dir():
        with suppress(OSError):  # another job may be writing the same
            write_text(file, found)
    return found
