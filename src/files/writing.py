"""Write files atomically, so that none is ever seen half written, and tell whether one changed."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

PathLike = str | Path


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path to write to, which is renamed to `path` only if the block succeeds.

    The folder of `path` is created if need be.
    """
    final = Path(path)
    final.parent.mkdir(parents=True, exist_ok=True)
    scratch = final.with_name(f".{final.stem}.partial{final.suffix}")
    try:
        yield scratch
        scratch.replace(final)
    finally:
        scratch.unlink(missing_ok=True)


def write_bytes(path: PathLike, content: bytes) -> None:
    """Write the bytes to `path` atomically, and create its folder if need be."""
    with atomic(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: PathLike, text: str) -> None:
    """Write the text to `path` atomically, as UTF-8."""
    write_bytes(path, text.encode())


def write_json(path: PathLike, value: Any) -> None:
    """Write the value to `path` atomically, as JSON. What JSON cannot hold is written as text."""
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False, default=str) + "\n")


def read_json(path: PathLike) -> Any:
    """Return the value in a JSON file."""
    return json.loads(Path(path).read_text(encoding="utf-8"))


def hash_file(path: Path) -> str:
    """Read a file and return its SHA-256, in hexadecimal digits."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def list_files(path: Path) -> list[Path]:
    """Return all files below a folder, such as a Zarr store, sorted; for a file, just that file."""
    return sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]


def read_size_and_time(path: Path) -> tuple[int, int]:
    """Return the size in bytes and the modification time in nanoseconds of a file or a folder.

    For a folder both are sums over all that is in it, so that any change within changes the time.
    """
    if not path.is_dir():
        return path.stat().st_size, path.stat().st_mtime_ns
    stats = {entry: entry.stat() for entry in path.rglob("*")}
    size = sum(stat.st_size for entry, stat in stats.items() if entry.is_file())
    return size, sum(stat.st_mtime_ns for stat in stats.values())
