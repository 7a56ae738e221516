"""Hashes of files and values, with a cache on disk for those that take long.

The cache lasts from one invocation to the next. Deleting it costs only time.
"""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from ..files.writing import hash_file, write_text

CACHE = Path(".snakemake/robid")
MAX_BYTES_TO_HASH_AGAIN = 1 << 20  # the hash of a larger file is kept in `CACHE`
ABSENT = "absent"  # the state of a path at which nothing exists


def hash_values(*parts: object) -> str:
    """Return a hash of 12 hexadecimal digits for values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:12]


def compute_once(compute: Callable[[], str], *key: object) -> str:
    """Return the text that is cached on disk under `key`, or else call `compute` and cache that.

    `key` must change whenever the result can.
    """
    file = CACHE / hashlib.sha256(json.dumps(key).encode()).hexdigest()
    with suppress(OSError):
        if stored := file.read_text():
            return stored
    value = compute()
    if CACHE.is_dir():
        with suppress(OSError):  # another job may be writing the same
            write_text(file, value)
    return value


def hash_file_once(path: Path) -> str:
    """Return a file's SHA-256, computed again only after the file was written or touched."""
    stat = path.stat()
    return _hash_version(path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino)


def read_file_state(path: Path) -> str:
    """Return a file's SHA-256, or else "a folder" or "absent", for comparison with a record."""
    if path.is_file():
        return hash_file_once(path)
    return "a folder" if path.exists() else ABSENT


@cache
def _hash_version(path: Path, size: int, *version: int) -> str:
    """Return a file's SHA-256, cached under its size and `version`: its times and its inode.

    A small file's hash is kept only in this process, and a large one's also on disk.
    """
    if size <= MAX_BYTES_TO_HASH_AGAIN:
        return hash_file(path)
    return compute_once(lambda: hash_file(path), str(path.resolve()), size, version)
