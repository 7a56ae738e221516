"""Hashes of files. Slow ones are kept from one invocation to the next, and losing them is safe."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ..files.writing import file_digest, write_text

CACHE = Path(".snakemake/robid")
MAX_BYTES_TO_HASH_AGAIN = 1 << 20  # bytes, from which a file's hash is remembered


def hash_values(*parts: object) -> str:
    """A short hash of values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:12]


def compute_once(compute: Callable[[], str], *key: object) -> str:
    """What `compute` returns, or once returned. `key` must change whenever the result can."""
    file = CACHE / hashlib.sha256(json.dumps(key).encode()).hexdigest()
    with suppress(OSError):
        if stored := file.read_text():
            return stored
    value = compute()
    if CACHE.is_dir():
        with suppress(OSError):  # another job may be writing the same
            write_text(file, value)
    return value


@dataclass(frozen=True)
class FileHash:
    """A file's content. While its size and time are the same, it is not hashed again."""

    bytes: int
    mtime_ns: int
    sha256: str

    @classmethod
    def from_path(cls, path: Path) -> "FileHash":
        """The stamp of a file as it is now."""
        stat = path.stat()
        version = stat.st_size, stat.st_mtime_ns
        return cls(*version, _hash_version(path, *version, stat.st_ctime_ns, stat.st_ino))

    def matches(self, path: Path) -> bool:
        """Whether the file still has this content."""
        if not path.is_file() or path.stat().st_size != self.bytes:
            return False
        return (
            path.stat().st_mtime_ns == self.mtime_ns
            or FileHash.from_path(path).sha256 == self.sha256
        )


@cache
def _hash_version(path: Path, size: int, *version: int) -> str:
    """A large file's hash is remembered for its `version`. The time in a record cannot spare that
    work, because Snakemake touches a job's outputs after the record is written."""
    if size <= MAX_BYTES_TO_HASH_AGAIN:
        return file_digest(path)
    return compute_once(lambda: file_digest(path), str(path.resolve()), size, version)
