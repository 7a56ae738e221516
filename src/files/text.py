"""Text as people save it, and lists as people read them."""

import bz2
import gzip
import lzma
import unicodedata
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path

from ..errors import InputError

UNPACK: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
}


def read_text(path: Path) -> str:
    """The file's text, in whichever encoding it was saved, and unpacked if its ending says so."""
    from charset_normalizer import from_bytes  # most jobs never need it

    content = path.read_bytes()
    try:
        content = UNPACK.get(path.suffix.lower(), bytes)(content)
    except (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError) as error:
        raise InputError(
            f"{path} is truncated, or not compressed as its ending says ({error}). "
            "Copy it again, or correct the ending."
        ) from error
    decoded = from_bytes(content).best()
    if decoded is None:
        raise InputError(f"{path} is not a text file. Check that its ending matches its format.")
    return unicodedata.normalize("NFC", str(decoded))


def listing(items: Iterable[object], most: int = 8) -> str:
    names = [str(item) for item in items]
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
