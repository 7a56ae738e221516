"""What each result was made from, kept beside it in `made_from/`, and whether that still holds.

Snakemake's own memory of what is up to date misleads after a killed job, in a copied folder and
with `--rerun-triggers mtime`. So a job's last act is to write a record, and `explain_why_outdated` is the
one place that decides from it whether the job must run again.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..files.writing import read_json, size_and_time, write_json
from .hashes import read_file_state
from .job import Job

MADE_FROM = "made_from"
UNREADABLE = (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError)


@dataclass(frozen=True)
class Record:
    """`loaded` has the state of each source file of the user's that the job loaded or looked for,
    and `libraries` the versions that it ran with.

    On disk, inputs and outputs start at the folder that it describes, so that `results/` may move.
    """

    path: Path
    made_with: dict[str, Any]
    inputs: dict[Path, str]
    outputs: dict[Path, str]
    loaded: dict[str, str] = field(default_factory=dict)
    libraries: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> "Record | None":
        """The record, or None if it is absent or damaged: then the result is made again."""

        def parse_hashes(entries: Mapping[str, Any]) -> dict[Path, str]:
            paths = {name: Path(os.path.normpath(path.parents[1] / name)) for name in entries}
            return {paths[name]: entry["sha256"] for name, entry in entries.items()}

        try:
            stored = read_json(path)
            files = parse_hashes(stored["inputs"]), parse_hashes(stored["outputs"])
            more = dict(stored.get("loaded", {})), dict(stored.get("libraries", {}))
            return cls(path, dict(stored["recipe"]), *files, *more)
        except UNREADABLE:
            return None

    def write(self) -> None:
        def format_hashes(files: Mapping[Path, str]) -> dict[str, Any]:
            return {os.path.relpath(file, self.folder): {"sha256": files[file]} for file in files}

        files = {"inputs": format_hashes(self.inputs), "outputs": format_hashes(self.outputs)}
        more = {"loaded": self.loaded, "libraries": self.libraries}
        write_json(self.path, {"recipe": self.made_with, **files, **more})

    @property
    def folder(self) -> Path:
        """The folder of results that it describes."""
        return self.path.parents[1]

    @property
    def settings(self) -> dict[str, Any]:
        """The settings that the job ran with."""
        return dict(self.made_with.get("settings", {}))

    def has_intact_output(self, file: Path) -> bool:
        """Whether the file is an output, and still as it was written."""
        return self.outputs.get(file) == read_file_state(file)


def read_records(*folders: Path) -> list[Record]:
    """All readable records of these folders of results."""
    paths = (path for folder in folders for path in sorted((folder / MADE_FROM).glob("[!.]*.json")))
    return [record for record in map(Record.read, paths) if record]


def explain_why_outdated(job: Job) -> str | None:
    """Why the job's result may differ from that of a clean run, or None if it cannot."""
    if "input_record" in job.output:
        file = Path(job.context["path"])
        checked = read_verified_hash(Path(job.output["input_record"]), file)
        return None if checked else f"{file} is missing, changed or unchecked"
    record = Record.read(job.record)
    if record is None:
        return "nothing records how it was made"
    if changed := find_differences(record.made_with, job.made_with):
        return f"{', '.join(changed[:5])} changed"
    for recorded, files in ((record.inputs, job.input_files), (record.outputs, job.output_files)):
        if other := recorded.keys() ^ set(files):
            return f"{min(other)} was added or dropped"
    loaded = {Path(name): state for name, state in record.loaded.items()}
    for file, state in (*record.inputs.items(), *record.outputs.items(), *loaded.items()):
        if read_file_state(file) != state:
            return f"{file} {'changed' if file.exists() else 'is missing'}"
    return None


def read_input_record(path: Path) -> dict[str, Any]:
    """Return an input file's record: its `file`, `bytes`, `mtime_ns` and `sha256`.

    It is empty if the record is missing or damaged.
    """
    try:
        return dict(read_json(path))
    except UNREADABLE:
        return {}


def read_verified_hash(input_record: Path, file: Path) -> str | None:
    """The hash in an input's input_record, unless it was touched since. It may be too big to hash."""
    stored = read_input_record(input_record)
    recorded = stored.get("file"), stored.get("bytes"), stored.get("mtime_ns")
    is_untouched = file.exists() and recorded == (str(file), *size_and_time(file))
    return stored.get("sha256") if is_untouched else None


def find_differences(old: Any, new: Any, key: str = "") -> list[str]:
    """The dotted keys at which two nested mappings differ. 1, 1.0 and True all differ."""
    if not (isinstance(old, Mapping) and isinstance(new, Mapping)):
        return [] if repr(old) == repr(new) else [key]
    differences = []
    for name in {**old, **new}:
        dotted = f"{key}.{name}".strip(".")
        differences += find_differences(old.get(name, ...), new.get(name, ...), dotted)
    return differences
