"""Text as people save it, and lists as people read them."""

from collections.abc import Iterable
from pathlib import Path

from .errors import InputError


def read_text(path: Path) -> str:
    """The file's text, in whichever encoding it was saved."""
    from charset_normalizer import from_path  # most jobs never need it

    decoded = from_path(path).best()
    if decoded is None:
        raise InputError(f"{path} is not a text file. Check that its ending matches its format.")
    return str(decoded)


def listing(items: Iterable[object], most: int = 8) -> str:
    names = [str(item) for item in items]
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
