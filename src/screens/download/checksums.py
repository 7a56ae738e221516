"""Check a file's size and hashes, and write down its SHA-256 so that it is hashed only once."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from ...errors import InputError
from ...files.writing import PathLike, list_files, read_size_and_time, write_json
from ..changing import require_unchanged


@dataclass(frozen=True)
class ExpectedFile:
    """The size in bytes and the hashes that a file must have. Any that are None are not checked."""

    size: int | None = None
    sha256: str | None = None
    md5: str | None = None


class WrongFileError(InputError):
    """A file's size or hash differs from the expected one."""


def verify(path: Path, expected: ExpectedFile) -> str:
    """Return the SHA-256 of a file or folder, which is read once.

    Raise `WrongFileError` if its size or one of its hashes is not as expected.
    """
    size, _ = read_size_and_time(path)
    if expected.size is not None and size != expected.size:
        raise WrongFileError(f"it has {size:,} bytes instead of {expected.size:,}")
    hashes = {"sha256": hashlib.sha256()}
    if expected.md5:
        hashes["md5"] = hashlib.md5(usedforsecurity=False)
    with require_unchanged(path), show_progress(f"Checking {path.name}", size) as bar:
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
    """Yield the bytes of a file in chunks. For a folder, yield each file's path and bytes."""
    for member in list_files(path):
        if member != path:
            yield member.relative_to(path).as_posix().encode()
        with member.open("rb") as file:
            yield from iter(lambda: file.read(1 << 22), b"")


def verify_existing(path: Path, expected: ExpectedFile, can_download: bool = False) -> str:
    """Check a file that was there before the run, and return its SHA-256.

    A wrong file may be the user's own, so it stays in place and the error says what to do. Moving
    it away helps only if robid `can_download` the right one.
    """
    try:
        return verify(path, expected)
    except WrongFileError as error:
        remedy = "Move it away to have it downloaded" if can_download else "Correct the path"
        raise InputError(
            f"{path} is not the expected file: {error}. It was left as it is. {remedy}. Or if you "
            "do mean this file, correct the `bytes` and the hash that the settings give for it."
        ) from error


def write_input_record(record: PathLike, path: Path, sha256: str) -> None:
    """Write a file's SHA-256, size and modification time to the JSON file `record`.

    Later jobs trust this hash for as long as the file keeps that size and time.
    """
    size, time = read_size_and_time(path)
    write_json(record, {"file": str(path), "bytes": size, "mtime_ns": time, "sha256": sha256})


def show_progress(title: str, total: int | None, done: int = 0) -> "tqdm[None]":
    """Return a progress bar that counts bytes, and appears only after two seconds."""
    return tqdm(  # type: ignore[return-value]
        desc=title, total=total, initial=done, unit="B", unit_scale=True, delay=2, mininterval=2
    )
