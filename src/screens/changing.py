"""Refuse a file that another program writes while we read it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError
from ..files.writing import size_and_time


@contextmanager
def unchanged(path: Path, since: tuple[int, int] | None = None) -> Iterator[None]:
    """Fail if its size or time at the end differ from those at the start, or from `since`.

    That error replaces any other, since half a file can look damaged in many ways.
    """
    before = since or size_and_time(path)

    def check() -> None:
        if not path.exists() or size_and_time(path) != before:
            raise InputError(
                f"{path.name} changed while it was being read. "
                "Wait for the program that writes it to finish, and run again."
            )

    check()
    try:
        yield
    finally:
        check()
