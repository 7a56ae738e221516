"""Tell whether a file is the expected one, and keep a receipt of it."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from ...errors import InputError
from ...files.writing import PathLike, files_of, size_and_time, write_json
from ..changing import unchanged


@dataclass(frozen=True)
class ExpectedFile:
    """What is known about a file beforehand."""

    size: int | None = None
    sha256: str | None = None
    md5: str | None = None


class WrongFileError(InputError):
    """The size or a hash differs from the expected one."""


def verify(path: Path, expected: ExpectedFile) -> str:
    """Check the size and the hashes in one pass, and return the SHA-256."""
    size, _ = size_and_time(path)
    if expected.size is not None and size != expected.size:
        raise WrongFileError(f"it has {size:,} bytes instead of {expected.size:,}")
    hashes = {"sha256": hashlib.sha256()}
    if expected.md5:
        hashes["md5"] = hashlib.md5(usedforsecurity=False)
    with unchanged(path), show_progress(f"Checking {path.name}", size) as bar:
        for block in _read_chunks(path):
            for hasher in hashes.values():
                hasher.update(block)
            bar.update(len(block))
    for name, hasher in hashes.items():
        wanted = getattr(expected, name)
        if wanted and hasher.hexdigest() != wanted.lower():
            raise WrongFileError(f"its {name} is {hasher.hexdigest()} instead of {wanted}")
    return hashes["sha256"].hexdigest()


def _read_chunks(path: Path) -> Iterator[bytes]:
    """The content of a file, or the names and contents of those in a folder."""
    for member in files_of(path):
        if member != path:
            yield member.relative_to(path).as_posix().encode()
        with member.open("rb") as file:
            yield from iter(lambda: file.read(1 << 22), b"")


def verify_existing(path: Path, expected: ExpectedFile) -> str:
    """The SHA-256, as from `verify`, of a file that is not ours to delete."""
    try:
        return verify(path, expected)
    except WrongFileError as error:
        raise InputError(
            f"{path} is not the expected file: {error}. It was left as it is. "
            "Move it away, or correct the dataset's path or hash in the config."
        ) from error


def write_receipt(record: PathLike, path: Path, sha256: str) -> None:
    """Record the hash. The receipt holds for as long as the file keeps its size and time."""
    size, time = size_and_time(path)
    write_json(record, {"file": str(path), "bytes": size, "mtime_ns": time, "sha256": sha256})


def show_progress(title: str, total: int | None, done: int = 0) -> "tqdm[None]":
    """A progress bar in bytes, which shows only if the work takes a while."""
    return tqdm(  # type: ignore[return-value]
        desc=title, total=total, initial=done, unit="B", unit_scale=True, delay=2, mininterval=2
    )
