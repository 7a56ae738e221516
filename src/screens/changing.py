"""Refuse a file that another program writes while we read it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError
from ..files.writing import read_size_and_time


@contextmanager
def require_unchanged(path: Path, since: tuple[int, int] | None = None) -> Iterator[None]:
    """Raise `InputError` if the file changes before the `with` block ends.

    Its size and modification time are compared with those at the start, or with `since`. That error
    replaces any other from the block, since a half-written file can look damaged in many ways.
    """
    before = since or read_size_and_time(path)

    def check() -> None:
        if not path.exists() or read_size_and_time(path) != before:
            raise InputError(
                f"{path.name} changed while it was being read. "
                "Wait for the program that writes it to finish, and run again."
            )

    check()
    try:
        yield
    finally:
        check()
