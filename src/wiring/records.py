"""Records of what each result was made from, and the decision whether a job must run again.

Snakemake's own memory of what is up to date misleads after a killed job, in a copied folder and
with `--rerun-triggers mtime`. So a job's last act is to write a record into `made_from/`, and
`explain_why_outdated` is the one place that decides from it whether the job must run again.

An input file has a simpler record, in `resources/receipts/`, with just its hash, size and time.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..files.writing import read_json, read_size_and_time, write_json
from .hashes import read_file_state
from .job import Job

MADE_FROM = "made_from"
UNREADABLE = (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError)


@dataclass(frozen=True)
class Record:
    """What one finished job made, and from what, as the JSON file at `path` holds it.

    - `made_with` has the job's settings, code and software. On disk its key is "recipe".
    - `inputs` and `outputs` have the SHA-256 of each file. On disk their paths start at `folder`,
      so that `results/` may move.
    - `loaded` has the state of each Python file of the user's that the job loaded or looked for.
    - `libraries` has the versions in the job's own process. They are only for the user to read.
    """

    path: Path
    made_with: dict[str, Any]
    inputs: dict[Path, str]
    outputs: dict[Path, str]
    loaded: dict[str, str] = field(default_factory=dict)
    libraries: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> "Record | None":
        """Return the record at `path`, or None if it is missing or damaged."""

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
        """Write the record to its `path`, as JSON."""

        def format_hashes(files: Mapping[Path, str]) -> dict[str, Any]:
            return {os.path.relpath(file, self.folder): {"sha256": files[file]} for file in files}

        files = {"inputs": format_hashes(self.inputs), "outputs": format_hashes(self.outputs)}
        more = {"loaded": self.loaded, "libraries": self.libraries}
        write_json(self.path, {"recipe": self.made_with, **files, **more})

    @property
    def folder(self) -> Path:
        """The folder of results that the job wrote to."""
        return self.path.parents[1]

    @property
    def settings(self) -> dict[str, Any]:
        """The settings that the job ran with."""
        return dict(self.made_with.get("settings", {}))

    def has_intact_output(self, file: Path) -> bool:
        """Return whether the job wrote this file, and the file still has that content."""
        return self.outputs.get(file) == read_file_state(file)


def read_records(*folders: Path) -> list[Record]:
    """Return all readable records in `made_from/` of these folders of results."""
    paths = (path for folder in folders for path in sorted((folder / MADE_FROM).glob("[!.]*.json")))
    return [record for record in map(Record.read, paths) if record]


def explain_why_outdated(job: Job) -> str | None:
    """Return why the job must run again, or None if its result equals that of a clean run."""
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
    """Return the SHA-256 in an input file's record, or None if the record no longer holds.

    It holds while the file has the recorded path, size and time. The file itself is not read, since
    it may be very large.
    """
    stored = read_input_record(input_record)
    recorded = stored.get("file"), stored.get("bytes"), stored.get("mtime_ns")
    is_untouched = file.exists() and recorded == (str(file), *read_size_and_time(file))
    return stored.get("sha256") if is_untouched else None


def find_differences(old: Any, new: Any, key: str = "") -> list[str]:
    """Return the dotted keys, such as "settings.seed", at which two nested mappings differ.

    Values are compared as they print, so 1, 1.0 and True all differ. `key` starts each dotted key.
    """
    if not (isinstance(old, Mapping) and isinstance(new, Mapping)):
        return [] if repr(old) == repr(new) else [key]
    differences = []
    for name in {**old, **new}:
        dotted = f"{key}.{name}".strip(".")
        differences += find_differences(old.get(name, ...), new.get(name, ...), dotted)
    return differences
