"""What each result was made from, kept beside it in `made_from/`.

Snakemake's own memory of what is up to date misleads after a killed job, in a copied folder and
with `--rerun-triggers mtime`. So a job's last act is to record its recipe and the hashes of its
inputs and outputs, and a result counts as current only while all three still hold.
"""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ..files import read_json, size_and_time, write_json
from .job import Job
from .memo import remembered

FOLDER = "made_from"
LARGE = 1 << 20  # bytes, from which a hash is remembered


@dataclass(frozen=True)
class Stamp:
    """A file's content. While its size and time are the same, it is not hashed again."""

    bytes: int
    mtime_ns: int
    sha256: str

    @classmethod
    def of(cls, path: Path) -> "Stamp":
        stat = path.stat()
        version = stat.st_size, stat.st_mtime_ns
        return cls(*version, _sha256(path, *version, stat.st_ctime_ns, stat.st_ino))

    def untouched(self, path: Path) -> bool:
        return size_and_time(path) == (self.bytes, self.mtime_ns)

    def fits(self, path: Path) -> bool:
        if not path.is_file() or path.stat().st_size != self.bytes:
            return False
        return self.untouched(path) or Stamp.of(path).sha256 == self.sha256


@cache
def _sha256(path: Path, size: int, *version: int) -> str:
    """A large file's hash is remembered for its `version`. The time in a record cannot spare that
    work, because Snakemake touches a job's outputs after the record is written."""

    def compute() -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    return remembered(compute, str(path.resolve()), size, version) if size > LARGE else compute()


@dataclass(frozen=True)
class Record:
    """On disk, its paths start at the folder that it describes, so that `results/` may move."""

    path: Path
    recipe: dict[str, Any]
    inputs: dict[Path, Stamp]
    outputs: dict[Path, Stamp]

    @classmethod
    def read(cls, path: Path) -> "Record | None":
        """None if it is absent or damaged: then nothing is known, and the result is made again."""

        def stamps(files: Mapping[str, Any]) -> dict[Path, Stamp]:
            return {
                Path(os.path.normpath(path.parents[1] / name)): Stamp(**stamp)
                for name, stamp in files.items()
            }

        try:
            found = read_json(path)
            return cls(path, found["recipe"], stamps(found["inputs"]), stamps(found["outputs"]))
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None

    def write(self) -> None:
        def plain(files: Mapping[Path, Stamp]) -> dict[str, Any]:
            return {os.path.relpath(file, self.folder): vars(files[file]) for file in files}

        files = {"inputs": plain(self.inputs), "outputs": plain(self.outputs)}
        write_json(self.path, {"recipe": self.recipe, **files})

    @property
    def folder(self) -> Path:
        return self.path.parents[1]


def records_in(*folders: Path) -> list[Record]:
    paths = (path for folder in folders for path in sorted((folder / FOLDER).glob("[!.]*.json")))
    return [record for record in map(Record.read, paths) if record]


def why_outdated(job: Job) -> str | None:
    """Why the job's result may differ from that of a clean run, or None if it cannot."""
    if "receipt" in job.output:
        file = Path(job.context["path"])
        checked = verified_hash(Path(job.output["receipt"]), file)
        return None if checked else f"{file} is missing, changed or unchecked"
    record = Record.read(job.record)
    if record is None:
        return "nothing records how it was made"
    if changed := differences(record.recipe, job.recipe):
        return f"{', '.join(changed[:5])} changed"
    for recorded, files in ((record.inputs, job.sources), (record.outputs, job.products)):
        if other := recorded.keys() ^ set(files):
            return f"{min(other)} was added or dropped"
        for file in files:
            if not recorded[file].fits(file):
                return f"{file} {'changed' if file.exists() else 'is missing'}"
    return next(filter(None, (why_outdated(job.part(name)) for name in job.parts)), None)


def verified_hash(receipt: Path, file: Path) -> str | None:
    """The hash in an input's receipt, unless it was touched since. It may be too big to hash."""
    if not (receipt.exists() and file.exists()):
        return None
    found = read_json(receipt)
    stamp = Stamp(found["bytes"], found["mtime_ns"], found["sha256"])
    return stamp.sha256 if found["file"] == str(file) and stamp.untouched(file) else None


def differences(old: Any, new: Any, key: str = "") -> list[str]:
    """The dotted keys at which two nested mappings differ. 1, 1.0 and True all differ."""
    if not (isinstance(old, Mapping) and isinstance(new, Mapping)):
        return [] if repr(old) == repr(new) else [key]
    return [
        found
        for name in {**old, **new}
        for found in differences(old.get(name, ...), new.get(name, ...), f"{key}.{name}".strip("."))
    ]
